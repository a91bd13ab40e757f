package runner

import (
	"cmp"
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"chassis/domain"
	"chassis/domain/config"
	"chassis/domain/profile"
	"chassis/domain/state"
	"chassis/runner/catalog"
	"chassis/runner/workspace"
)

// Registered asks for a run on a registered repository. Whoever asks can name
// only what an admin registered and what its base commit holds: no path and no command.
type Registered struct {
	Repository, Profile, Ref, ID, Provider, By string
	Inputs                                     map[string]profile.Given
	// Operated hands the dispatches off to a conversation, which needs no configuration. It overrides Provider.
	Operated bool
}

// StartRegistered starts a run for the API or a page, and leaves it to a server.
func (r *Runner) StartRegistered(ctx context.Context, req Registered) (run Run, err error) {
	err = r.performer.UseHome(func() (err error) {
		run, err = r.startRegistered(ctx, req)
		return err
	})
	return run, err
}

func (r *Runner) startRegistered(ctx context.Context, req Registered) (Run, error) {
	p, err := r.planRegistered(ctx, req)
	if err == nil {
		err = p.checkRemoteCommands()
	}
	if err != nil {
		return Run{}, err
	}
	run, _, err := r.Start(ctx, p)
	return run, err
}

func (r *Runner) planRegistered(ctx context.Context, req Registered) (*Plan, error) {
	if req.Operated && r.role == domain.WebNode {
		return nil, domain.Refuse(domain.Invalid, "This node drives no run, and a conversation's tasks stay on the node that does.").
			Then("Connect to a node whose role is all.")
	} else if req.Operated {
		req.Provider = state.HandoffProvider
	}
	source, files, err := r.registered(ctx, req.Repository, req.Ref)
	if err != nil {
		return nil, err
	}
	loaded, err := catalog.Named(req.Profile, files)
	if err != nil {
		return nil, err
	}
	p, err := plan(Request{ID: req.ID, Ref: req.Ref, Inputs: req.Inputs, Provider: req.Provider, By: req.By}, source, loaded, files)
	if err != nil {
		return nil, err
	}
	p.registered = true
	if offered := configuredProviders(p.def.Config); req.Provider != "" && !req.Operated && !slices.Contains(offered, req.Provider) {
		return nil, domain.Refuse(domain.Invalid, "%q is not a provider that %s configures.", domain.Clip(req.Provider, 100), req.Repository).
			Then("Its %s names: %s.", config.Path, cmp.Or(strings.Join(offered, ", "), "none"))
	}
	return p, checkRemoteTasks(p.def.Config, p.Tasks(), nil)
}

// registeredRef keeps a registered repository's base commits in its mirror. No run's id can be this.
const registeredRef = "_registered"

func (r *Runner) registered(ctx context.Context, name, ref string) (workspace.Source, catalog.Files, error) {
	repository, err := r.db.Repository(ctx, name)
	if err != nil {
		return workspace.Source{}, nil, err
	}
	if _, err := os.Stat(repository.Location); err != nil && filepath.IsAbs(repository.Location) {
		return workspace.Source{}, nil, domain.Refuse(domain.Unavailable, "This node cannot open %s, the folder of the repository %s.", repository.Location, name).
			Then("Use a node that has that folder, or register the repository by its URL.")
	}
	source, err := r.performer.Inspect(ctx, repository.Location, ref)
	if err != nil {
		return source, nil, err
	}
	files, err := r.committedFiles(ctx, source)
	return source, files, err
}

func (r *Runner) committedFiles(ctx context.Context, source workspace.Source) (catalog.Files, error) {
	repo, err := r.performer.Mirror(ctx, source.Root, registeredRef)
	if err == nil {
		err = repo.Import(ctx, registeredRef, source.Commit)
	}
	if err != nil {
		return nil, err
	}
	return catalog.At(ctx, repo, source.Commit)
}

func configuredProviders(c *config.Config) []string {
	names := slices.Concat([]string{c.Provider}, slices.Collect(maps.Keys(c.Providers)), slices.Collect(maps.Values(c.Roles)))
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}

// Offer is what a run on a registered repository can be started with.
type Offer struct {
	Profiles  []*profile.Profile
	Providers []string
}

// Offers reads a registered repository's head. A profile that is not valid is left out.
func (r *Runner) Offers(ctx context.Context, repository string) (Offer, error) {
	_, files, err := r.registered(ctx, repository, "")
	if err != nil {
		return Offer{}, err
	}
	c, _, err := catalog.Config(files)
	if err != nil {
		return Offer{}, err
	}
	offer := Offer{Providers: configuredProviders(c)}
	names, err := catalog.Names(files)
	for _, name := range names {
		if loaded, err := catalog.Named(name, files); err == nil && loaded.Profile.Name == name {
			offer.Profiles = append(offer.Profiles, loaded.Profile)
		}
	}
	return offer, err
}
