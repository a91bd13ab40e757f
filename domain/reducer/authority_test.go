package reducer_test

import (
	"testing"

	"chassis/domain"
	"chassis/domain/runlog"
	"chassis/domain/state"
)

func TestApprovedScopeAddsExactlyThosePaths(t *testing.T) {
	w := start(t, working)
	w.finish("work", says("done").writing("docs/x=1"))
	w.finish("work", asksFor("docs/**").writing("src/a"))
	w.answer(state.Approve)
	w.want("authority", w.s.Authority.Write, []string{"src/**", "docs/**"})
	w.want("retries spent", w.s.Visits[0].Effort.Refusals, 1)
	w.finish("work", says("done").writing("docs/x=1"))
	w.wantEnd("ok")
	w.wantFiles("docs/x")
}

func TestDeniedScopeIsNotAskedAgain(t *testing.T) {
	for _, again := range []string{"docs/**", "docs/x", "**"} {
		w := start(t, working)
		w.finish("work", asksFor("docs/**"))
		w.answer(state.Deny)
		w.want("feedback", w.told("work"), "answer")
		w.want("retries spent", w.s.Visits[0].Effort.Refusals, 0)
		w.finish("work", asksFor(again))
		w.wantCause(runlog.ResultRefused, runlog.ScopeDenied)
		w.want("retries spent", w.s.Visits[0].Effort.Refusals, 1)
		w.want("questions", len(w.s.Forks), 1)
	}
}

func TestScopeQuestionsAreLimited(t *testing.T) {
	w := start(t, working)
	w.finish("work", asksFor("src/a"))
	w.wantCause(runlog.ResultRefused, runlog.ScopeAlreadyHeld)
	for _, path := range []string{"a", "b", "c"} {
		w.finish("work", asksFor(path))
		w.answer(state.Approve)
	}
	w.finish("work", asksFor("d"))
	w.wantCause(runlog.ResultRefused, runlog.ScopeLimit)
}

func TestAProtectedPathOpensOnlyWhenNamed(t *testing.T) {
	w := start(t, working)
	w.finish("work", asksFor("**"))
	w.answer(state.Approve)
	w.finish("work", says("done").writing(".ci/run"))
	w.wantCause(runlog.ResultRefused, runlog.OutOfBounds)
	w.finish("work", asksFor(".ci/run"))
	w.answer(state.Approve)
	w.finish("work", says("done").writing(".ci/run"))
	w.wantEnd("ok")
}

func TestASubmoduleUnderAWidePatternCanBeAskedFor(t *testing.T) {
	const change = "src/lib=submodule"
	for _, replies := range [][]reply{{says("done").writing(change), asksFor("src/lib")}, {asksFor("src/lib").writing(change)}} {
		w := start(t, working)
		for _, r := range replies {
			w.finish("work", r)
		}
		w.answer(state.Approve)
		w.finish("work", asksFor("src/lib").writing(change))
		w.wantCause(runlog.ResultRefused, runlog.ScopeAlreadyHeld)
		w.finish("work", says("done").writing(change))
		w.wantEnd("ok")
	}
}

func TestAgentWriteOnlyNarrows(t *testing.T) {
	w := start(t, `
authority: {write: [src/**]}
stages: [{id: work, agent: {prompt: Work., tools: [write], write: [src/a, docs/x]}, next: {done: ok}}]`)
	for _, path := range []string{"docs/x", "src/b"} {
		w.finish("work", says("done").writing(path))
		w.wantAt("work")
	}
	w.finish("work", asksFor("src/b"))
	w.answer(state.Approve)
	w.finish("work", says("done").writing("src/a", "src/b"))
	w.wantEnd("ok")
}

const threeAtOnce = `
authority: {write: [src/**]}
stages:
  - {id: work, agent: {prompt: Work., tools: [write]}, for_each: {in: [a, b, c], parallel: 3}, next: {all: ok, some: bad, none: bad}}`

func TestItemsThatAskTheSameShareOneQuestion(t *testing.T) {
	w := start(t, threeAtOnce)
	w.launch("work[c]")
	w.finish("work[a]", asksFor("docs/**"))
	w.finish("work[b]", asksFor("docs/**"))
	w.answer(state.Approve)
	w.finish("work[c]", asksFor("docs/**"))
	w.wantAt("work[a] work[b] work[c]")
	w.want("questions", len(w.s.Forks), 1)
	w.want("retries spent", w.s.Visits[3].Effort.Refusals, 0)
}

func TestAnAnswerVoidsTheScopeQuestionsThatItOvertakes(t *testing.T) {
	for _, choice := range []string{state.Approve, state.Deny} {
		w := start(t, threeAtOnce)
		w.finish("work[a]", asksFor("docs/**"))
		w.finish("work[b]", asksFor("docs/x"))
		w.finish("work[c]", asksFor("lib/**"))
		overtaken := w.s.Forks[1]
		w.answer(choice)
		w.wantRefusal(answerTo(overtaken, state.Approve), domain.QuestionVoid)
		w.wantAt("work[a] work[b] work[c]:asking")
	}
}

