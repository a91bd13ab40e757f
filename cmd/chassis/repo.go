package main

import (
	"context"

	"github.com/spf13/cobra"

	"chassis/domain"
	"chassis/runner/transport"
	"chassis/runner/workspace"
	"chassis/storage"
)

func (a *app) repoCommand() *cobra.Command {
	return family("repo", "Manage the repositories on which the dashboard, the API and schedules may start runs",
		command("add NAME URL|FOLDER", "Register a remote, or a repository of this machine", a.opened(func(cmd *cobra.Command, args []string) error {
			return a.addRepository(cmd.Context(), args[0], args[1])
		})),
		command("remove NAME", "End a registration; the repository's runs stay", a.opened(func(cmd *cobra.Command, args []string) error {
			return a.did(a.db.RemoveRepository(cmd.Context(), args[0]), "Removed %s.", args[0])
		})),
		command("list", "List the registered repositories", a.opened(func(cmd *cobra.Command, _ []string) error {
			repositories, err := a.db.Repositories(cmd.Context())
			if err != nil {
				return err
			}
			return listing(a, repositories,
				"No repositories. Register one with chassis repo add NAME URL.", []string{"NAME", "LOCATION"},
				func(r storage.Repository) []string { return []string{r.Name, r.Location} })
		})),
	)
}

// addRepository registers a remote's URL or a folder of this machine.
func (a *app) addRepository(ctx context.Context, name, location string) error {
	says := "Registered %s as %s."
	location, err := repositoryAt(ctx, location)
	if err != nil {
		return err
	}
	if transport.IsURL(location) {
		says += " Runs fetch it, and push their branches there."
		_, err = a.runner.AddRemote(ctx, name, location)
	} else {
		err = a.db.AddRepository(ctx, name, location)
	}
	if err != nil {
		return err
	}
	added, err := a.db.Repository(ctx, name)
	if err != nil {
		return err
	}
	return a.result(added, says, location, name)
}

// repositoryAt returns the name under which runs know the repository at a URL or in a folder.
func repositoryAt(ctx context.Context, location string) (string, error) {
	if location == "" {
		return "", domain.Refuse(domain.Invalid, "The repository's location is empty.").Then("Give a URL or a folder.")
	}
	if transport.IsURL(location) {
		return transport.ParseURL(location)
	}
	source, err := workspace.Inspect(ctx, location, "")
	return source.Root, err
}

// knownRepository is repositoryAt for a folder, or else for a registered name or URL.
func (a *app) knownRepository(ctx context.Context, given string) (string, error) {
	location, unfound := repositoryAt(ctx, given)
	if unfound == nil && !transport.IsURL(location) {
		return location, nil
	}
	registered, err := a.db.Repositories(ctx)
	if err != nil {
		return "", err
	}
	for _, r := range registered {
		if r.Name == given || r.Location == location {
			return r.Location, nil
		}
	}
	if unfound != nil {
		return "", unfound
	}
	return "", domain.Refuse(domain.NotFound, "No repository is registered at %s.", location).Then("See chassis repo list.")
}
