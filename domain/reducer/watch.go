package reducer

import (
	"strconv"

	"chassis/domain/profile"
	"chassis/domain/runlog"
	"chassis/domain/state"
)

// watching reports whether the watched action must run again before this visit goes on.
func (t *step) watching(v *state.Visit) bool {
	if t.p.Watch == nil || v.Watched || v.Stage == t.p.Watch.Stage {
		return false
	}
	record := t.s.Track(state.Root).Records[t.p.Watch.Stage]
	return record != nil && record.Status == runlog.Verified
}

func (t *step) queueWatch(v *state.Visit) {
	watched := &state.Visit{Stage: t.p.Watch.Stage}
	values, reasons := t.keptValues(watched)
	if reasons != nil {
		t.end(profile.Elevated, v.Stage, reasons)
		return
	}
	t.queue(v, &state.Work{Kind: runlog.Watch, Values: values, Commit: t.commit(watched)})
}

// judgeWatch lets the visit go on, unless the watched result has changed. Then
// everything under way is given up, and every open question is void.
func (t *step) judgeWatch(v *state.Visit, report *runlog.Report) {
	watch, w := t.p.Watch, v.Work
	v.Work, v.Phase, v.Watched, v.Watch = nil, state.Ready, true, state.Effort{}
	old := t.s.Track(state.Root).Records[watch.Stage]
	if report.Result == old.Result {
		return
	}
	outcome, reasons := verdict(t, "outcome", func() (string, []runlog.Reason) {
		_, outcome, reasons := t.parseResult(report, t.p.Stage(watch.Stage).Outcomes())
		return outcome, reasons
	})
	watched, record := &state.Visit{Stage: watch.Stage, Before: t.s.Commit()}, recordOf(w, report, outcome)
	t.noteFacts(t.p.Stage(watch.Stage), record)
	if reasons == nil && t.authorityKnown() {
		// The authority comes from what the run first read, and never from a change.
		reasons = t.fixAuthority()
	}
	if reasons == nil && !t.require(watched, record) {
		reasons = record.Reasons
	}
	if t.s.Counts.WatchChanges++; t.s.Counts.WatchChanges > watch.Max {
		reasons = because(runlog.WatchLimit, watch.Stage, strconv.Itoa(watch.Max))
	}
	if reasons != nil {
		t.end(profile.Elevated, v.Stage, reasons)
		return
	}
	changed := because(runlog.FactsChanged, "", "")
	t.abandonAll(changed)
	t.write(runlog.Entry{
		Kind: runlog.WatchChanged, Stage: watch.Stage, Work: w.ID, To: watch.To, DecidedBy: runlog.Rule,
		Outcome: record.Outcome, Status: record.Status, Commit: record.Commit, Reasons: record.Reasons,
	})
	t.store(watched, record)
	if t.p.IsTerminal(watch.To) {
		t.end(watch.To, watch.Stage, changed)
		return
	}
	t.enter(state.Root, watch.To)
}
