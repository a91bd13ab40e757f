package reducer

import (
	"slices"
	"strconv"
	"time"

	"chassis/domain"
	"chassis/domain/profile"
	"chassis/domain/runlog"
	"chassis/domain/state"
)

// The bounds on failures that are not the result's fault. Each is counted for one visit.
const (
	maxCrashes = 3
	maxLosses  = 5
)

// The back-off while a provider is unavailable and does not say for how long.
const (
	firstHold   = time.Minute
	longestHold = 120 * time.Minute
	// promptHolds is how often in a row a provider is believed when it names a time that has passed.
	promptHolds = 5
)

// Backoff is how long to wait after some failures of a provider in a row.
func Backoff(failures int) time.Duration {
	return min(firstHold<<min(max(failures-1, 0), 7), longestHold)
}

func (t *step) workStarted() error {
	v := t.s.VisitOf(t.ev.Work)
	if v == nil || v.Phase != state.Queued || t.ev.Launch == nil || t.s.Paused || t.s.Blocker(v.Work) != "" {
		return stale("Work %d is not ready to start.", t.ev.Work)
	}
	if t.ev.Launch.Handoff != "" && !v.Work.Kind.IsDispatch() {
		return domain.Refuse(domain.Invalid, "Work %d is no dispatch, so it cannot be handed off.", t.ev.Work)
	}
	t.about(v)
	v.Work, v.Phase = new(*v.Work), state.Running
	v.Work.Launch = t.ev.Launch
	t.readNotes(v)
	if t.ev.Launch.Handoff != "" {
		v.Phase = state.HandedOff
		t.wakeYielding()
	}
	if v.Work.Kind.IsDispatch() {
		t.s.Counts.Dispatches++
	}
	if name := t.ev.Launch.Sandbox; name != "" {
		t.s.Sandboxes = slices.Sorted(slices.Values(union(t.s.Sandboxes, name)))
	}
	return nil
}

// workEnded takes the report of started work, or of queued work that could not start.
func (t *step) workEnded() error {
	v, report := t.s.VisitOf(t.ev.Work), t.ev.Report
	if v == nil || report == nil {
		return domain.Refuse(domain.Stale, "Nothing waits for the result of work %d.", t.ev.Work).
			Then("It was submitted already, or the run has moved on.")
	}
	if deferred := t.ev.Kind == runlog.WorkDeferred; deferred != (v.Phase == state.Queued) || deferred && report.Failure == nil {
		return stale("Work %d is %s.", t.ev.Work, v.Phase)
	}
	if err := t.admitSubmitter(v); err != nil {
		return err
	}
	t.about(v)
	w := v.Work
	if detail := noResult(w, report); detail != "" {
		report = new(*report)
		report.Failure, t.ev.Report = &domain.Failure{Kind: domain.Crashed, Detail: detail}, report
	}
	t.account(v, report.Usage)
	t.wakeYielding()
	if report.Conversation != "" {
		v.CurrentEffort().Conversation = report.Conversation
	}
	if report.Failure != nil {
		t.failed(v, w, report)
		return nil
	}
	// A watch that succeeds between two failures of the stage's own work must not end their back-off.
	if w.Kind != runlog.Elevation && w.Kind != runlog.Watch {
		v.Holds, v.NodeHolds = 0, 0
	}
	switch w.Kind {
	case runlog.Command, runlog.Action:
		t.judgeCheck(v, w, report)
	case runlog.Dispatch:
		t.judgeDispatch(v, w, report)
	case runlog.Elevation:
		t.judgeOperator(v, w, report)
	case runlog.Watch:
		t.judgeWatch(v, report)
	case runlog.Handover:
		t.handedOver(v)
	}
	// The work stays on the visit while it is judged, because expressions may read its attempt.
	if v.Work == w {
		v.Work = nil
	}
	return nil
}

// account counts the attempt and the spending of work that had started.
func (t *step) account(v *state.Visit, usage domain.Usage) {
	w := v.Work
	if w.Launch == nil {
		return
	}
	track := t.track(v.Track)
	track.Attempts = with(track.Attempts, attemptKey(v, w), w.Attempt)
	if w.Kind.IsDispatch() {
		charge(&t.s.Spent, usage)
		if v.Track != state.Root {
			charge(&track.Item.Spent, usage)
		}
	}
}

