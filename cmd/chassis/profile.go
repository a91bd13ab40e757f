package main

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"chassis/domain"
	"chassis/domain/profile"
	"chassis/runner/catalog"
	"chassis/runner/workspace"
	"chassis/views/route"
)

// onProfiles makes a command that works on a repository's files alone, and needs no database or server.
func onProfiles(use, short string, run func(repository catalog.Dir, args []string) error) *cobra.Command {
	var folder string
	cmd := command(use, short, func(cmd *cobra.Command, args []string) error {
		top, err := workspace.Top(cmd.Context(), folder)
		if err != nil {
			return err
		}
		return run(catalog.Dir(top), args)
	})
	cmd.Flags().StringVar(&folder, "repo", ".", "the `folder` of the repository that holds the profiles")
	return cmd
}

// createdProfile is what new and copy made.
type createdProfile struct {
	Name   string `json:"name"`
	Folder string `json:"folder"`
}

func (a *app) profileCommand() *cobra.Command {
	return family("profile", "Create, copy, list and draw profiles",
		onProfiles("new NAME", "Write a small profile, and a script that rehearses it, into "+catalog.Folder, a.newProfile),
		onProfiles("copy PROFILE [NAME]", "Copy a profile with its prompts and schemas into "+catalog.Folder+", by default as my-PROFILE", a.copyProfile),
		onProfiles("list", "List the built-in profiles and the repository's", a.listProfiles),
		a.graphCommand(),
	)
}

func (a *app) newProfile(repository catalog.Dir, args []string) error {
	folder, err := catalog.New(repository, args[0])
	if err != nil {
		return err
	}
	return a.result(createdProfile{args[0], folder}, "Created %s. Try it: chassis rehearse %s --script %s",
		folder, args[0], domain.ShellWord(filepath.Join(folder, catalog.StarterScript)))
}

func (a *app) copyProfile(repository catalog.Dir, args []string) error {
	from, err := catalog.Find(args[0], repository)
	if err != nil {
		return err
	}
	name := "my-" + from.Profile.Name
	if len(args) > 1 {
		name = args[1]
	}
	folder, err := catalog.Copy(repository, from, name)
	if err != nil {
		return err
	}
	return a.result(createdProfile{name, folder}, "Copied %s to %s. Edit it there, and start it with chassis run %s.", from.Profile.Name, folder, name)
}

func (a *app) listProfiles(repository catalog.Dir, _ []string) error {
	all, err := catalog.List(repository)
	if err != nil {
		return err
	}
	return listing(a, all, "No profiles.", []string{"NAME", "FROM", "DESCRIPTION"}, func(p catalog.Listed) []string {
		about := strings.Join(strings.Fields(p.Description), " ")
		if !p.OK {
			about = "BROKEN: " + p.Problem
		}
		return []string{p.Name, map[bool]string{true: "built in", false: "repository"}[p.BuiltIn], cmp.Or(about, "-")}
	})
}

func (a *app) graphCommand() *cobra.Command {
	var format string
	cmd := onProfiles("graph PROFILE", "Print a profile's route as SVG or Mermaid", func(repository catalog.Dir, args []string) error {
		draw := map[string]func(*profile.Profile) string{"svg": route.SVG, "mermaid": route.Mermaid}[format]
		if draw == nil {
			return domain.Refuse(domain.Invalid, "The format cannot be %q.", format).Then("Use svg or mermaid.")
		}
		loaded, err := catalog.Find(args[0], repository)
		if err != nil {
			return err
		}
		if a.json {
			return a.printJSON(map[string]string{"profile": loaded.Profile.Name, "format": format, "text": draw(loaded.Profile)})
		}
		_, err = fmt.Fprint(a.stdout, draw(loaded.Profile))
		return err
	})
	cmd.Flags().StringVar(&format, "format", "svg", "the `format`: svg or mermaid")
	return cmd
}
