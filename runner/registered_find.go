package runner

import (
	"context"
	"path/filepath"
	"strings"

	"chassis/domain"
	"chassis/runner/transport"
	"chassis/storage"
)

// RegisteredWith names the one registered repository that is, or is a clone of, a remote.
func (r *Runner) RegisteredWith(ctx context.Context, origin string) (string, error) {
	repositories, err := r.db.Repositories(ctx)
	if err != nil {
		return "", err
	}
	origin = transport.Identity(origin)
	var all, matching []string
	for _, known := range repositories {
		if all = append(all, known.Name); transport.Identity(known.Location) == origin || r.originOf(ctx, known) == origin {
			matching = append(matching, known.Name)
		}
	}
	switch {
	case len(matching) == 1:
		return matching[0], nil
	case len(matching) > 1:
		return "", domain.Refuse(domain.Conflict, "Several registered repositories have the origin %s.", domain.Clip(origin, 200)).
			Then("Name one with --repo: %s.", strings.Join(matching, ", "))
	case len(all) == 0:
		return "", domain.Refuse(domain.NotFound, "The server has no registered repository.").Then("An admin registers one with chassis repo add.")
	}
	return "", domain.Refuse(domain.NotFound, "No registered repository has the origin %s.", domain.Clip(origin, 200)).
		Then("Have an admin register it, or name one with --repo: %s.", domain.Clip(strings.Join(all, ", "), 500))
}

// originOf is "" unless the repository is a folder that has an origin.
func (r *Runner) originOf(ctx context.Context, known storage.Repository) string {
	if !filepath.IsAbs(known.Location) {
		return ""
	}
	remote, err := transport.Origin(ctx, known.Location, r.performer.Environ)
	if err != nil {
		return ""
	}
	return transport.Identity(remote.URL())
}

// checkRegistered refuses a run that the API or a page may not go on from.
func (r *Runner) checkRegistered(ctx context.Context, id string) error {
	row, err := r.db.Run(ctx, id)
	if err != nil {
		return err
	}
	repositories, err := r.db.Repositories(ctx)
	if err != nil {
		return err
	}
	for _, known := range repositories {
		if known.Location == row.Repository {
			return nil
		}
	}
	return domain.Refuse(domain.Forbidden, "The repository of the run %s is not registered, so only a terminal on its machine can start another run there.", id).
		Then("Use that terminal, or register the repository there with: chassis repo add NAME FOLDER")
}

// RerunRegistered starts a rerun for the API or a page, and leaves it to a server.
func (r *Runner) RerunRegistered(ctx context.Context, req Rerun) (Run, error) {
	if err := r.checkRegistered(ctx, req.Run); err != nil {
		return Run{}, err
	}
	p, err := r.PrepareRerun(ctx, req)
	if err != nil {
		return Run{}, err
	}
	run, _, err := r.Start(ctx, p)
	return run, err
}

// ContinueRegistered starts a run of the tasks that a closed one has left, for the API or a page.
// As a rerun does, it has the closed run's configuration.
func (r *Runner) ContinueRegistered(ctx context.Context, closed, id, by string) (Run, error) {
	if err := r.checkRegistered(ctx, closed); err != nil {
		return Run{}, err
	}
	p, err := r.prepareRest(ctx, closed, Request{ID: id, By: by}, true)
	if err != nil {
		return Run{}, err
	}
	run, _, err := r.Start(ctx, p)
	return run, err
}
