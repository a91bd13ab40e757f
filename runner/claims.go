package runner

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"chassis/storage"
)

// own claims a run and drives it in the background, until ctx ends. It returns
// nil when the run is closed or someone else has it.
func (r *Runner) own(ctx context.Context, id string, stay bool) (*driver, error) {
	if d := r.driverOf(id); d != nil {
		d.poke()
		return d, nil
	}
	acquired, ok, err := r.db.Acquire(ctx, id, r.node, r.lease)
	if !ok {
		return nil, err
	}
	return r.adopt(ctx, acquired, stay, Run{}), nil
}

// adopt drives a run that is already claimed. The run is read from the database unless it is given, and current.
func (r *Runner) adopt(ctx context.Context, acquired storage.Acquired, stay bool, known Run) *driver {
	r.attend()
	d := &driver{
		Runner: r, claim: acquired.Claim, stay: stay, run: known,
		pokes: make(chan struct{}, 1), done: make(chan struct{}), jobs: map[int]context.CancelFunc{}, requests: make(chan request),
	}
	d.switchesStale.Store(true)
	ctx, d.stop = context.WithCancel(ctx)
	r.mu.Lock()
	r.drivers[d.claim.Run] = d
	r.mu.Unlock()
	forget := context.AfterFunc(r.closing, d.stop)
	r.owning.Go(func() {
		defer close(d.done)
		defer forget()
		d.err = d.live(ctx, acquired)
		d.release(ctx)
	})
	return d
}

func (d *driver) live(ctx context.Context, acquired storage.Acquired) error {
	defer d.stop()
	if d.run.State == nil || d.run.State.Seq < acquired.Seq {
		err := d.patiently(ctx, func(ctx context.Context) (err error) {
			d.run, err = d.Load(ctx, d.claim.Run)
			return err
		})
		if err != nil && ctx.Err() != nil {
			return nil // it was stopped while the database was away
		} else if err != nil {
			return err
		}
	}
	d.advance(d.run)
	d.session = d.performer.Session(d.run.State.Start)
	err := d.drive(ctx, acquired.Lapsed)
	stopped := ctx.Err() != nil
	d.windDown(ctx)
	if d.run.State.Closed() {
		d.performer.Forget(context.WithoutCancel(ctx), d.run.State.Start)
	}
	if errors.Is(err, storage.ErrFenced) || stopped {
		return nil
	}
	return err
}

const releaseTimeout = 5 * time.Second

// release gives the claim up. The driver is forgotten first, or the wake-up that
// a release enqueues could find it still here and be spent on it.
func (d *driver) release(ctx context.Context) {
	d.mu.Lock()
	if d.drivers[d.claim.Run] == d {
		delete(d.drivers, d.claim.Run)
	}
	d.mu.Unlock()
	if d.err != nil {
		d.log.Error("the run cannot be driven", "run", d.claim.Run, "error", d.err)
		d.lacks.note(drivingNeed(d.claim.Run), d.err)
	}
	if d.run.State != nil && d.run.State.Closed() {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), releaseTimeout)
	defer cancel()
	if err := d.db.Release(ctx, d.claim); err != nil && !errors.Is(err, storage.ErrFenced) {
		d.log.Warn("the claim was not released, and will lapse", "run", d.claim.Run, "error", err)
	}
}

func (r *Runner) driverOf(id string) *driver {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.drivers[id]
}

func (r *Runner) driving() []*driver {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Collect(maps.Values(r.drivers))
}

func (r *Runner) poke(id string) {
	if d := r.driverOf(id); d != nil {
		d.poke()
	}
}

// hinted takes word from any process that a run, or with no name anything, has changed.
func (r *Runner) hinted(id string) {
	if id == storage.SweepHint {
		r.sweepSoon()
		return
	}
	r.feed.Hint(id)
	if id != "" {
		r.poke(id)
		return
	}
	for _, d := range r.driving() {
		d.switchesStale.Store(true)
		d.poke()
	}
}

// renewClaims keeps all this node's leases alive, in one statement. It also
// makes up for lost hints, since it learns how far each log has come.
func (r *Runner) renewClaims() {
	ticker := time.NewTicker(r.lease / 5)
	defer ticker.Stop()
	for {
		select {
		case <-r.life.Done():
			return
		case <-ticker.C:
		}
		drivers := r.driving()
		if len(drivers) == 0 {
			continue
		}
		claims := make([]storage.Claim, len(drivers))
		for i, d := range drivers {
			claims[i] = d.claim
		}
		ctx, cancel := context.WithTimeout(r.life, r.lease)
		held, err := r.db.Renew(ctx, r.node, claims, r.lease)
		cancel()
		if err != nil {
			r.log.Debug("claims were not renewed", "error", err)
			ticker.Reset(min(databaseRetry, r.lease/5))
			continue
		}
		ticker.Reset(r.lease / 5)
		for _, d := range drivers {
			seq, ours := held[d.claim.Run]
			if d.lost.Store(!ours); !ours || seq != d.seq.Load() {
				d.poke()
			}
		}
	}
}
