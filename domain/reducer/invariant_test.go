package reducer_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"chassis/domain"
	"chassis/domain/reducer"
	"chassis/domain/runlog"
	"chassis/domain/state"
)

func TestInvariant1TheReducerSharesNothingThatItChanges(t *testing.T) {
	w := atRepair(t)
	ev := started(w.work("repair"))
	w.do(ev)
	before, text := w.s, w.json(w.s)
	ev.Launch.Node = "changed by the caller"
	for _, r := range []reply{repaired(1).writing("src/a"), repaired(2), asksFor("docs/**")} {
		_, err := reducer.Reduce(w.def, before, w.finished(w.work("repair"), r), w.evidence)
		w.must(err)
		w.want("the state that was passed in", w.json(before), text)
	}
}

func TestInvariant1EvidenceThatCannotBeHadDecidesNothing(t *testing.T) {
	w := atRepair(t)
	down := errors.New("the database is down")
	step, err := reducer.Reduce(w.def, w.s, w.finished(w.launch("repair"), repaired(1)), nil)
	if err == nil {
		t.Fatalf("got a step of %d entries with no evidence", len(step.Log))
	}
	_, err = reducer.Reduce(w.def, w.s, w.finished(w.launch("repair"), repaired(1)), func(domain.Digest) (*reducer.Document, error) { return nil, down })
	w.want("error", err, down)
}

func TestInvariant3ARunKeepsItsRulesAndItsFrozenProfile(t *testing.T) {
	w := atRepair(t)
	thawed, err := reducer.Thaw(w.s.Start, func(d domain.Digest) ([]byte, error) { return w.store[d].Content, nil })
	w.must(err)
	w.want("the frozen prompt", thawed.Profile.Stage("repair").Agent.Prompt, "Repair it.")

	other := w.s.Start
	other.Source = w.put("{}")
	w.wantRefusal(runlog.Event{Kind: runlog.RunStarted, Start: &other}, domain.Stale)

	newer := *w.s
	newer.Rules++
	_, err = reducer.Reduce(w.def, &newer, runlog.Event{Kind: runlog.Paused}, w.evidence)
	w.want("refused under other rules", domain.IsRefusal(err, domain.Unavailable), true)
}

func TestInvariant4AMalformedResultNeverAdvances(t *testing.T) {
	unreadable := func(cause runlog.Cause) reply {
		r := repaired(1)
		r.report.Problems = []runlog.Reason{runlog.Because(cause, "x", "it is a pipe")}
		return r
	}
	bare := repaired(1)
	bare.report.Commit = "unlisted"
	for _, tc := range []struct {
		name  string
		reply reply
		cause runlog.Cause
	}{
		{"none", reply{}, runlog.ResultUnreadable},
		{"prose", returns("I am done."), runlog.ResultUnreadable},
		{"a list", returns(`["done"]`), runlog.ResultUnreadable},
		{"no outcome", returns(`{"outcome":true}`), runlog.OutcomeMissing},
		{"undeclared", says("DONE"), runlog.OutcomeUndeclared},
		{"reserved", says("exhausted"), runlog.OutcomeUndeclared},
		{"check cannot be evaluated", says("done"), runlog.NotEvaluable},
		{"artifact not JSON", repaired(1).leaving("["), runlog.ArtifactUnreadable},
		{"scope without paths", says("needs_scope"), runlog.ScopeInvalid},
		{"scope outside the repository", asksFor("../x"), runlog.ScopeInvalid},
		{"decision with one option", returns(`{"outcome":"needs_decision","question":"?","options":["a"]}`), runlog.DecisionInvalid},
		{"unreadable result", unreadable(runlog.ResultUnreadable), runlog.ResultUnreadable},
		{"unreadable artifact", unreadable(runlog.ArtifactUnreadable), runlog.ArtifactUnreadable},
		{"unreadable changes", unreadable(runlog.ChangesUnreadable), runlog.ChangesUnreadable},
		{"any other problem", unreadable(runlog.ArtifactMissing), runlog.ArtifactMissing},
		{"a commit without its paths", bare, runlog.ChangesUnreadable},
	} {
		t.Run(tc.name, func(t *testing.T) {
			w := atRepair(t)
			w.finish("repair", tc.reply)
			w.wantAt("repair")
			w.wantCause(runlog.ResultRefused, tc.cause)
		})
	}
}

