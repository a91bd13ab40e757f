package runner

import (
	"context"
	"time"
)

const (
	sweepInterval = time.Second
	sweepLimit    = 200
	tidyInterval  = time.Minute
)

// Serve carries on every run that needs an owner, until ctx ends. River says
// when one does, and a sweep finds those whose owner has died.
func (r *Runner) Serve(ctx context.Context) error {
	stopChores, err := r.startChores(ctx)
	if err != nil {
		return err
	}
	defer stopChores()
	r.attend()
	wake := func(_ context.Context, id string) error {
		if r.isShunned(id) || ctx.Err() != nil {
			return nil //nolint:nilerr // another server's sweep finds the run
		}
		_, err := r.own(ctx, id, false)
		return err
	}
	stop, err := r.db.StartWaking(ctx, wake, r.notifier.Wake)
	if err != nil {
		return err
	}
	r.sweep(ctx, wake)
	stop()
	for _, d := range r.driving() {
		if !d.stay {
			d.stop()
			<-d.done
		}
	}
	return nil
}

func (r *Runner) sweep(ctx context.Context, wake func(context.Context, string) error) {
	ticker := time.NewTicker(sweepInterval)
	defer ticker.Stop()
	owners := grace{lease: r.lease}
	var tidied time.Time
	for {
		now := time.Now()
		ids, err := r.db.Unattended(ctx, sweepLimit)
		if err == nil {
			owners.reached(time.Now())
		}
		for i := 0; i < len(ids) && !owners.holds(time.Now()) && err == nil; i++ {
			err = wake(ctx, ids[i])
		}
		if err != nil && ctx.Err() == nil {
			r.log.Debug("the sweep failed", "error", err)
		}
		if now.Sub(tidied) > tidyInterval {
			tidied = now
			r.background.Go(r.performer.Tidy)
		}
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}

func (r *Runner) isShunned(id string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Now().After(r.shunned[id]) {
		delete(r.shunned, id)
		return false
	}
	return true
}
