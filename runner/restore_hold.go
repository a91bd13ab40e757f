package runner

import (
	"context"
	"fmt"
	"slices"
	"time"

	"chassis/domain"
	"chassis/domain/runlog"
	"chassis/domain/state"
	"chassis/runner/timetable"
)

const (
	restoreHolds = "This database was restored, and no run goes on in it yet."
	toRelease    = "Stop the installation that it came from, and then run chassis switch on work."
	// HeldByRestore is what Stranded says of a run that waits for the release of a restore.
	HeldByRestore = restoreHolds + " " + toRelease
)

// RestoreRefusal answers whatever would get a run going while a restore holds the database.
func RestoreRefusal() error { return domain.Refuse(domain.Conflict, restoreHolds).Then(toRelease) }

// checkReleased refuses while a restore holds the database. The kill switch alone would not do: no
// restored run has heard of it, and it still lets questions expire, and branches be pushed.
func (r *Runner) checkReleased(ctx context.Context) error {
	held, err := r.db.HeldByRestore(ctx)
	if held {
		return RestoreRefusal()
	}
	return err
}

// SwitchesAtStart names the kill switches that a new run finds off. It refuses while a restore holds the database.
func (r *Runner) SwitchesAtStart(ctx context.Context) ([]string, error) {
	off, err := r.switchesOff(ctx)
	if err == nil && slices.Contains(off, state.SwitchWork) {
		err = r.checkReleased(ctx)
	}
	return off, err
}

// awaitRelease keeps a server from acting on a restored database until a person has let it.
func (r *Runner) awaitRelease(ctx context.Context) (released bool) {
	for warned := false; ; {
		held, err := r.db.HeldByRestore(ctx)
		if err == nil && !held {
			return true
		}
		if held && !warned {
			warned = true
			r.log.Warn("this database was restored, so no run, schedule or notification goes on", "until", "chassis switch on work")
		}
		select {
		case <-ctx.Done():
			return false
		case <-time.After(sweepInterval):
		}
	}
}

// waitsForRelease reports whether a run would go on but for a restore's hold.
func (r *Runner) waitsForRelease(ctx context.Context, id string) (bool, error) {
	if held, err := r.db.HeldByRestore(ctx); !held {
		return false, err
	}
	run, err := r.Load(ctx, id)
	return err == nil && needsOwner(run, r.db.Now()), err
}

// prepareRelease gives up what was the other installation's, if a restore holds the database.
// It comes before the switch is turned on, so after a failure the hold stands, and it can be done again.
func (r *Runner) prepareRelease(ctx context.Context, by string) error {
	if held, err := r.db.HeldByRestore(ctx); !held {
		return err
	}
	err := r.eachOpenRun(ctx, func(id string) error {
		err := r.withdrawHandoffs(ctx, id, by)
		if err == nil || ctx.Err() != nil || domain.IsRefusal(err, domain.Unavailable) {
			return err
		}
		// A broken run does not hold up the others.
		r.log.Warn("the run's handoffs were not withdrawn", "run", id, "error", err)
		return nil
	})
	if err != nil {
		return err
	}
	return r.dropPastFirings(ctx)
}

// withdrawHandoffs has a run hand its tasks off again, since their folders are in the other installation's home.
func (r *Runner) withdrawHandoffs(ctx context.Context, id, by string) error {
	run, err := r.Load(ctx, id)
	if err != nil {
		return err
	}
	for _, h := range run.Summary().Handoffs {
		report := runlog.Report{Failure: &domain.Failure{Kind: domain.Interrupted, Detail: "The run was restored from a backup."}}
		if _, _, err := r.amend(ctx, id, runlog.Event{Kind: runlog.WorkFinished, By: by, Work: h.Work, Report: &report}); unlessOvertaken(err) != nil {
			return err
		}
	}
	return nil
}

// dropPastFirings moves each schedule on to its next time. The other installation may have made those that have passed.
func (r *Runner) dropPastFirings(ctx context.Context) error {
	schedules, err := r.db.Schedules(ctx)
	if err != nil {
		return err
	}
	now := r.db.Now()
	for _, s := range schedules {
		if s.PausedBy != "" || s.NextAt.After(now) {
			continue
		}
		times, err := timetable.Parse(s.Cron, s.Zone)
		if err == nil {
			err = r.db.SkipFirings(ctx, s.Name, times.Next(now))
		}
		if err != nil {
			return fmt.Errorf("move the schedule %s on: %w", s.Name, err)
		}
	}
	return nil
}
