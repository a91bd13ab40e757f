package reducer

import (
	"errors"
	"time"

	"chassis/domain"
	"chassis/domain/delivery"
	"chassis/domain/document"
	"chassis/domain/profile"
	"chassis/domain/runlog"
	"chassis/domain/state"
)

// retryAt is when to try again after one more failure in a row.
func (t *step) retryAt(v *state.Visit, failure domain.Failure) time.Time {
	v.Holds++
	if failure.RetryAt.IsZero() || v.Holds > promptHolds && !failure.RetryAt.After(t.ev.At) {
		return t.ev.At.Add(Backoff(v.Holds))
	}
	return failure.RetryAt.UTC()
}

// awaitRemote holds an action until its service is worth asking again. It spends no attempt.
func (t *step) awaitRemote(v *state.Visit, why domain.Failure) {
	v.Work, v.Phase, v.Watched = nil, state.Ready, false
	if why.RetryAt.After(t.ev.At) {
		why.Remote = true
		v.Phase, v.Hold = state.Held, &why
		t.writeAt(v, runlog.Entry{Kind: runlog.RemoteAwaited, Until: why.RetryAt})
	}
}

// polled holds a visit whose action has the outcome that it polls through, and reports whether it did.
func (t *step) polled(v *state.Visit, outcome string) bool {
	stage := t.stage(v)
	if stage.Use == nil || stage.Use.Poll == nil || stage.Use.Poll.While != outcome {
		return false
	}
	v.PollWait = min(max(v.PollWait+v.PollWait/2, stage.Use.Poll.Every), stage.Use.Poll.UpTo)
	// A wait of weeks outlives many restarts, and they are no fault of this action's.
	v.Effort.Crashes, v.Effort.Losses = 0, 0
	t.awaitRemote(v, domain.Failure{Kind: domain.Pending, Detail: stage.Title, RetryAt: t.ev.At.Add(v.PollWait)})
	return true
}

// queueWrite logs the intent of a write to the outside, if the run's authority and evidence permit it.
func (t *step) queueWrite(v *state.Visit, values domain.Digest) {
	use := t.stage(v).Use
	_, reasons := verdict(t, "permit", func() (bool, []runlog.Reason) {
		own, _ := t.values(v) // they were evaluated a moment ago
		if err := delivery.Permit(t.p, t.s, use.Action, own.With); err != nil {
			return false, because(runlog.WriteRefused, use.Action, err.Error())
		}
		return true, nil
	})
	if reasons != nil {
		t.giveUp(v, profile.Error, reasons)
		return
	}
	t.queue(v, &state.Work{Kind: runlog.Action, Values: values, Role: use.Adapter})
	t.writeAt(v, runlog.Entry{Kind: runlog.WriteIntended, Work: v.Work.ID, Role: use.Adapter, To: use.Action, Commit: v.Work.Commit})
	// Each further attempt is preceded by its own look at the watched action.
	v.Watched = false
}

// lookAgain sends the writes that have not started back to the watched action, after a gap of unknown length.
func (t *step) lookAgain() {
	for _, v := range t.s.Visits {
		waits := v.Phase == state.Ready || v.Phase == state.Queued
		if waits && t.p.Watch != nil && v.Stage != "" && v.Fork == "" && t.stage(v).Use != nil && t.stage(v).Use.Adapter != "" {
			v.Work, v.Phase, v.Watched = nil, state.Ready, false
		}
	}
}

const maxFact = 800

// noteFacts keeps in a record those members of an action's result that the state must know.
func (t *step) noteFacts(stage *profile.Stage, record *state.Record) {
	if stage.Use == nil || len(stage.Use.Facts) == 0 {
		return
	}
	record.Facts, _ = verdict(t, "facts", func() (facts map[string]string, _ []runlog.Reason) {
		for _, name := range stage.Use.Facts {
			if text := t.document(record.Result).Field(name); text != "" {
				facts = with(facts, name, domain.Clip(text, maxFact))
			}
		}
		return facts, nil
	})
}

// moved takes a track to the commit that an action made of its head, and to that commit's new base.
func (t *step) moved(v *state.Visit, record *state.Record) {
	track := t.track(v.Track)
	track.Head = record.Commit
	if onto := record.Facts["onto"]; onto != "" {
		track.Base = domain.Commit(onto)
	}
}

// asked is a fork's question and its expiry, where expressions give them.
type asked struct {
	Text    string        `json:"text,omitempty"`
	Expires time.Duration `json:"expires,omitempty"`
}

const maxQuestion = 2000

func (t *step) wording(v *state.Visit, fork *profile.Fork) (asked, []runlog.Reason) {
	a := asked{Text: fork.Question, Expires: fork.Expires}
	if fork.Asks == nil && fork.ExpiresAfter == nil {
		return a, nil
	}
	return verdict(t, "question", func() (asked, []runlog.Reason) {
		question, questionErr := t.eval(v, fork.Asks)
		expires, expiresErr := t.eval(v, fork.ExpiresAfter)
		var r document.Reader
		if text, _ := question.(string); fork.Asks != nil {
			a.Text = domain.Clip(domain.OneLine(text), maxQuestion)
		}
		if text, _ := expires.(string); fork.ExpiresAfter != nil {
			a.Expires = r.Duration(&document.Node{Kind: document.Scalar, Text: text, Value: text}, "expires", 0)
		}
		if a.Text == "" && questionErr == nil {
			questionErr = errors.New("its question must give text")
		}
		if err := errors.Join(questionErr, expiresErr, r.Err()); err != nil {
			return asked{}, notEvaluable("The fork", err)
		}
		return a, nil
	})
}
