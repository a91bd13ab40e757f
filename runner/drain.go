package runner

import (
	"context"
	"time"

	"chassis/domain/state"
)

// BeginDrain has this node start nothing more. It gives each run up as soon as the work under way in it is committed.
func (r *Runner) BeginDrain() {
	r.beginDraining()
	for _, d := range r.driving() {
		d.poke()
	}
}

// Draining reports whether BeginDrain has been called.
func (r *Runner) Draining() bool { return r.draining.Err() != nil }

// Drain is BeginDrain, and waits until the node has no run left or ctx ends. Ending Serve then interrupts the rest.
func (r *Runner) Drain(ctx context.Context) {
	r.BeginDrain()
	telling, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	_ = r.announce(telling) // the next beat says it too
	for _, d := range r.driving() {
		if !d.stay {
			select {
			case <-d.done:
			case <-ctx.Done():
			}
		}
	}
}

// leaving says that the driver only waits for the work under way.
func (d *driver) leaving() bool { return d.Draining() && !d.stay }

// dropQueued ends the jobs that still wait for a place or a checkout, which spends nothing.
func (d *driver) dropQueued() {
	for work, cancel := range d.jobs {
		if v := d.run.State.VisitOf(work); v != nil && v.Phase == state.Queued {
			cancel()
		}
	}
}
