package runner

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"chassis/domain/runlog"
	"chassis/domain/state"
	"chassis/runner/perform"
	"chassis/storage"
)

// driver is the owner of one run. It takes the run from stage to stage without
// going back to the queue. Only its own goroutine touches run and jobs.
type driver struct {
	*Runner
	claim storage.Claim
	// stay keeps the claim while the run waits, so that it goes on in this process.
	stay bool

	stop context.CancelFunc
	// pokes says that someone else may have changed the run, or a kill switch.
	pokes chan struct{}
	// seq is how far the driver has read, and lost says that its claim is gone.
	seq  atomic.Int64
	lost atomic.Bool
	// switchesStale says that the kill switches must be read again.
	switchesStale atomic.Bool
	// done is closed when the driver has ended, and err is then why, if it failed.
	done chan struct{}
	err  error

	run      Run
	session  *perform.Session
	jobs     map[int]context.CancelFunc
	requests chan request
}

// request is a job's event, or word that the job has returned.
type request struct {
	work  int
	event *runlog.Event
	reply chan error
}

func (d *driver) poke() {
	select {
	case d.pokes <- struct{}{}:
	default:
	}
}

// drive returns when the run has closed, waits or is for another node, when the claim is lost, or when ctx ends.
func (d *driver) drive(ctx context.Context, lapsed bool) error {
	if lapsed || len(d.run.State.Effects().Running) > 0 {
		if err := d.offer(ctx, runlog.Event{Kind: runlog.TakenOver, Node: d.node}); err != nil {
			return err
		}
	}
	for ctx.Err() == nil && !d.run.State.Closed() {
		if d.lost.Load() {
			return storage.ErrFenced
		}
		if d.switchesStale.Swap(false) {
			if err := d.syncSwitches(ctx); err != nil {
				return err
			}
		}
		effects := d.run.State.Effects()
		d.reconcile(ctx, effects)
		var err error
		switch {
		case d.leaving() && len(d.jobs) == 0:
			return nil
		case d.leaving():
			d.dropQueued()
			err = d.wait(ctx, time.Time{})
		case !effects.WakeAt.IsZero() && !effects.WakeAt.After(d.db.Now()):
			err = d.offer(ctx, runlog.Event{Kind: runlog.TimePassed})
		case len(effects.Begin) > 0:
			err = d.begin(ctx, effects.Begin[0])
		case len(d.jobs) == 0 && !d.stay:
			return nil
		default:
			err = d.wait(ctx, effects.WakeAt)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// begin starts a stage, unless a job is waiting to be heard.
func (d *driver) begin(ctx context.Context, visit int) error {
	select {
	case req := <-d.requests:
		return d.serve(ctx, req)
	default:
		return d.offer(ctx, runlog.Event{Kind: runlog.StageStarted, Visit: visit})
	}
}

// longestNap bounds a wait for a time, because timers stand still while a laptop sleeps.
const longestNap = 10 * time.Second

func (d *driver) wait(ctx context.Context, wakeAt time.Time) error {
	var timer <-chan time.Time
	if !wakeAt.IsZero() {
		timer = time.After(min(wakeAt.Sub(d.db.Now()), longestNap))
	}
	select {
	case req := <-d.requests:
		return d.serve(ctx, req)
	case <-d.pokes:
		_, err := d.refresh(ctx)
		return err
	case <-timer:
	case <-ctx.Done():
	}
	return nil
}

// reconcile stops the work that the run no longer wants, and starts what it does.
func (d *driver) reconcile(ctx context.Context, effects state.Effects) {
	for work, cancel := range d.jobs {
		v := d.run.State.VisitOf(work)
		handedOff := v != nil && v.Phase == state.HandedOff
		if !handedOff && !slices.Contains(effects.Running, work) && !slices.Contains(effects.Perform, work) {
			cancel()
		}
	}
	for _, work := range effects.Perform {
		if d.jobs[work] == nil && len(d.jobs) < d.run.Config.Parallel && d.mayLaunch(d.run.State.VisitOf(work)) {
			d.launch(ctx, d.run.State.VisitOf(work))
		}
	}
}

func (d *driver) launch(ctx context.Context, v *state.Visit) {
	work := v.Work.ID
	ctx, d.jobs[work] = context.WithCancel(ctx)
	send := func(ev runlog.Event) error {
		ev.Work = work
		reply := make(chan error, 1)
		d.requests <- request{work: work, event: &ev, reply: reply}
		return <-reply
	}
	ending := runlog.WorkDeferred
	job := perform.Job{
		Def: d.run.Definition, State: d.run.State, Visit: v, Claim: d.claim,
		Started: func(launch runlog.Launch) error {
			if ending = runlog.WorkFinished; ctx.Err() != nil {
				return ctx.Err()
			}
			return send(runlog.Event{Kind: runlog.WorkStarted, Launch: &launch})
		},
		// A refusal means that the run has moved on, and the driver deals with any other error.
		Ended: func(report runlog.Report) { _ = send(runlog.Event{Kind: ending, Report: &report}) },
	}
	go func() {
		if d.hasCommits(ctx) {
			d.session.Do(ctx, job)
		}
		d.requests <- request{work: work}
	}()
}

func (d *driver) serve(ctx context.Context, req request) error {
	if req.event == nil {
		d.jobs[req.work]()
		delete(d.jobs, req.work)
		return nil
	}
	err := d.apply(ctx, *req.event)
	req.reply <- err
	return unlessOvertaken(err)
}

// windDown stops every job, and stores their reports while the claim still holds.
func (d *driver) windDown(ctx context.Context) {
	d.stop()
	for len(d.jobs) > 0 {
		// Nothing more can be done about an error: the next owner finds the work lost.
		_ = d.serve(ctx, <-d.requests)
	}
	d.session.Close()
}
