package reducer

import (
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
	record := recordOf(w, report, outcome)
	if stage.Use != nil && stage.Use.Action == Combine && outcome == Combined {
		record.Commit, record.Changes = report.Commit, report.Changes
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

// check holds the record of a gate, a command or an action against the stage's
// requirements. One that is false fails it. One that cannot be evaluated is an
// error, whatever the others say.
func (t *step) check(v *state.Visit, record *state.Record) {
	stage := t.stage(v)
	if len(stage.Require) > 0 {
		_, record.Reasons = verdict(t, "require", func() (bool, []runlog.Reason) {
			reasons := t.unmet(v, record)
			// Only so many reasons are kept, and these must be among them.
			slices.SortStableFunc(reasons, func(a, b runlog.Reason) int { return rank(a) - rank(b) })
			return reasons == nil, reasons
		})
	}
	if len(record.Reasons) > 0 {
		if _, routed := stage.Edge(profile.Failed); !routed || record.Reasons[0].Cause == runlog.NotEvaluable {
			t.giveUp(v, profile.Error, record.Reasons)
			return
		}
		record.Outcome, record.Commit, record.Changes = profile.Failed, t.commit(v), ""
	}
	if stage.Kind == profile.KindRun && !stage.Flaky && (record.Outcome == profile.Failed || record.Exit != 0) {
		track := t.track(v.Track)
		track.Failed = with(track.Failed, t.checkKey(v, v.Work.Values), new(*record))
	}
	if stage.Use != nil && stage.Use.Action == Combine {
		t.combined(v, record)
	}
	t.conclude(v, record)
}

func rank(r runlog.Reason) int {
	if r.Cause == runlog.NotEvaluable {
		return 0
	}
	return 1
}
