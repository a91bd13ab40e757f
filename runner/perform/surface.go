package perform

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"chassis/domain"
	"chassis/domain/surface"
	"chassis/domain/surface/finding"
	"chassis/runner/surface/clone"
	"chassis/runner/surface/production"
)

// surfaceAction is one action on the surfaces, under way.
type surfaceAction struct {
	*job
	with map[string]any
	// clone and production are the snapshots that with names, or nil.
	clone, production *surface.Snapshot
	surfaces          finding.Surfaces
	claims            []finding.Claim
}

// onSurfaces gives an action the snapshots and claims that its arguments name.
func onSurfaces(do func(*surfaceAction, context.Context) (any, error)) func(*job, context.Context, map[string]any) (any, error) {
	return func(j *job, ctx context.Context, with map[string]any) (any, error) { return j.surface(ctx, with, do) }
}

func (j *job) surface(ctx context.Context, with map[string]any, do func(*surfaceAction, context.Context) (any, error)) (_ any, err error) {
	a := &surfaceAction{job: j, with: with}
	if a.clone, err = a.snapshot(ctx, "clone", &a.surfaces.Clone); err != nil {
		return nil, err
	}
	if a.production, err = a.snapshot(ctx, "production", &a.surfaces.Production); err != nil {
		return nil, err
	}
	if a.claims, err = finding.ParseClaims(with["claims"]); err != nil {
		return nil, err
	}
	result, err := do(a, ctx)
	if err != nil {
		return nil, err
	}
	for _, digest := range []domain.Digest{a.surfaces.Clone, a.surfaces.Production, a.surfaces.Report} {
		if digest != "" {
			j.report.Attached = append(j.report.Attached, digest)
		}
	}
	return result, nil
}

// snapshot reads the snapshot that an argument names. Only an action of this
// run can have made it, so a worker's artifact cannot pass for a surface.
func (a *surfaceAction) snapshot(ctx context.Context, key string, digest *domain.Digest) (*surface.Snapshot, error) {
	if a.with[key] == nil || a.with[key] == "" {
		return nil, nil
	}
	text, _ := a.with[key].(string)
	*digest = domain.Digest(text)
	if ours, err := a.madeHere(ctx, *digest, finding.SnapshotEvidence); err != nil {
		return nil, err
	} else if !ours {
		return nil, domain.Refuse(domain.Invalid, "with.%s is not the digest of a snapshot that this run took.", key).
			Then("Write {expr: stages.ID.result.surfaces.%s}.", key)
	}
	content, err := a.db.Evidence(ctx, *digest)
	if err != nil {
		return nil, err
	}
	return surface.Parse(content)
}

func (a *surfaceAction) needs(both ...*surface.Snapshot) error {
	if slices.Contains(both, nil) {
		return domain.Refuse(domain.Invalid, "A snapshot that the action needs is empty in with.").Then("Route the run past this stage when there is none.")
	}
	return nil
}

// conclude stores the report behind a result.
func (a *surfaceAction) conclude(ctx context.Context, head *finding.Head, report finding.Report) (err error) {
	a.surfaces.Report, err = a.keepJSON(ctx, finding.ReportEvidence, report)
	head.Surfaces = a.surfaces
	return err
}

// redactFailure covers the one part of a result in which a command or a server speaks.
func (a *surfaceAction) redactFailure(f *finding.Failure) {
	if f != nil {
		f.Message = string(a.redactor().Redact([]byte(f.Message)))
	}
}

// readProduction takes a configured snapshot from the baseline, where no worker can change it.
func (a *surfaceAction) readProduction(ctx context.Context) (*surface.Snapshot, error) {
	configured := a.Def.Config.Database.Production
	if configured.Snapshot == "" {
		if where := a.setting(configured.Variable()); where != "" {
			return production.Read(ctx, where)
		}
		return nil, domain.Refuse(domain.Unavailable, "%s is not set.", configured.Variable()).Then("Set it to production's URL where Chassis runs.")
	}
	repo, err := a.session.Repo(ctx, a.State.Baseline)
	if err != nil {
		return nil, err
	}
	content, err := repo.ReadFile(ctx, a.State.Baseline, configured.Snapshot, production.MaxSnapshot)
	if err != nil {
		return nil, err
	}
	return production.Parse(configured.Snapshot, content)
}

