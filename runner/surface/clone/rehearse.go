package clone

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"

	"chassis/domain"
	"chassis/domain/surface"
	"chassis/domain/surface/drift"
	"chassis/domain/surface/finding"
	"chassis/runner/surface/migrate"
)

// Plan is what to rehearse. Options.Production must be known.
type Plan struct {
	Baseline, Head Source
	// Changes lists the files that differ in the folder of migrations. It is
	// consulted only when the project's own command applies them.
	Changes []domain.Change
	Claims  []finding.Claim
}

// Rehearse builds the baseline's clone, gives it production's authority drift,
// and applies only the migrations that are new. The snapshot is nil unless they all ran.
func Rehearse(ctx context.Context, o Options, plan Plan) (finding.Rehearsal, *surface.Snapshot, error) {
	var r finding.Rehearsal
	c, err := open(ctx, o, plan.Baseline)
	defer c.close()
	if err != nil {
		return r, nil, err
	}
	stages := finding.Stages{Production: o.Production, Baseline: c.Snapshot}
	if c.Snapshot == nil {
		c.Report.Incomplete = append(c.Report.Incomplete, "The baseline's own migrations do not build.")
	} else if err := c.settle(ctx, c.rehearse(ctx, plan, &r, &stages)); err != nil {
		return r, nil, err
	}
	r.Failure, r.Notes = c.Report.Failure, c.Report.Notes
	r.Incomplete = slices.Concat(c.Report.Incomplete, finding.Gaps(o.Production))
	if stages.After != nil && stages.Undeployed(plan.Claims) {
		c.close()
		head, err := Build(ctx, o, plan.Head)
		if err != nil {
			return r, nil, err
		}
		if stages.Head, r.Failure = head.Snapshot, head.Report.Failure; stages.Head == nil {
			stages.After = nil
		}
	}
	if stages.After != nil {
		r.Judge(stages, plan.Claims)
	}
	r.Decide()
	return r, stages.After, nil
}

func (c *Clone) rehearse(ctx context.Context, plan Plan, r *finding.Rehearsal, stages *finding.Stages) error {
	_, head, err := plan.Head.read()
	if err != nil {
		return err
	}
	for _, reason := range head.Incomplete {
		if !slices.Contains(c.Report.Incomplete, reason) {
			c.Report.Incomplete = append(c.Report.Incomplete, reason)
		}
	}
	if r.NotCarried, err = c.carry(ctx); err != nil {
		return err
	}
	before, err := c.capture(ctx)
	if err != nil {
		return err
	}
	stages.Before, c.deploying = c.mark(before), true
	if plan.Head.Migrate == "" {
		err = c.applyAll(ctx, pending(c.set, head, r))
	} else {
		for _, change := range plan.Changes {
			if change.Kind == domain.Added {
				r.Applied = append(r.Applied, change.Path)
			} else {
				r.Edited = append(r.Edited, change.Path)
			}
		}
		err = c.runMigrate(ctx, plan.Head)
	}
	if err != nil {
		return err
	}
	after, err := c.capture(ctx)
	if err == nil {
		stages.After = c.mark(after)
	}
	return err
}

// carry gives the clone production's authority drift, and returns what it could not.
func (c *Clone) carry(ctx context.Context) ([]string, error) {
	statements, notCarried := drift.CarryAuthority(c.Snapshot, c.Production)
	conn, err := c.connect(ctx)
	if err != nil {
		return nil, fmt.Errorf("connect to the clone: %w", err)
	}
	defer conn.Close(ctx)
	for _, sql := range statements {
		err := conn.Exec(ctx, sql).Close()
		if refused, ok := errors.AsType[*pgconn.PgError](err); ok {
			notCarried = append(notCarried, fmt.Sprintf("The clone refused %s: %s.", domain.Clip(sql, 300), domain.Clip(refused.Message, 300)))
		} else if err != nil {
			return nil, fmt.Errorf("carry production's drift: %w", err)
		}
	}
	return notCarried, nil
}

// pending returns what a deployment of head would run on a database that is at the baseline.
func pending(baseline, head migrate.Set, r *finding.Rehearsal) []migrate.Migration {
	had, has := map[string]domain.Digest{}, map[string]domain.Digest{}
	for _, m := range baseline.Migrations {
		had[m.File] = m.Digest
	}
	var run []migrate.Migration
	for _, m := range head.Migrations {
		digest, old := had[m.File]
		_, again := has[m.File]
		fresh := !old || digest != m.Digest && (m.Repeatable || m.Callback)
		if has[m.File] = m.Digest; fresh && !again {
			r.Applied = append(r.Applied, m.File)
		}
		if fresh || m.Callback {
			run = append(run, m)
		}
	}
	for _, m := range baseline.Migrations {
		if !m.Repeatable && !m.Callback && has[m.File] != m.Digest {
			r.Edited = append(r.Edited, m.File)
		}
	}
	if len(r.Applied) == 0 {
		return nil
	}
	return run
}
