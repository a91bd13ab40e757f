package reducer

import (
	"slices"

	"chassis/domain/profile"
	"chassis/domain/runlog"
	"chassis/domain/state"
)

// operatorRetries applies where no fork stage says otherwise.
const operatorRetries = 2

// operatorsChoices lists the choices that are not a person's alone.
func operatorsChoices(q state.Question) []string {
	var names []string
	for _, c := range q.Choices {
		if !c.PersonsAlone() {
			names = append(names, c.Name)
		}
	}
	return names
}

// queueOperator dispatches the operator for a visit's open fork. Without a provider for it, a person is asked.
func (t *step) queueOperator(v *state.Visit) {
	w := &state.Work{
		Kind: runlog.Elevation, Role: operatorRole, Tools: []profile.Tool{profile.ToolRead},
		Outcomes: append(operatorsChoices(t.s.Fork(v.Fork).Question), profile.Escalate),
	}
	if t.authorityKnown() {
		if reasons := t.fixAuthority(); reasons != nil {
			t.escalate(v, reasons)
			return
		}
	}
	if !t.assign(w, &profile.Agent{}, "") {
		t.escalate(v, because(runlog.NoProvider, operatorRole, ""))
		return
	}
	t.divertAudit(v, w, &profile.Agent{})
	if t.allot(v, w) {
		t.queue(v, w)
	}
}

func (t *step) judgeOperator(v *state.Visit, w *state.Work, report *runlog.Report) {
	c, reasons := verdict(t, "result", func() (claim, []runlog.Reason) {
		result, outcome, reasons := t.parseResult(report, w.Outcomes)
		if reasons == nil && !hasText(result, "reason") {
			reasons = because(runlog.ReasonMissing, "", "")
		}
		return claim{Outcome: outcome, Fingerprint: t.fingerprint(report, result)}, append(reasons, t.outOfBounds(w, report)...)
	})
	v.Work = nil
	if reasons != nil {
		t.refuseOperator(v, w, c, reasons)
		return
	}
	t.fork(v.Fork).Advice = report.Result
	if c.Outcome == profile.Escalate {
		t.escalate(v, because(runlog.OperatorDeclined, "", ""))
		return
	}
	t.settle(v.Fork, c.Outcome, runlog.Operator)
}

func (t *step) refuseOperator(v *state.Visit, w *state.Work, c claim, reasons []runlog.Reason) {
	t.writeAt(v, runlog.Entry{Kind: runlog.ResultRefused, Work: w.ID, Attempt: w.Attempt, Reasons: reasons})
	tell(&v.Operator, state.Feedback{Kind: state.Refusal, Attempt: w.Attempt, Reasons: reasons})
	v.Operator.Last, v.Phase = c.Fingerprint, state.Ready
	if spent, why := spendRetry(&v.Operator); spent != "" {
		t.escalate(v, []runlog.Reason{runlog.Because(runlog.OperatorDeclined, "", ""), why})
	}
}

// recallOperators gives to a person the elevations that a kill switch has just taken from the operator.
func (t *step) recallOperators(wasOff []string) {
	for v := range t.visits(func(v *state.Visit) bool { return v.Fork != "" && v.Phase != state.Asking }) {
		for _, name := range []string{state.SwitchOperator, state.SwitchFork + t.s.Fork(v.Fork).Name} {
			if t.s.IsOff(name) && !slices.Contains(wasOff, name) {
				t.escalate(v, because(runlog.SwitchedOff, name, ""))
				break
			}
		}
	}
}