func TestDerivedAuthorityIsFixedOnce(t *testing.T) {
	w := start(t, `
authority: {write: {expr: stages.plan.result.paths}}
stages:
  - {id: plan, agent: {prompt: Plan.}, next: {done: work}}
  - {id: work, agent: {prompt: Work., tools: [write]}, next: {done: ok, again: {to: plan, max: 1}}}`)
	w.finish("plan", asksFor("docs/**"))
	w.wantCause(runlog.ResultRefused, runlog.ScopeInvalid)
	w.finish("plan", returns(`{"outcome":"done","paths":["src/**"]}`))
	w.finish("work", says("again"))
	w.finish("plan", returns(`{"outcome":"done","paths":["**"]}`))
	w.want("bounds", w.work("work").Bounds.Write, []string{"src/**"})
}

func TestADerivedCapHoldsForTheOperator(t *testing.T) {
	w := start(t, `
authority: {spend: {expr: stages.read.result.usd}}
stages:
  - {id: read, use: capacity, next: {passed: ask, failed: bad}}
  - {id: ask, fork: {question: Q, options: [go], otherwise: operator}, next: {go: ok}}`)
	w.finish("read", returns(`{"outcome":"passed","usd":2}`))
	w.want("cap", w.work("ask").Cap.USD, domain.Dollars(2))
}

func TestEachApprovalRaisesTheRunsCapOnce(t *testing.T) {
	w := startWith(t, working, defaultConfig+"spend: {run: 2}")
	for _, raised := range []float64{4, 6} {
		w.finish("work", fails(domain.OverBudget).costing(2))
		w.send(runlog.Resumed)
		w.answer(state.Approve)
		w.want("the run's cap", w.s.Authority.Spend.USD, domain.Dollars(raised))
		w.want("the dispatch's cap", w.work("work").Cap.USD, domain.Dollars(2))
	}
	w.finish("work", says("perhaps").costing(2))
	w.answer(state.Deny)
	w.wantEnd("elevated")
	w.wantCause(runlog.RunClosed, runlog.CapReached)
}

func TestTheCapThatWasMetIsTheOneRaised(t *testing.T) {
	w := startWith(t, working, defaultConfig+"spend: {run: 9, dispatch: {tokens: 10}, day: 50}")
	w.finish("work", fails(domain.OverBudget).costing(1))
	w.want("cap", w.question().Cap, state.DispatchCap)
	w.answer(state.Approve)
	w.want("cap", w.work("work").Cap, domain.Cap{USD: domain.Dollars(8), Tokens: 20})

	held := w.finished(w.work("work"), fails(domain.OverBudget))
	held.Kind, held.Report.DayCap = runlog.WorkDeferred, true
	w.do(held)
	w.answer(state.Approve)
	w.want("raises of the day's cap", w.s.Authority.DayRaises, int64(1))
}

func TestParallelDispatchesShareTheRunsCap(t *testing.T) {
	w := startWith(t, threeAtOnce, defaultConfig+"spend: {run: 3}")
	for _, place := range []string{"work[a]", "work[b]", "work[c]"} {
		w.want("share", w.work(place).Cap.USD, domain.Dollars(1))
	}
	w.finish("work[a]", fails(domain.OverBudget).costing(1))
	w.finish("work[b]", says("done").costing(0.25))
	w.wantAt("work[a]:yielding work[c]")
	w.finish("work[c]", says("done").costing(0.25))
	w.want("all that is left", w.work("work[a]").Cap.USD, domain.Dollars(1.5))
	w.want("questions", len(w.s.Forks), 0)
}

func TestADeniedCapIsAskedOnce(t *testing.T) {
	w := startWith(t, threeAtOnce, defaultConfig+"spend: {run: 3}")
	w.finish("work[a]", says("perhaps").costing(3))
	w.finish("work[b]", says("perhaps"))
	w.answer(state.Deny)
	w.finish("work[c]", says("perhaps"))
	w.wantEnd("bad")
	w.want("questions", len(w.s.Forks), 1)
}

func TestInvariant6AProvidersFiguresRefillNothing(t *testing.T) {
	w := startWith(t, working, defaultConfig+"spend: {run: 3}")
	w.finish("work", says("perhaps").costing(2))
	refund := says("maybe").costing(-2)
	refund.report.Usage.InputTokens = -100
	w.finish("work", refund)
	w.want("left", w.work("work").Cap.USD, domain.Dollars(1))
	w.finish("work", fails(domain.Crashed).costing(5e9))
	w.wantAsked("spend_exceeded", runlog.Human)
}
