// Package reducer decides every step of a run. It is a pure function of the
// frozen definition, the state, one event and content-addressed evidence. It
// applies the profile's policy, and has none of its own.
package reducer

import (
	"cmp"

	"chassis/domain"
	"chassis/domain/runlog"
	"chassis/domain/state"
)

// Rules is the version of the rules in this package. A run records it, and a
// change that makes an old log replay differently needs a new version, with the
// old behaviour kept for runs that recorded the old one.
const Rules = 1

// Step is the result of one event. The runner commits Next, Log and Evidence in
// one transaction, and acts on Effects only afterwards.
type Step struct {
	Next *state.State
	// Log starts with the event's own entry.
	Log []runlog.Sealed
	// Evidence is what the reducer derived, such as a list's items.
	Evidence []domain.Blob
	Effects  state.Effects
}

// Reduce applies one event. The state is nil for run_started, and is never
// changed. An error means that nothing happened.
func Reduce(def *Definition, s *state.State, ev runlog.Event, evidence Evidence) (Step, error) {
	ev, err := asLogged(ev)
	if err != nil {
		return Step{}, err
	}
	t := &step{def: def, p: def.Profile, ev: ev, evidence: evidence}
	return t.run(s)
}

func (t *step) run(before *state.State) (_ Step, err error) {
	// A broken invariant, or a forged log, stops one run and not its server.
	defer func() {
		if cause := recover(); cause != nil {
			err = cmp.Or[error](t.err, domain.Refuse(domain.Broken, "The event %s does not fit the run's state: %v.", t.ev.Kind, cause).
				Then("Check the run with chassis verify."))
		}
	}()
	if err := t.open(before); err != nil {
		return Step{}, err
	}
	if err := t.apply(); err != nil {
		return Step{}, err
	}
	if t.err != nil {
		return Step{}, t.err
	}
	return t.seal()
}

func (t *step) apply() error {
	if t.s.Closed() && t.ev.Kind != runlog.Answered {
		return domain.Refuse(domain.RunClosed, "The run %s has closed (%s).", t.s.Run, t.s.Ending.Terminal).
			Then("To go on, start a new run.")
	}
	switch t.ev.Kind {
	case runlog.RunStarted:
		return t.start()
	case runlog.StageStarted:
		return t.stageStarted()
	case runlog.WorkStarted:
		return t.workStarted()
	case runlog.WorkDeferred, runlog.WorkFinished:
		return t.workEnded()
	case runlog.Answered:
		return t.answered()
	case runlog.TimePassed:
		return t.timePassed()
	case runlog.TakenOver:
		t.takenOver()
		return nil
	case runlog.Paused, runlog.Resumed, runlog.CancelRequested:
		return t.steered()
	case runlog.InputChanged, runlog.ItemsAdded, runlog.ItemUnblocked:
		return t.changed()
	case runlog.NoteAdded:
		return t.noteAdded()
	case runlog.SwitchesChanged:
		return t.switchesChanged()
	case runlog.OperatorAttached, runlog.HandoffClaimed, runlog.StopAttempted, runlog.QuestionAttempted:
		return t.conversed()
	}
	return domain.Refuse(domain.Invalid, "%q is not an event.", t.ev.Kind)
}

// stale refuses an event that the run has moved past.
func stale(format string, args ...any) error { return domain.Refuse(domain.Stale, format, args...) }
