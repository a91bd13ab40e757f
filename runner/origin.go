package runner

import (
	"context"
	"errors"
	"time"

	"chassis/domain"
	"chassis/domain/runlog"
	"chassis/runner/transport"
	"chassis/runner/workspace"
)

const firstFetch = 30 * time.Minute

// pinOrigin makes the tip of origin's default branch the baseline. A repository with no origin keeps the one that it has.
func (r *Runner) pinOrigin(ctx context.Context, p *Plan, repo *workspace.Repo, start *runlog.Start) error {
	ctx, cancel := context.WithTimeout(ctx, firstFetch)
	defer cancel()
	remote, err := transport.Origin(ctx, p.source.Root, r.performer.Environ)
	switch {
	case errors.Is(err, transport.ErrNoOrigin):
		return nil
	case err != nil:
		return err
	case p.Ref != "" || p.IncludeUncommitted:
		return domain.Refuse(domain.Invalid, "The profile %s starts from the default branch of origin, and from nothing that is only here.", start.Profile).
			Then("Leave out --ref and --include-uncommitted, and push what the run should build on.")
	}
	// With the user's history in the mirror, only what origin has gained must travel.
	if err := repo.Import(ctx, start.Run, start.Baseline); err != nil {
		return err
	}
	tip, err := remote.Fetch(ctx, repo.Dir(), "")
	if _, refused := errors.AsType[*domain.Refusal](err); err != nil && !refused {
		return domain.Refuse(domain.Unavailable, "The run starts from origin, and %v.", err).Then("See that git fetch origin works without asking anything.")
	}
	start.Baseline, start.Origin = tip.Commit, tip.Branch
	return err
}