func (a *surfaceAction) capture(ctx context.Context) (any, error) {
	snapshot, err := a.readProduction(ctx)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if err != nil {
		reason := string(a.redactor().Redact([]byte(err.Error())))
		return finding.Capture{Head: finding.Head{Outcome: finding.Unavailable}, Reason: reason}, nil //nolint:nilerr // it is an outcome
	}
	a.surfaces.Production, err = a.keep(ctx, finding.SnapshotEvidence, snapshot.Encode())
	return finding.Capture{Head: finding.Head{Outcome: finding.Captured, Surfaces: a.surfaces}, Postgres: snapshot.Major()}, err
}

func (a *surfaceAction) build(ctx context.Context) (any, error) {
	source, err := a.source(ctx, a.work.Commit)
	if err != nil {
		return nil, err
	}
	known := a.production
	if known == nil {
		known, _ = a.readProduction(ctx) // only for its version and names, and a note says when it was not there
	}
	options, err := a.cloneOptions(a.State.Repository, a.Def.Config.Database, known)
	if err != nil {
		return nil, err
	}
	built, err := clone.Build(ctx, options, source)
	if err != nil {
		return nil, err
	}
	if built.Snapshot != nil {
		a.surfaces.Clone, err = a.keep(ctx, finding.SnapshotEvidence, built.Snapshot.Encode())
	}
	result := built.Report
	if result.Surfaces = a.surfaces; known == nil {
		result.Notes = append(result.Notes, "Production could not be read, so the clone may have another version of PostgreSQL.")
	}
	a.redactFailure(result.Failure)
	return result, err
}

// cannotTell keeps a clean result from resting on a surface with a gap.
func cannotTell(reasons []string) error {
	return domain.Refuse(domain.Unavailable, "Nothing was found, but a surface is incomplete: %s", strings.Join(reasons, " ")).
		Then("Complete the clone, or let production's role read its catalogs.")
}

func (a *surfaceAction) compare(ctx context.Context) (any, error) {
	if err := a.needs(a.clone, a.production); err != nil {
		return nil, err
	}
	result, report := finding.Compare(a.clone, a.production, a.Def.Config.Database.Exceptions)
	if result.Outcome == finding.Incomplete {
		return nil, cannotTell(result.Incomplete)
	}
	return &result, a.conclude(ctx, &result.Head, report)
}

func (a *surfaceAction) lint(ctx context.Context) (any, error) {
	if err := a.needs(cmp.Or(a.clone, a.production)); err != nil {
		return nil, err
	}
	result, report := finding.CheckLints(a.clone, a.production, a.Def.Config.Database.ExposedRoles)
	if result.Outcome == finding.Incomplete {
		return nil, cannotTell(result.Incomplete)
	}
	return &result, a.conclude(ctx, &result.Head, report)
}

func (a *surfaceAction) checkClaims(ctx context.Context) (any, error) {
	if err := a.needs(a.clone, a.production); err != nil {
		return nil, err
	}
	result, report := finding.CheckClaims(a.clone, a.production, a.claims)
	return &result, a.conclude(ctx, &result.Head, report)
}

func (a *surfaceAction) rehearse(ctx context.Context) (any, error) {
	if err := a.needs(a.production); err != nil {
		return nil, err
	}
	plan, err := a.plan(ctx, a.claims)
	if err != nil {
		return nil, err
	}
	options, err := a.cloneOptions(a.State.Repository, a.Def.Config.Database, a.production)
	if err != nil {
		return nil, err
	}
	full, after, err := clone.Rehearse(ctx, options, plan)
	if err == nil && after != nil {
		a.surfaces.Clone, err = a.keep(ctx, finding.SnapshotEvidence, after.Encode())
	}
	if err != nil {
		return nil, err
	}
	a.redactFailure(full.Failure)
	full.Surfaces = a.surfaces
	result := full.Brief()
	return &result, a.conclude(ctx, &result.Head, finding.Report{Rehearsal: &full})
}
