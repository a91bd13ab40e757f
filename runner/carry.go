package runner

import (
	"cmp"
	"context"
	"time"

	"chassis/domain"
)

// Until says how far Carry takes a run.
type Until bool

// How far to carry a run.
const (
	// Closed keeps the run in this process through every wait.
	Closed Until = true
	// Waiting gives it up as soon as it waits on someone else.
	Waiting Until = false
)

// claimRetry is how often a follower looks whether the owner has died.
const claimRetry = 500 * time.Millisecond

// Carry drives a run in this process, or follows it while another owns it. When
// ctx ends, the work is stopped, the claim released, and the run left open.
func (r *Runner) Carry(ctx context.Context, id string, until Until) (Run, error) {
	r.attend()
	watching, cancel := context.WithCancel(ctx)
	defer cancel()
	var changes <-chan struct{}
	run, err := r.Load(ctx, id)
	if err == nil && !until.Reached(run, r.db.Now()) && r.driverOf(id) == nil {
		err = r.checkReleased(ctx)
	}
	owner := grace{lease: r.lease}
	for err == nil && !until.Reached(run, r.db.Now()) {
		var d *driver
		if !owner.holds(time.Now()) {
			var may bool
			if may, err = r.mayCarry(ctx, run); may {
				d, err = r.own(ctx, id, bool(until))
			}
		}
		switch {
		case d != nil:
			forget := context.AfterFunc(ctx, d.stop)
			<-d.done
			owner = grace{lease: r.lease}
			if forget(); d.err != nil && ctx.Err() == nil {
				return run, d.err
			}
			if d.run.State != nil && d.run.State.Seq > run.State.Seq {
				run = d.run // what it committed need not be read back
			}
		case changes == nil:
			// Only a follower listens, and it looks once more before it first waits.
			changes = r.feed.Changes(watching)
		default:
			select {
			case <-changes:
			case <-time.After(claimRetry):
			case <-ctx.Done():
			}
		}
		if ctx.Err() != nil {
			return run, ctx.Err()
		}
		if err = cmp.Or(r.outdated(), err); err == nil {
			run, _, err = r.catchUp(ctx, run)
		}
		if err == nil {
			owner.reached(time.Now())
		}
		if domain.IsRefusal(err, domain.Unavailable) {
			err = nil // a follower outlasts a restart of the database, as an owner does
		}
	}
	return run, err
}

// Reached reports whether a run has come that far.
func (until Until) Reached(run Run, now time.Time) bool {
	return run.State.Closed() || until == Waiting && !needsOwner(run, now)
}

func needsOwner(run Run, now time.Time) bool {
	effects := run.State.Effects()
	return effects.Busy() || !effects.WakeAt.IsZero() && !effects.WakeAt.After(now)
}
