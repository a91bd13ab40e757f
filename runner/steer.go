package runner

import (
	"cmp"
	"context"
	"slices"

	"chassis/domain"
	"chassis/domain/reducer"
	"chassis/domain/runlog"
	"chassis/domain/state"
	"chassis/storage"
)

// Answer is a person's choice at a fork instance.
type Answer struct {
	Fork, Choice string
	// Digest is of what the person was shown.
	Digest domain.Digest
	Note   string
	// Confirm is called only if the choice needs a fresh passkey or password. Without it, such a choice is refused.
	Confirm Confirm
}

// Question returns a fork instance, open or not, with its run.
func (r *Runner) Question(ctx context.Context, id string) (Run, *state.Fork, error) {
	return FindQuestion(ctx, id, r.Load)
}

// FindQuestion is Question for any way of loading a run.
func FindQuestion(ctx context.Context, id string, load func(context.Context, string) (Run, error)) (Run, *state.Fork, error) {
	missing := domain.Refuse(domain.NotFound, "There is no question %q.", domain.Clip(id, 100)).Then("A run's page, and chassis show, list its open questions.")
	name, ok := state.RunOfFork(id)
	if !ok {
		return Run{}, nil, missing
	}
	run, err := load(ctx, name)
	if domain.IsRefusal(err, domain.NotFound) || err == nil && run.State.Fork(id) == nil {
		return run, nil, missing
	} else if err != nil {
		return run, nil, err
	}
	return run, run.State.Fork(id), nil
}

// Answer records a user's answer. Of several, the first counts.
func (r *Runner) Answer(ctx context.Context, user domain.User, a Answer) (Run, error) {
	run, fork, err := r.Question(ctx, a.Fork)
	if err != nil {
		return run, err
	}
	proof, err := r.confirmed(ctx, user, fork, a)
	if err != nil {
		return run, err
	}
	return r.steer(ctx, run.State.Run, runlog.Event{
		Kind: runlog.Answered, By: user.Name, Note: a.Note,
		Answer: &runlog.Answer{Fork: a.Fork, Choice: a.Choice, Digest: a.Digest, Role: user.Role, Confirmed: proof},
	})
}

func (r *Runner) steer(ctx context.Context, id string, ev runlog.Event) (Run, error) {
	if len(ev.Note) > reducer.MaxNote {
		return Run{}, domain.Refuse(domain.TooLarge, "The note has %d bytes.", len(ev.Note)).Then("Keep it within %d.", reducer.MaxNote)
	}
	run, _, err := r.amend(ctx, id, ev)
	return run, err
}

// Pause lets the work under way finish, and starts nothing new. Pausing twice is pausing once.
func (r *Runner) Pause(ctx context.Context, id, by string) (Run, error) {
	run, err := r.steer(ctx, id, runlog.Event{Kind: runlog.Paused, By: by})
	if domain.IsRefusal(err, domain.Stale) {
		return run, nil
	}
	return run, err
}

// Resume ends a pause or a wait for a provider. It is logged, and counted, only
// when the run needed it: also when it could have gone on and had no owner.
func (r *Runner) Resume(ctx context.Context, id, by string) (Run, error) {
	row, err := r.db.Run(ctx, id)
	if err != nil {
		return Run{}, err
	}
	run, err := r.Load(ctx, id)
	if err != nil {
		return run, err
	}
	if !run.State.Closed() {
		if err := r.checkReleased(ctx); err != nil {
			return run, err
		}
	}
	held := slices.ContainsFunc(run.State.Visits, func(v *state.Visit) bool { return v.Phase == state.Held })
	if !run.State.Closed() && !run.State.Paused && !held && (row.Claimed || !needsOwner(run, r.db.Now())) {
		return run, nil
	}
	if held {
		if err := r.db.LiftHolds(ctx); err != nil {
			return run, err
		}
	}
	return r.steer(ctx, id, runlog.Event{Kind: runlog.Resumed, By: by})
}

// Cancel ends a run. One that has commits closes once they are handed over.
func (r *Runner) Cancel(ctx context.Context, id, by, note string) (Run, error) {
	return r.steer(ctx, id, runlog.Event{Kind: runlog.CancelRequested, By: by, Note: note})
}

// AddNote leaves a note for the next worker that starts: at the given stage, unless that is "".
func (r *Runner) AddNote(ctx context.Context, id, by, note, stage string) (Run, error) {
	return r.steer(ctx, id, runlog.Event{Kind: runlog.NoteAdded, By: by, Note: note, Stage: stage})
}

// Switch turns a kill switch off or on, for every open run and all later ones.
func (r *Runner) Switch(ctx context.Context, name string, off bool, by string) error {
	if err := state.CheckSwitch(name); err != nil {
		return err
	}
	if name == state.SwitchWork && !off {
		if err := r.prepareRelease(ctx, by); err != nil {
			return err
		}
	}
	if err := r.db.SetSwitch(ctx, name, off, by); err != nil {
		return err
	}
	// An owner also reads the switches for itself, whenever it takes a run or hears of a change.
	return r.tellOpenRuns(ctx, runlog.Event{Kind: runlog.SwitchesChanged, By: by})
}

func (r *Runner) tellOpenRuns(ctx context.Context, ev runlog.Event) error {
	return r.eachOpenRun(ctx, func(id string) error {
		_, _, err := r.amend(ctx, id, ev)
		return unlessOvertaken(err)
	})
}

// eachOpenRun goes on past a run for which do fails, and returns the first such failure.
func (r *Runner) eachOpenRun(ctx context.Context, do func(id string) error) error {
	var failed error
	for _, status := range []state.Status{state.StatusRunning, state.StatusWaiting} {
		for filter := (storage.Filter{Status: string(status), Limit: 1000}); ; {
			rows, next, err := r.db.Runs(ctx, filter)
			if err != nil {
				return err
			}
			for _, row := range rows {
				failed = cmp.Or(failed, do(row.ID))
			}
			if filter.Before = next; next == "" {
				break
			}
		}
	}
	return failed
}

func (r *Runner) switchesOff(ctx context.Context) ([]string, error) {
	switches, err := r.db.SwitchesOff(ctx)
	var names []string
	for _, s := range switches {
		names = append(names, s.Name)
	}
	return names, err
}
