package reducer

import (
	"slices"
	"strings"
	"time"

	"chassis/domain"
	"chassis/domain/profile"
	"chassis/domain/runlog"
	"chassis/domain/state"
)

// MaxNote is the longest note, in bytes, that a person can attach.
const MaxNote = 4000

// answered takes a person's choice: for one fork instance, as it was shown, once.
func (t *step) answered() error {
	a := t.ev.Answer
	if a == nil || t.ev.By == "" || !a.Role.Includes(domain.Approver) {
		return domain.Refuse(domain.Forbidden, "Only an approver can answer a question.").
			Then("Ask an admin for the role approver.")
	}
	f := t.s.Fork(a.Fork)
	if f == nil {
		return domain.Refuse(domain.NotFound, "There is no question %q.", a.Fork).Then("chassis show %s lists the open ones.", t.s.Run)
	}
	if err := closedQuestion(f, t.ev.At); err != nil {
		return err
	}
	if a.Digest != f.Digest {
		return domain.Refuse(domain.DigestDiffers, "That answer is to other facts than the question now shows.").
			Then("Open the question again, and answer what it shows.")
	}
	if _, ok := f.Question.Choice(a.Choice); !ok {
		return domain.Refuse(domain.Invalid, "%q is not one of the choices.", domain.Clip(a.Choice, maxKey)).
			Then("Choose one of: %s.", strings.Join(f.ChoiceNames(), ", "))
	}
	t.about(&state.Visit{Track: f.Track, Stage: f.Stage})
	t.settle(f.ID, a.Choice, runlog.Human)
	return nil
}

func closedQuestion(f *state.Fork, now time.Time) error {
	const next = "Open the run to see what happened next."
	switch {
	case f.Status == state.Answered:
		who := f.Person
		if f.DecidedBy == runlog.Operator {
			who = "The operator"
		}
		return domain.Refuse(domain.AlreadyAnswered, "%s already answered %q at %s.", who, f.Choice, f.ClosedAt.Format("15:04 MST on Jan 2")).Then(next)
	case f.Status == state.Void:
		return domain.Refuse(domain.QuestionVoid, "The question is void. %s", f.Why[len(f.Why)-1].Sentence()).Then(next)
	case f.Status == state.Expired || due(f.ExpiresAt, now):
		return domain.Refuse(domain.QuestionVoid, "The question expired at %s.", f.ExpiresAt.Format("15:04 MST on Jan 2")).Then(next)
	}
	return nil
}

func due(at, now time.Time) bool { return !at.IsZero() && !at.After(now) }

// timePassed ends the waits whose time has come. Silence grants nothing.
func (t *step) timePassed() error {
	if !due(t.s.Effects().WakeAt, t.ev.At) {
		return stale("Nothing is due yet.")
	}
	for v := range t.visits(func(v *state.Visit) bool { return v.Phase == state.Held && due(v.Hold.RetryAt, t.ev.At) }) {
		v.Phase, v.Hold = state.Ready, nil
	}
	for v := range t.visits(func(v *state.Visit) bool { return v.Phase == state.Asking && due(t.s.Fork(v.Fork).ExpiresAt, t.ev.At) }) {
		if f := t.fork(v.Fork); f.Status == state.Open {
			f.Status, f.ClosedAt = state.Expired, t.ev.At
			t.writeAt(v, runlog.Entry{Kind: runlog.ForkExpired, Fork: f.ID, ForkName: f.Name})
		}
		v.Fork, v.Hold = "", nil
		t.giveUp(v, profile.Expired, because(runlog.QuestionExpired, "", ""))
	}
	return nil
}

// steered takes a person's pause, resume or cancel.
func (t *step) steered() error {
	if t.s.Ending != nil && t.ev.Kind != runlog.Resumed {
		return domain.Refuse(domain.RunClosed, "The run %s has reached %s, and is handing its commits over.", t.s.Run, t.s.Ending.Terminal)
	}
	switch t.ev.Kind {
	case runlog.Paused:
		if t.s.Paused {
			return stale("The run %s is paused already.", t.s.Run)
		}
		t.s.Paused = true
	case runlog.Resumed:
		t.s.Paused = false
		t.s.Counts.ManualResumes++
		t.lookAgain()
		for v := range t.visits(func(v *state.Visit) bool { return v.Phase == state.Held }) {
			v.Phase, v.Hold = state.Ready, nil
		}
	default:
		t.end(profile.Cancelled, t.s.Visits[0].Stage, nil)
	}
	return nil
}

func (t *step) switchedOff() []string { return slices.Compact(slices.Sorted(slices.Values(t.ev.Off))) }

func (t *step) switchesChanged() error {
	was := t.s.Off
	if t.s.Off = t.switchedOff(); slices.Equal(was, t.s.Off) {
		return stale("The kill switches are unchanged.")
	}
	t.recallOperators(was)
	return nil
}
