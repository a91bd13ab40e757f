package reducer_test

import (
	"testing"
	"time"

	"chassis/domain"
	"chassis/domain/runlog"
	"chassis/domain/state"
)

func forking(when, choose, otherwise string) string {
	return `
authority: {write: [src/**], spend: 5}
stages:
  - id: ask
    fork:
      question: Keep it?
      options: {keep: {}, drop: {}, ship: {irreversible: true}, wide: {widens: {write: [docs/**], spend: 2, deliver: main}}}
      rules: [{when: 'false', choose: drop}, {when: '` + when + `', choose: ` + choose + `}]
      otherwise: ` + otherwise + `
      expires: 2h
    next: {keep: ok, drop: bad, ship: ok, wide: ok, expired: invalidated}`
}

func TestAForkHasThreeTiers(t *testing.T) {
	w := start(t, forking("true", "keep", "human"))
	w.wantEnd("ok")
	w.want("decisions", w.summary().Decisions, state.Decisions{Total: 1, Auto: 1})

	w = start(t, forking("false", "keep", "operator"))
	w.want("the operator's outcomes", w.work("ask").Outcomes, []string{"keep", "drop", "escalate"})
	w.finish("ask", chooses("drop"))
	w.wantEnd("bad")
	w.want("decisions", w.summary().Decisions, state.Decisions{Total: 1, Elevated: 1})

	w = start(t, forking("false", "keep", "human"))
	w.answer("ship")
	w.wantEnd("ok")
	w.want("decisions", w.summary().Decisions, state.Decisions{Total: 1, Human: 1})
}

func TestIrreversibleAndWideningOptionsAreAPersonsAlone(t *testing.T) {
	for _, option := range []string{"ship", "wide"} {
		start(t, forking("true", option, "operator")).wantAsked("ask", runlog.Human)

		w := start(t, forking("false", "keep", "operator"))
		w.finish("ask", chooses(option))
		w.wantCause(runlog.ResultRefused, runlog.OutcomeUndeclared)
	}
	w := start(t, forking("true", "wide", "operator"))
	w.answer("wide")
	a := w.s.Authority
	w.want("authority", []any{a.Write, a.Spend.USD, a.Deliver}, []any{[]string{"src/**", "docs/**"}, domain.Dollars(7), "main"})
}

func TestWhatTheOperatorCannotSettleGoesToAPerson(t *testing.T) {
	for name, replies := range map[string][]reply{
		"it escalates":       {chooses("escalate")},
		"it gives no reason": {says("keep"), says("keep")},
		"it writes":          {chooses("keep").writing("src/a"), chooses("keep").writing("src/a"), chooses("keep").writing("src/a")},
		"it crashes":         {fails(domain.Crashed), fails(domain.Crashed), fails(domain.Crashed)},
		"it reaches the cap": {says("keep").costing(5)},
	} {
		t.Run(name, func(t *testing.T) {
			w := start(t, forking("false", "keep", "operator"))
			for _, r := range replies {
				w.finish("ask", r)
			}
			w.wantAsked("ask", runlog.Human)
		})
	}
	startWith(t, forking("false", "keep", "operator"), "").wantAsked("ask", runlog.Human)
}

func TestAPersonMayOvertakeTheOperator(t *testing.T) {
	w := start(t, forking("false", "keep", "operator"))
	late := w.finished(w.launch("ask"), chooses("keep"))
	w.answer("drop")
	w.wantRefusal(late, domain.RunClosed)
	w.wantEnd("bad")
	w.want("cost", w.summary().Cost.String(), "unknown")
}

func TestAQuestionExpiresOnlyIfTheProfileSaysSo(t *testing.T) {
	w := start(t, forking("false", "keep", "human"))
	w.want("wait", w.sleep(), 2*time.Hour)
	w.wantEnd("invalidated")
	w.want("wake", start(t, askingTwice).s.Effects().WakeAt.IsZero(), true)
}

func TestAWorkersDecisionIsAnElevationThatSpendsNoRetry(t *testing.T) {
	w := start(t, working)
	for range 3 {
		w.finish("work", asksWhich().writing("src/a"))
		w.wantAsked("needs_decision", runlog.Operator)
		w.finish("work", chooses("y"))
	}
	w.want("feedback", w.told("work"), "answer answer answer")
	w.want("retries spent", w.s.Visits[0].Effort.Refusals, 0)
	w.wantFiles()
	w.finish("work", asksWhich())
	w.wantCause(runlog.ResultRefused, runlog.DecisionLimit)
}

const watching = `
watch: {stage: read, to: work, max: 1}
stages:
  - {id: read, use: capacity, at: baseline, require: ['!has(result.withdrawn)'], next: {passed: work, failed: bad}}
  - {id: work, agent: {prompt: Work.}, for_each: {in: [a, b], parallel: 2}, next: {all: ok, some: bad, none: bad}}`

func TestInvariant8AChangedWatchVoidsQuestionsAndWork(t *testing.T) {
	w := start(t, watching)
	w.finish("read", says("passed"))
	w.finish("work", says("passed"))
	w.finish("work[a]", says("passed"))
	w.finish("work[a]", asksWhich())
	f := w.question()
	w.finish("work[b]", returns(`{"outcome":"passed","withdrawn":true}`))
	w.wantRefusal(answerTo(f, "x"), domain.QuestionVoid)
	w.wantAt("work")
	w.want("the outcome, after its requirement", w.s.Track(state.Root).Records["read"].Outcome, "failed")
	w.finish("work", says("passed"))
	w.wantEnd("elevated")
	w.wantCause(runlog.RunClosed, runlog.WatchLimit)
}

func TestAWatchIsCheckedOnceMoreBeforeASuccess(t *testing.T) {
	const yaml = `
watch: {stage: read, to: invalidated}
stages:
  - {id: read, use: capacity, next: {passed: work, failed: bad}}
  - {id: work, agent: {prompt: Work.}, next: {done: ok}}`
	for last, terminal := range map[string]string{"passed": "ok", "failed": "invalidated"} {
		w := start(t, yaml)
		w.finish("read", says("passed"))
		// Neither the watch's crashes nor the worker's count against the other.
		for _, r := range []reply{says("passed"), says("done"), says(last)} {
			w.finish("work", fails(domain.Crashed))
			w.finish("work", fails(domain.Crashed))
			w.finish("work", r)
		}
		w.wantEnd(terminal)
	}
}
