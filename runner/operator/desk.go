// Package operator is what a conversation in an agent CLI can do with a run. The
// MCP tools, the commands and the hooks all come here. Nothing in it answers an
// escalation, widens authority or skips a gate.
package operator

import (
	"context"
	"sync"
	"time"

	"chassis/runner"
	"chassis/storage"
)

// Options says where a desk stands.
type Options struct {
	DB     *storage.DB
	Runner *runner.Runner
	// Until says how long this process keeps the runs that are operated through it.
	Until runner.Until
	// Patience is how long a step waits for work under way. With none, it waits until all of that has ended.
	Patience time.Duration
	// Base gives the address that links begin with. asking says that a person will need one.
	Base func(ctx context.Context, asking bool) string
}

// Desk serves conversations, and drives their runs whenever nobody else does. It is safe for concurrent use.
type Desk struct {
	Options

	life     context.Context
	end      context.CancelFunc
	carriers sync.WaitGroup

	mu      sync.Mutex
	carried map[string]*carrying
}

// carrying is one run being driven or followed. err is set before done is closed.
type carrying struct {
	done chan struct{}
	err  error
}

// New returns a desk. It does nothing until it is asked.
func New(o Options) *Desk {
	d := &Desk{Options: o, carried: map[string]*carrying{}}
	d.life, d.end = context.WithCancel(context.Background())
	return d
}

// Close stops driving, and leaves the runs open for another process.
func (d *Desk) Close() {
	d.mu.Lock()
	d.end()
	d.mu.Unlock()
	d.carriers.Wait()
}

// carry makes sure that a run is being driven, beyond the end of the call that asks.
func (d *Desk) carry(id string) *carrying {
	d.mu.Lock()
	defer d.mu.Unlock()
	if c := d.carried[id]; c != nil {
		return c
	}
	c := &carrying{done: make(chan struct{})}
	if c.err = d.life.Err(); c.err != nil {
		close(c.done)
		return c
	}
	d.carried[id] = c
	d.carriers.Go(func() {
		_, c.err = d.Runner.Carry(d.life, id, d.Until)
		d.mu.Lock()
		defer d.mu.Unlock()
		delete(d.carried, id)
		close(c.done)
	})
	return c
}

// look is how often a wait reads the run's row. A hint can be lost, and a busy server has one for every run.
const look = 100 * time.Millisecond

// await drives a run until it has arrived or the patience is spent, and returns it as it then stands.
func (d *Desk) await(ctx context.Context, id string, patience time.Duration, arrived func(runner.Run) bool) (runner.Run, error) {
	var spent <-chan time.Time
	if patience > 0 {
		spent = time.After(patience)
	}
	run, err := d.Runner.Load(ctx, id)
	for err == nil && !run.State.Closed() {
		c := d.carry(id)
		if arrived(run) {
			break
		}
		select {
		case <-ctx.Done():
			return run, ctx.Err()
		case <-spent:
			return run, nil
		case <-time.After(look):
		}
		select {
		case <-c.done:
			err = c.err
		default:
		}
		if err == nil {
			run, err = d.refresh(ctx, run)
		}
	}
	return run, err
}

func (d *Desk) refresh(ctx context.Context, run runner.Run) (runner.Run, error) {
	row, err := d.DB.Run(ctx, run.State.Run)
	if err != nil || row.Seq == run.State.Seq {
		return run, err
	}
	return d.Runner.Load(ctx, run.State.Run)
}
