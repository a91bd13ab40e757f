package reducer

import (
	"slices"
	"strconv"

	"chassis/domain"
	"chassis/domain/profile"
	"chassis/domain/runlog"
	"chassis/domain/state"
)

// claim is what a worker's result says, as far as it is well formed.
type claim struct {
	Outcome     string        `json:"outcome,omitempty"`
	Fingerprint domain.Digest `json:"fingerprint"`
	// Asks holds the paths of needs_scope, or the options of needs_decision.
	Asks []string `json:"asks,omitempty"`
	// Submodules holds those of the paths at which the work changed a submodule.
	Submodules []string `json:"submodules,omitempty"`
}

// judgeDispatch accepts a worker's result only if the evidence agrees with it.
func (t *step) judgeDispatch(v *state.Visit, w *state.Work, report *runlog.Report) {
	c, invalid := verdict(t, "result", func() (claim, []runlog.Reason) { return t.readClaim(v, w, report) })
	v.Effort.Last = c.Fingerprint
	if invalid == nil && c.Outcome == profile.NeedsScope {
		t.requestScope(v, w, report, c)
		return
	}
	if invalid == nil && c.Outcome == profile.NeedsDecision {
		t.requestDecision(v, w, report, c.Asks)
		return
	}
	record := recordOf(w, report, c.Outcome)
	if report.Commit != "" {
		record.Commit, record.Changes = report.Commit, report.Changes
	}
	// The worker hears everything that is wrong at once, so that one retry can put it right.
	_, refused := verdict(t, "evidence", func() (bool, []runlog.Reason) {
		reasons := t.outOfBounds(w, report)
		if invalid == nil {
			reasons = append(reasons, t.unmet(v, record)...)
		}
		return reasons == nil, reasons
	})
	switch {
	case invalid != nil:
		t.refuse(v, w, profile.ResultInvalid, slices.Concat(invalid, refused))
	case refused != nil:
		t.refuse(v, w, profile.EvidenceRefused, refused)
	case slices.Contains(v.Effort.Refused, c.Fingerprint):
		t.refuse(v, w, profile.EvidenceRefused, because(runlog.Unchanged, "", ""))
	default:
		if !t.stage(v).AtBaseline {
			t.track(v.Track).Head = record.Commit
		}
		t.conclude(v, record)
	}
}

func (t *step) readClaim(v *state.Visit, w *state.Work, report *runlog.Report) (claim, []runlog.Reason) {
	stage := t.stage(v)
	result, outcome, reasons := t.parseResult(report, plus(w.Outcomes, profile.NeedsScope, profile.NeedsDecision))
	c := claim{Outcome: outcome, Fingerprint: t.fingerprint(report, result)}
	switch {
	case reasons != nil:
	case outcome == profile.NeedsScope:
		c.Asks, reasons = readScopeRequest(result)
		for _, change := range t.changes(report.Changes) {
			if (change.Mode == domain.ModeSubmodule || change.OldMode == domain.ModeSubmodule) && slices.Contains(c.Asks, change.Path) {
				c.Submodules = append(c.Submodules, change.Path)
			}
		}
	case outcome == profile.NeedsDecision:
		c.Asks, reasons = readDecisionRequest(result)
	default:
		if stage.Agent.Returns != nil {
			for _, problem := range stage.Agent.Returns.Check(result) {
				reasons = append(reasons, runlog.Because(runlog.SchemaBroken, "", problem))
			}
		}
		if stage.Agent.Certifies != "" && result["commit"] != string(w.Commit) {
			reasons = append(reasons, runlog.Because(runlog.OtherCommit, string(w.Commit), ""))
		}
		reasons = append(reasons, t.artifactProblems(stage, outcome, report)...)
	}
	return c, reasons
}

// outOfBounds holds what git says was changed against what the work was allowed.
func (t *step) outOfBounds(w *state.Work, report *runlog.Report) []runlog.Reason {
	var reasons []runlog.Reason
	for _, problem := range report.Problems {
		// The other two are found where the result and the artifacts are read.
		if problem.Cause != runlog.ResultUnreadable && problem.Cause != runlog.ArtifactUnreadable {
			reasons = append(reasons, problem)
		}
	}
	changes := t.changes(report.Changes)
	if report.Commit != "" && report.Commit != w.Commit && len(changes) == 0 {
		return append(reasons, runlog.Because(runlog.ChangesUnreadable, "", "the commit comes without its changed paths"))
	}
	if !writes(w) {
		for _, change := range changes {
			reasons = append(reasons, runlog.Because(runlog.ReadOnly, change.Path, ""))
		}
		return reasons
	}
	for _, violation := range w.Bounds.Check(changes) {
		reasons = append(reasons, runlog.Because(runlog.OutOfBounds, violation.Path, string(violation.Rule)))
	}
	return reasons
}

// refuse turns a result down. Its commit stays as evidence, and moves nothing.
func (t *step) refuse(v *state.Visit, w *state.Work, fork profile.ControlFork, reasons []runlog.Reason) {
	t.writeAt(v, runlog.Entry{Kind: runlog.ResultRefused, Work: w.ID, Attempt: w.Attempt, Reasons: reasons})
	tell(&v.Effort, state.Feedback{Kind: state.Refusal, Attempt: w.Attempt, Reasons: reasons})
	t.retry(v, fork, reasons)
}

// retry spends one of the visit's retries, if a retry can still help.
func (t *step) retry(v *state.Visit, fork profile.ControlFork, reasons []runlog.Reason) {
	if spent, why := spendRetry(&v.Effort); spent != "" {
		t.control(v, spent, union(reasons, why))
		return
	}
	t.control(v, fork, reasons)
}

// spendRetry charges an effort for its latest result. When there can be no
// retry, it returns the control fork that says so, and the reason.
func spendRetry(effort *state.Effort) (profile.ControlFork, runlog.Reason) {
	switch {
	case slices.Contains(effort.Refused, effort.Last):
		effort.Refusals = max(effort.Refusals, effort.Retries)
		return profile.RetryUnchanged, runlog.Because(runlog.Unchanged, "", "")
	case effort.Refusals >= effort.Retries:
		return profile.RetriesExhausted, runlog.Because(runlog.RetriesUsed, strconv.Itoa(effort.Retries), "")
	}
	effort.Refusals++
	if effort.Last != "" {
		effort.Refused = plus(effort.Refused, effort.Last)
	}
	return "", runlog.Reason{}
}
