package runner

import (
	"context"
	"time"

	"chassis/domain"
	"chassis/storage"
)

const (
	sweepInterval = time.Second
	// sweepGap is the least time between two sweeps, however many hints ask for one.
	sweepGap     = 10 * time.Millisecond
	sweepLimit   = 200
	tidyInterval = time.Minute
)

// Serve makes this process a node, until ctx ends. Unless its role is web, it carries on its share of the
// runs that need an owner. River says when one does, and a sweep finds those whose owner has died.
func (r *Runner) Serve(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(r.closing, cancel)()
	r.serving.Store(true)
	leave, err := r.join(ctx)
	if err != nil {
		return err
	}
	defer leave()
	r.attend()
	stopLooking, err := r.startChores(ctx, r.lookoutChore())
	if err != nil {
		return err
	}
	defer stopLooking()
	if r.role != domain.WebNode {
		if err := r.takeRuns(ctx); err != nil {
			return err
		}
	}
	<-ctx.Done()
	for _, d := range r.driving() {
		if !d.stay {
			d.stop()
			<-d.done
		}
	}
	return r.outdated()
}

// takeRuns returns when the node drains. The runs that it has taken go on until ctx ends.
func (r *Runner) takeRuns(ctx context.Context) error {
	taking, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(r.draining, cancel)()
	if !r.awaitRelease(taking) {
		return nil
	}
	stopChores, err := r.startChores(taking, r.chores()...)
	if err != nil {
		return err
	}
	defer stopChores()
	stop, err := r.db.StartWaking(taking, func(_ context.Context, id string) error { return r.woken(ctx, id) }, r.notifier.Wake)
	if err != nil && taking.Err() == nil {
		return err
	} else if err == nil {
		defer stop()
		r.sweep(ctx, taking.Done())
	}
	return nil
}

// woken works a wake-up, which River gives to any one node. One that does not take the run has all of them sweep.
func (r *Runner) woken(ctx context.Context, id string) error {
	peers, err := r.db.Peers(ctx, r.node, []string{id})
	taken := false
	if err == nil && !r.Draining() && (r.driverOf(id) != nil || hasRoom(r.load(), peers, id, 1)) {
		taken, err = r.take(ctx, id)
	}
	if !taken && (len(peers) > 0 || err != nil) {
		r.db.Hint(storage.SweepHint)
	}
	return err
}

func (r *Runner) sweepSoon() {
	select {
	case r.sweeps <- struct{}{}:
	default:
	}
}

func (r *Runner) sweep(ctx context.Context, stop <-chan struct{}) {
	ticker := time.NewTicker(sweepInterval)
	defer ticker.Stop()
	owners := grace{lease: r.lease}
	var tidied time.Time
	var left map[string]time.Time
	for {
		now := time.Now()
		ids, err := r.db.Unattended(ctx, r.node, sweepLimit)
		if err == nil {
			owners.reached(time.Now())
			left, err = r.takeShare(ctx, ids, left, &owners)
		}
		if err != nil && ctx.Err() == nil {
			r.log.Debug("the sweep failed", "error", err)
		}
		if now.Sub(tidied) > tidyInterval {
			tidied = now
			r.background.Go(r.performer.Tidy)
		}
		select {
		case <-stop:
			return
		case <-ticker.C:
		case <-r.sweeps:
			time.Sleep(time.Until(now.Add(sweepGap)))
		}
	}
}

// takeShare takes the runs that this node has room for, and any that the others have not come for.
// It is given, and returns, since when each run has been left to them.
func (r *Runner) takeShare(ctx context.Context, ids []string, before map[string]time.Time, owners *grace) (map[string]time.Time, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	peers, err := r.db.Peers(ctx, r.node, ids)
	left, unowned := map[string]time.Time{}, len(ids)
	for i := 0; i < len(ids) && err == nil && !owners.holds(time.Now()) && !r.Draining(); i++ {
		id := ids[i]
		since, seen := before[id]
		if !seen {
			since = time.Now()
		}
		if time.Since(since) < courtesy && !hasRoom(r.load(), peers, id, max(unowned, 1)) {
			if left[id] = since; !seen {
				r.db.Hint(storage.SweepHint)
			}
			continue
		}
		var taken bool
		if taken, err = r.take(ctx, id); taken {
			unowned--
		}
		if err == nil {
			owners.reached(time.Now())
		}
	}
	return left, err
}
