package reducer

import (
	"cmp"
	"slices"
	"strconv"

	"chassis/domain/profile"
	"chassis/domain/runlog"
	"chassis/domain/state"
)

// judgeCheck turns the report of a command or an action into an outcome.
func (t *step) judgeCheck(v *state.Visit, w *state.Work, report *runlog.Report) {
	stage := t.stage(v)
	outcome, reasons := verdict(t, "outcome", func() (string, []runlog.Reason) {
		outcome, reasons := t.checkOutcome(stage, w, report)
		if reasons == nil {
			reasons = t.artifactProblems(stage, outcome, report)
		}
		return outcome, reasons
	})
	if reasons != nil {
		t.giveUp(v, profile.Error, reasons)
		return
	}
	if t.polled(v, outcome) {
		return
	}
	record := recordOf(w, report, outcome)
	t.noteFacts(stage, record)
	if stage.Use != nil && stage.Use.Moves == outcome {
		record.Commit, record.Changes = cmp.Or(report.Commit, w.Commit), report.Changes
	}
	if stage.Use != nil && stage.Use.Action == Combine && outcome == Combined {
		if report.Commit == "" && len(w.Heads) > 0 {
			t.giveUp(v, profile.Error, because(runlog.ChangesUnreadable, "", "the combination comes without its commit"))
			return
		}
		record.Commit, record.Changes = cmp.Or(report.Commit, w.Commit), report.Changes
	}
	t.check(v, record)
}

func (t *step) checkOutcome(stage *profile.Stage, w *state.Work, report *runlog.Report) (string, []runlog.Reason) {
	byExit, other := profile.Passed, profile.Failed
	if report.Exit != 0 {
		byExit, other = other, byExit
	}
	wrote := report.Result != "" || slices.ContainsFunc(report.Problems, func(r runlog.Reason) bool { return r.Cause == runlog.ResultUnreadable })
	if _, routed := stage.Edge(byExit); w.Kind == runlog.Command && !wrote && routed {
		return byExit, nil
	}
	_, outcome, reasons := t.parseResult(report, stage.Outcomes())
	if w.Kind == runlog.Command && outcome == other {
		return "", because(runlog.Contradiction, outcome, strconv.Itoa(report.Exit))
	}
	return outcome, reasons
}

// check concludes a gate, a command or an action, once its requirements have been applied.
func (t *step) check(v *state.Visit, record *state.Record) {
	stage := t.stage(v)
	if !t.require(v, record) {
		t.giveUp(v, profile.Error, record.Reasons)
		return
	}
	if stage.Kind == profile.KindRun && !stage.Flaky && (record.Outcome == profile.Failed || record.Exit != 0) {
		track := t.track(v.Track)
		track.Failed = with(track.Failed, t.checkKey(v, v.Work.Values), new(*record))
	}
	if stage.Use != nil && stage.Use.Action == Combine {
		t.combined(v, record)
	} else if stage.Use != nil && stage.Use.Moves == record.Outcome {
		t.moved(v, record)
	}
	t.conclude(v, record)
}

// require holds a record against its stage's requirements. One that is false
// fails it. It reports false, whatever the others say, when one cannot be evaluated.
func (t *step) require(v *state.Visit, record *state.Record) bool {
	stage := t.stage(v)
	if len(stage.Require) == 0 {
		return true
	}
	_, record.Reasons = verdict(t, "require", func() (bool, []runlog.Reason) {
		reasons := t.unmet(v, record)
		// Only so many reasons are kept, and these must be among them.
		slices.SortStableFunc(reasons, func(a, b runlog.Reason) int { return rank(a) - rank(b) })
		return reasons == nil, reasons
	})
	if len(record.Reasons) == 0 {
		return true
	}
	record.Outcome, record.Commit, record.Changes = profile.Failed, t.commit(v), ""
	_, routed := stage.Edge(profile.Failed)
	return routed && record.Reasons[0].Cause != runlog.NotEvaluable
}

func rank(r runlog.Reason) int {
	if r.Cause == runlog.NotEvaluable {
		return 0
	}
	return 1
}
