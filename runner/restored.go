package runner

import (
	"context"
	"errors"
	"time"

	"chassis/runner/archive"
	"chassis/storage"
)

// Restored is what became of the runs of a backup. Its JSON is a promise.
type Restored struct {
	Runs int `json:"runs"`
	// Open names the runs that have not closed, and Broken holds the verdicts of those that do not verify.
	Open   []string          `json:"open"`
	Broken []archive.Verdict `json:"broken"`
}

// AfterRestore drops the firings that have passed, which the other installation may have made, and verifies every run.
func (r *Runner) AfterRestore(ctx context.Context) (Restored, error) {
	found := Restored{Open: []string{}, Broken: []archive.Verdict{}}
	if err := r.dropPastFirings(ctx); err != nil {
		return found, err
	}
	for filter := (storage.Filter{Limit: 500}); ; {
		rows, next, err := r.db.Runs(ctx, filter)
		if err != nil {
			return found, err
		}
		for _, row := range rows {
			verdict, err := archive.VerifyStored(ctx, r.db, row.ID)
			if ctx.Err() != nil {
				return found, ctx.Err()
			} else if err != nil {
				verdict.Problem = err.Error()
			}
			if found.Runs++; !verdict.OK {
				found.Broken = append(found.Broken, verdict)
			}
			if row.ClosedAt.IsZero() {
				found.Open = append(found.Open, row.ID)
			}
		}
		if filter.Before = next; next == "" {
			return found, nil
		}
	}
}

func (r *Runner) dropPastFirings(ctx context.Context) error {
	due, err := r.db.DueSchedules(ctx, time.Now())
	for _, repository := range due {
		for _, name := range repository.Schedules {
			// Nothing is made up after a pause.
			err = errors.Join(err, r.db.PauseSchedule(ctx, name, storage.Restorer), r.ResumeSchedule(ctx, name))
		}
	}
	return err
}

// awaitRelease keeps a server from acting on a restored database until a person has
// let it. The kill switch alone would still let questions expire, and branches be pushed.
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