func TestInvariant4AResultMustFitItsSchemaAndLeaveItsArtifacts(t *testing.T) {
	w := start(t, "stages: [{id: work, agent: {prompt: Go., returns: {required: [n]}}, artifacts: {report: r.md}, next: {done: ok, cannot: bad}}]")
	w.finish("work", says("done").leaving("text"))
	w.wantCause(runlog.ResultRefused, runlog.SchemaBroken)
	w.finish("work", returns(`{"outcome":"done","n":1}`))
	w.wantCause(runlog.ResultRefused, runlog.ArtifactMissing)
	w.finish("work", returns(`{"outcome":"cannot","n":1}`))
	w.wantEnd("bad")
}

func TestInvariant4AnExpressionThatCannotBeEvaluatedIsAnError(t *testing.T) {
	const broken = "1 / run.dispatches"
	for _, stage := range []string{
		"fork: {question: Q, options: [a], rules: [{when: " + broken + " == 1, choose: a}]}, next: {a: ok}",
		"run: make, skip: {when: " + broken + " == 1, to: ok}, next: {passed: ok, failed: ok}",
		"run: make, env: {A: {expr: " + broken + "}}, next: {passed: ok, failed: ok}",
		"agent: {prompt: Go.}, retries: {expr: 20 + 1}, next: {done: ok}",
		"agent: {prompt: Go.}, retries: {expr: 1.0 / 2.0}, next: {done: ok}",
		"run: make, for_each: {in: [a, a]}, next: {all: ok, some: ok, none: ok}",
		"run: make, for_each: {in: [a], after: '[item]'}, next: {all: ok, some: ok, none: ok}",
		"run: make, for_each: {in: [a], after: '[\"z\"]'}, next: {all: ok, some: ok, none: ok}",
	} {
		w := start(t, "stages: [{id: s, "+stage+"}]")
		w.wantEnd("elevated")
		w.wantCause(runlog.RunClosed, runlog.NotEvaluable)
	}
}

func TestInvariant5EvidenceBeatsTheWorkersWord(t *testing.T) {
	for name, tc := range map[string]struct {
		reply reply
		cause runlog.Cause
	}{
		"a false count":         {repaired(7).writing("src/a"), runlog.CheckFailed},
		"a path out of bounds":  {repaired(1).writing("src/a", "docs/x"), runlog.OutOfBounds},
		"a protected path":      {repaired(1).writing("src/AGENTS.md"), runlog.OutOfBounds},
		"out of bounds, unable": {says("cannot").writing("docs/x"), runlog.OutOfBounds},
	} {
		t.Run(name, func(t *testing.T) {
			w := atRepair(t)
			w.finish("repair", tc.reply)
			w.wantCause(runlog.ResultRefused, tc.cause)
			w.wantFiles()
			head := w.finish("repair", repaired(1).writing("src/b"))
			w.want("commit checked", w.work("retest").Commit, head)
			w.finish("retest", exits(0))
			w.wantEnd("ok")
			w.wantFiles("src/b")
		})
	}
}

func TestInvariant5AReviewThatChangesNothingSucceeds(t *testing.T) {
	w := start(t, "stages: [{id: review, agent: {prompt: Review.}, next: {clean: ok}}]")
	w.finish("review", says("clean").writing("a"))
	w.wantCause(runlog.ResultRefused, runlog.ReadOnly)
	w.finish("review", says("clean"))
	w.want("closed without a handover", w.s.Closed(), true)
	w.wantEnd("ok")
}

func TestInvariant6ATakeoverRefillsNothing(t *testing.T) {
	w := atRepair(t)
	for n := range 3 {
		w.launch("repair")
		w.send(runlog.TakenOver)
		w.finish("repair", repaired(5+n).costing(1))
	}
	w.wantEnd("elevated")
	w.wantCause(runlog.RunClosed, runlog.RetriesUsed)
	w.want("cost", w.summary().Cost.String(), "at least $3.00")
}

