package runner

import (
	"context"
	"encoding/json"
	"slices"

	"chassis/domain"
	"chassis/domain/profile"
	"chassis/domain/queue"
	"chassis/domain/runlog"
	"chassis/domain/state"
	"chassis/domain/tasklist"
)

// Change is a person's new value for a changeable input, or their items to add to one.
type Change struct {
	Run, By, Input string
	Given          profile.Given
	// Remote says that it came through the API or a page, which can supply no command.
	Remote bool
}

// SetInput replaces a changeable input. Setting the value that it has changes nothing.
func (r *Runner) SetInput(ctx context.Context, c Change) (Run, error) {
	run, err := r.change(ctx, runlog.InputChanged, c)
	if domain.IsRefusal(err, domain.Stale) {
		return run, nil
	}
	return run, err
}

// AddItems appends to a changeable list.
func (r *Runner) AddItems(ctx context.Context, c Change) (Run, error) {
	return r.change(ctx, runlog.ItemsAdded, c)
}

func (r *Runner) change(ctx context.Context, kind runlog.Kind, c Change) (Run, error) {
	run, err := r.Load(ctx, c.Run)
	if err != nil {
		return run, err
	}
	in, err := run.Changeable(c.Input, kind == runlog.ItemsAdded)
	if err != nil {
		return run, err
	}
	earlier, err := run.Input(run.State, in.Name, r.evidence.In(ctx).Document)
	if err != nil {
		return run, err
	}
	value, err := in.Bind(c.Given, earlier)
	if err == nil {
		err = r.checkAdded(run, in, value, earlier, c.Remote)
	}
	if err != nil {
		return run, err
	}
	content, err := json.Marshal(value)
	if err != nil {
		return run, err
	}
	return r.steerWork(ctx, run, runlog.Event{Kind: kind, By: c.By, Change: &runlog.Change{Input: in.Name, Value: content}})
}

// checkAdded holds new items to what a run's start would have demanded of them.
func (r *Runner) checkAdded(run Run, in profile.Input, value, earlier any, remote bool) error {
	if in.Type == profile.Tasks {
		if remote {
			if err := checkRemoteTasks(run.Config, tasklist.All(value), tasklist.All(earlier)); err != nil {
				return err
			}
		}
		return r.checkTools(run.Definition, run.State.Start, tasklist.All(value))
	}
	if list := run.Profile.Stage(in.Changeable.List); remote && list != nil {
		if read := list.Commands(); read.Item || read.AllInputs || slices.Contains(read.InputNames, in.Name) {
			return domain.Refuse(domain.Forbidden, "The list %s makes commands from its items, and no command is accepted through the API or a page.", list.ID).
				Then("Add them with chassis add, on the machine itself.")
		}
	}
	return nil
}

// Unblock queues a failed item of a top-level list again, with a note for its workers.
// Where several lists have the key, it means the latest to have begun.
func (r *Runner) Unblock(ctx context.Context, id, by, key, note string) (Run, error) {
	run, err := r.Load(ctx, id)
	if err != nil {
		return run, err
	}
	var list string
	for _, stage := range run.Profile.Stages {
		if run.State.Track(state.ItemTrack(state.Root, stage.ID, key)) != nil {
			list = stage.ID
		}
	}
	return r.steerWork(ctx, run, runlog.Event{Kind: runlog.ItemUnblocked, By: by, Note: note, Change: &runlog.Change{List: list, Key: key}})
}

// steerWork is steer, with the way forward from a list of tasks that has closed.
func (r *Runner) steerWork(ctx context.Context, run Run, ev runlog.Event) (Run, error) {
	after, err := r.steer(ctx, run.State.Run, ev)
	if domain.IsRefusal(err, domain.RunClosed) && queue.StageOf(run.Profile) != nil {
		err = domain.Refuse(domain.RunClosed, "The run %s has ended, and that is final.", run.State.Run).
			Then("chassis continue %s starts a new run with the tasks that are left.", run.State.Run)
	}
	return after, err
}