// failed follows work that has no result. Only a fault of the work's own spends anything.
func (t *step) failed(v *state.Visit, w *state.Work, report *runlog.Report) {
	failure := report.Failure
	t.returnNotes(w)
	v.Work, v.Phase = nil, state.Ready
	reasons := because(runlog.WorkFailed, runlog.Words(failure.Kind), failure.Detail)
	switch {
	case failure.Kind == domain.Interrupted:
	case failure.Kind == domain.NodeFailed:
		t.nodeFailed(v, w, *failure, reasons)
	case failure.Kind.OfProvider() && w.Kind.IsDispatch():
		t.providerFailed(v, *failure, reasons)
	case (failure.Kind == domain.Quota || failure.Kind == domain.Outage) && (w.Kind == runlog.Action || w.Kind == runlog.Watch):
		t.awaitRemote(v, domain.Failure{Kind: failure.Kind, Detail: failure.Detail, RetryAt: t.retryAt(v, *failure)})
	case failure.Kind == domain.OverBudget && w.Kind.IsDispatch():
		t.overBudget(v, w, report)
	default:
		effort := effortOf(v, w)
		effort.Crashes++
		if w.Kind.IsDispatch() {
			effort.Conversation = ""
			tell(effort, state.Feedback{Kind: state.Refusal, Attempt: w.Attempt, Reasons: reasons})
		}
		if effort.Crashes >= maxCrashes {
			t.cannotWork(v, w, reasons)
		}
	}
}

// longestNodeHold ends the doubling pauses after a node has failed a piece of work.
const longestNodeHold = time.Minute

// nodeFailed holds a visit, and then lets any node try. Work that had started counts
// as lost with its node, so work that fills every disk itself does not go on for ever.
func (t *step) nodeFailed(v *state.Visit, w *state.Work, failure domain.Failure, reasons []runlog.Reason) {
	if effort := effortOf(v, w); w.Launch != nil {
		effort.Conversation = ""
		if effort.Losses++; effort.Losses >= maxLosses {
			t.cannotWork(v, w, slices.Concat(because(runlog.NodesLost, strconv.Itoa(effort.Losses), ""), reasons))
			return
		}
	}
	failure.RetryAt = t.ev.At.Add(min(time.Second<<min(v.NodeHolds, 6), longestNodeHold))
	v.NodeHolds++
	t.awaitRemote(v, failure)
}

// effortOf keeps the failures of the watched action from spending the stage's attempts.
func effortOf(v *state.Visit, w *state.Work) *state.Effort {
	if w.Kind == runlog.Watch {
		return &v.Watch
	}
	return v.CurrentEffort()
}

// cannotWork ends the attempts at a piece of work.
func (t *step) cannotWork(v *state.Visit, w *state.Work, reasons []runlog.Reason) {
	switch w.Kind {
	case runlog.Elevation:
		t.escalate(v, reasons)
	case runlog.Handover:
		t.notHandedOver(v, reasons)
	case runlog.Watch:
		t.end(profile.Elevated, v.Stage, reasons)
	default:
		t.giveUp(v, profile.Error, reasons)
	}
}

func (t *step) providerFailed(v *state.Visit, failure domain.Failure, reasons []runlog.Reason) {
	failure.RetryAt = t.retryAt(v, failure)
	v.Hold = &failure
	if v.Fork != "" {
		t.await(v)
		return
	}
	t.control(v, profile.ProviderUnavailable, reasons)
}

// await holds a visit until its provider may be tried again.
func (t *step) await(v *state.Visit) {
	if !v.Hold.RetryAt.After(t.ev.At) {
		v.Phase, v.Hold = state.Ready, nil
		return
	}
	v.Phase = state.Held
	t.writeAt(v, runlog.Entry{Kind: runlog.ProviderAwaited, Until: v.Hold.RetryAt})
}

// takenOver gives up the work that a lost owner had started.
func (t *step) takenOver() {
	t.s.Counts.Takeovers++
	t.lookAgain()
	for v := range t.visits(func(v *state.Visit) bool { return v.Phase == state.Running }) {
		w := v.Work
		t.abandonWork(v)
		v.Phase = state.Ready
		effort := effortOf(v, w)
		effort.Losses++
		effort.Conversation = ""
		if effort.Losses >= maxLosses {
			t.cannotWork(v, w, because(runlog.NodesLost, strconv.Itoa(effort.Losses), ""))
		}
	}
}

// abandonWork drops a visit's work. The runner stops it, and its report will be refused.
func (t *step) abandonWork(v *state.Visit) {
	if w := v.Work; w != nil && w.Launch != nil {
		t.account(v, domain.Usage{})
		t.returnNotes(w)
		t.writeAt(v, runlog.Entry{Kind: runlog.WorkAbandoned, Work: w.ID, WorkKind: w.Kind})
	}
	v.Work = nil
	t.wakeYielding()
}

const maxFeedback = 12

// tell adds to what the next dispatch is told. When there is too much, the oldest refusal goes.
func tell(effort *state.Effort, f state.Feedback) {
	all := plus(effort.Feedback, f)
	if len(all) > maxFeedback {
		i := max(slices.IndexFunc(all, func(f state.Feedback) bool { return f.Kind == state.Refusal }), 0)
		all = slices.Delete(all, i, i+1)
	}
	effort.Feedback = all
}