func TestInvariant6NodeLossesHaveABoundOfTheirOwn(t *testing.T) {
	w := start(t, working)
	w.finish("work", fails(domain.Crashed))
	w.finish("work", fails(domain.Crashed))
	for range 5 {
		w.send(runlog.TakenOver)
		w.launch("work")
		w.send(runlog.TakenOver)
	}
	w.wantEnd("elevated")
	w.wantCause(runlog.RunClosed, runlog.NodesLost)
}

func TestInvariant7TheSameResultAgainExhaustsTheBudget(t *testing.T) {
	for name, tc := range map[string]struct {
		second reply
		at     string
	}{
		"the same, spaced otherwise": {returns(`{ "count": 7, "outcome": "done" }`).leaving(`["a"]`).writing("src/a=1"), ""},
		"another tree":               {repaired(7).writing("src/a=2"), "repair"},
		"another artifact":           {repaired(7).leaving("[]").writing("src/a=1"), "repair"},
	} {
		t.Run(name, func(t *testing.T) {
			w := atRepair(t)
			w.finish("repair", repaired(7).writing("src/a=1"))
			w.want("feedback", w.told("repair"), "evidence refusal")
			w.finish("repair", tc.second)
			w.wantAt(tc.at)
		})
	}
}

func TestInvariant7AFailedCheckIsNotRunAgainUnlessFlaky(t *testing.T) {
	for flaky, at := range map[string]string{"false": "work", "true": "test"} {
		w := start(t, `
stages:
  - {id: test, run: make, flaky: `+flaky+`, next: {passed: ok, failed: work}}
  - {id: work, agent: {prompt: Work., tools: [write]}, next: {done: {to: test, max: 3}}}`)
		w.finish("test", exits(1))
		w.finish("work", says("done"))
		w.wantAt(at)
		if flaky == "false" {
			w.finish("work", says("done").writing("a"))
			w.wantAt("test")
		}
	}
}

const askingTwice = `
stages:
  - {id: ask, fork: {question: Go on?, options: [again, stop]}, next: {again: {to: ask, max: 2}, stop: ok}}`

func TestInvariant8AnAnswerBelongsToOneInstanceAndDigest(t *testing.T) {
	w := start(t, askingTwice)
	first := w.question()
	w.answer("again")
	w.wantRefusal(answerTo(first, "stop"), domain.AlreadyAnswered)

	second := w.question()
	for code, change := range map[domain.Code]func(*runlog.Answer){
		domain.DigestDiffers: func(a *runlog.Answer) { a.Digest = first.Digest },
		domain.Invalid:       func(a *runlog.Answer) { a.Choice = "yes, stop" },
		domain.Forbidden:     func(a *runlog.Answer) { a.Role = domain.Member },
		domain.NotFound:      func(a *runlog.Answer) { a.Fork = "r2-f2" },
	} {
		ev := answerTo(second, "stop")
		change(ev.Answer)
		w.wantRefusal(ev, code)
	}
	w.send(runlog.CancelRequested)
	w.wantRefusal(answerTo(second, "stop"), domain.QuestionVoid)
}

func TestInvariant8TheDigestCoversTheCitedEvidence(t *testing.T) {
	var digests []domain.Digest
	for _, n := range []int{1, 1, 2} {
		w := start(t, `
stages:
  - {id: look, agent: {prompt: Look.}, next: {done: ask}}
  - {id: ask, fork: {question: Go on?, options: [go]}, next: {go: ok}}`)
		w.finish("look", returns(`{"outcome":"done","n":%d}`, n))
		digests = append(digests, w.question().Digest)
	}
	if len(slices.Compact(slices.Clone(digests))) != 2 || digests[0] != digests[1] {
		t.Fatalf("got the digests %v, want only the last to differ", digests)
	}
}

