package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/bits"
	"runtime/debug"
	"time"

	"chassis/domain/notice"
	"chassis/domain/reducer"
	"chassis/domain/runlog"
	"chassis/domain/state"
	"chassis/storage"
)

// dueNow is the due time of every run that needs an owner now. Being constant, it keeps the write cheap.
var dueNow = time.Unix(1, 0)

// change is one event, reduced and ready to commit.
type change struct {
	reducer.Step
	before     Run
	transition storage.Transition
}

func (c change) after() Run { return Run{Definition: c.before.Definition, State: c.Next} }

// reduce is the one path by which a run changes, whoever asks.
func (r *Runner) reduce(ctx context.Context, run Run, ev runlog.Event) (c change, err error) {
	defer func() {
		// A broken invariant halts one run, and not the server.
		if panicked := recover(); panicked != nil {
			err = fmt.Errorf("a defect in the reducer: %v\n%s", panicked, debug.Stack())
		}
	}()
	ev.At = r.db.Now()
	c.before = run
	if c.Step, err = reducer.Reduce(run.Definition, run.State, ev, r.evidence.In(ctx).Document); err != nil {
		return c, err
	}
	summary := c.after().Summary()
	t := storage.Transition{
		Run: c.Next.Run, After: c.Log[0].Seq - 1, Status: string(summary.Status),
		Evidence: c.Evidence, Due: c.Effects.WakeAt, Spend: spendOf(run.State, ev),
		Notices: notice.Of(run.State, c.Next, summary, c.Log),
	}
	if c.Effects.Busy() {
		t.Due = dueNow
	}
	if summary.WaitingOn != nil {
		t.WaitingOn = string(*summary.WaitingOn)
	}
	if summary.Terminal != nil {
		t.Terminal = *summary.Terminal
	}
	for _, e := range c.Log {
		t.Entries = append(t.Entries, storage.Entry{Seq: e.Seq, Hash: e.Hash, Body: e.Body})
	}
	var errs [2]error
	t.Summary, errs[0] = json.Marshal(summary)
	if checkpointDue(t.After, c.Step) {
		t.State, errs[1] = json.Marshal(c.Next)
	}
	c.transition = t
	return c, errors.Join(errs[:]...)
}

// checkpointDue spaces checkpoints by the size of the state, so that a
// transition costs the same on average however long a run's lists are.
// A row of gates that need no work is over in moments, and gets fewer.
func checkpointDue(after int64, step reducer.Step) bool {
	next, shift := step.Next, 6
	if step.Log[0].Kind == runlog.StageStarted && len(step.Effects.Begin) > 0 {
		shift = 8
	}
	shift = max(shift, bits.Len(uint(2*next.Tracks.Len())))
	return after == 0 || next.Closed() || after>>shift != next.Seq>>shift
}

// spendOf is the ledger's row for an event that finishes a dispatch.
func spendOf(before *state.State, ev runlog.Event) *storage.Spend {
	if ev.Kind != runlog.WorkFinished {
		return nil
	}
	w := before.VisitOf(ev.Work).Work
	if !w.Kind.IsDispatch() {
		return nil
	}
	return &storage.Spend{
		Repository: before.Repository, Provider: w.Launch.Provider, Role: w.Role, Work: w.ID, At: ev.At,
		Duration: time.Duration(ev.Report.DurationMS) * time.Millisecond, Usage: ev.Report.Usage,
	}
}

// committed tells everyone who follows the run.
func (r *Runner) committed(c change) {
	r.evidence.Remember(c.Evidence...)
	r.feed.Publish(c.Next.Run, c.Log)
	r.meters.observe(c)
	if len(c.transition.Notices) > 0 {
		r.notifier.Wake()
	}
}

// amend applies an event from someone who does not own the run. The run's row is
// locked meanwhile, so it never loses a race with the owner, and of two answers one is first.
func (r *Runner) amend(ctx context.Context, id string, ev runlog.Event) (Run, []runlog.Sealed, error) {
	run, err := r.Load(ctx, id)
	if err != nil {
		return run, nil, err
	}
	var c change
	err = r.db.Amend(ctx, id, func(row storage.RunRow) (_ storage.Transition, err error) {
		if row.Seq != run.State.Seq {
			if run, _, err = r.catchUp(ctx, run); err != nil {
				return storage.Transition{}, err
			}
		}
		if ev.Kind == runlog.SwitchesChanged {
			// Read under the row's lock, so that of two flips the later word to a run is never the older.
			if ev.Off, err = r.switchesOff(ctx); err != nil {
				return storage.Transition{}, err
			}
		}
		c, err = r.reduce(ctx, run, ev)
		c.transition.Wake = !row.Claimed
		return c.transition, err
	})
	if err != nil {
		return run, nil, err
	}
	r.committed(c)
	r.poke(id)
	if c.Next.Closed() {
		r.performer.Forget(ctx, c.Next.Start)
	}
	return c.after(), c.Log, nil
}