func TestInvariant8SilenceGrantsNothing(t *testing.T) {
	w := start(t, "expires: 1h\n"+working)
	w.finish("work", asksFor("docs/**"))
	f := w.question()
	w.wantRefusal(runlog.Event{Kind: runlog.TimePassed}, domain.Stale)
	w.now = w.now.Add(time.Hour)
	w.wantRefusal(answerTo(f, state.Approve), domain.QuestionVoid)
	w.send(runlog.TimePassed)
	w.wantEnd("elevated")
	w.want("authority", w.s.Authority.Write, []string{"src/**"})
}

func TestInvariant9ALostOwnersWorkIsRefusedAndDoneAgain(t *testing.T) {
	w := start(t, working)
	lost := w.launch("work")
	w.wantRefusal(started(lost), domain.Stale)
	late := w.finished(lost, says("done"))
	w.send(runlog.TakenOver)
	w.wantRefusal(late, domain.Stale)
	w.want("attempt", w.work("work").Attempt, 2)

	handoff := started(w.work("work"))
	handoff.Launch.Handoff = "/folder"
	w.do(handoff)
	w.send(runlog.TakenOver)
	w.wantAt("work:handed_off")
	w.want("waiting on", *w.summary().WaitingOn, state.OnHandoff)
	w.finish("work", says("done"))
	w.wantEnd("ok")
}

func TestInvariant10TerminalIsFinal(t *testing.T) {
	w := start(t, askingTwice)
	f := w.question()
	w.answer("stop")
	for _, kind := range []runlog.Kind{
		runlog.StageStarted, runlog.WorkStarted, runlog.WorkDeferred, runlog.WorkFinished, runlog.TimePassed,
		runlog.TakenOver, runlog.Paused, runlog.Resumed, runlog.CancelRequested, runlog.SwitchesChanged,
	} {
		w.wantRefusal(runlog.Event{Kind: kind, Off: []string{"rules"}}, domain.RunClosed)
	}
	w.wantRefusal(answerTo(f, "again"), domain.AlreadyAnswered)
}

func TestInvariant11KillSwitchesOnlyTighten(t *testing.T) {
	for _, tc := range []struct {
		rule, otherwise string
		off             []string
		with            runlog.Decider
	}{
		{"true", "operator", []string{"rules"}, runlog.Operator},
		{"true", "operator", []string{"fork:ask"}, runlog.Operator},
		{"true", "operator", []string{"rules", "operator"}, runlog.Human},
		{"true", "operator", []string{"rules", "fork:ask"}, runlog.Human},
		{"true", "human", []string{"rules"}, runlog.Human},
		{"true", "human", []string{"fork:ask"}, runlog.Human},
		{"false", "operator", []string{"operator"}, runlog.Human},
		{"false", "operator", []string{"fork:ask"}, runlog.Human},
		{"false", "human", []string{"rules", "operator", "fork:ask"}, runlog.Human},
	} {
		startWith(t, forking(tc.rule, "keep", tc.otherwise), defaultConfig, tc.off...).wantAsked("ask", tc.with)
	}
}

func TestInvariant11ASwitchTakesAnOpenElevationFromTheOperator(t *testing.T) {
	w := start(t, forking("false", "keep", "operator"))
	late := w.finished(w.launch("ask"), chooses("keep"))
	w.switchOff("operator", "operator")
	w.wantRefusal(runlog.Event{Kind: runlog.SwitchesChanged, Off: []string{"operator"}}, domain.Stale)
	w.wantRefusal(late, domain.Stale)
	w.switchOff()
	w.wantAsked("ask", runlog.Human)
}

func TestInvariant11ASwitchHoldsDispatches(t *testing.T) {
	for _, name := range []string{"dispatch", "provider:claude"} {
		w := startWith(t, working, defaultConfig, name)
		w.want("busy", w.s.Effects().Busy(), false)
		w.want("switch shown", w.summary().Active[0].Switch, name)
		w.wantRefusal(started(w.work("work")), domain.Stale)
		w.switchOff("provider:codex")
		w.finish("work", says("done"))
		w.wantEnd("ok")
	}
}
