package reducer_test

import (
	"strings"
	"testing"

	"chassis/domain/runlog"
	"chassis/domain/state"
)

// listing repeats a worker, then checks the outcome all with a command that may send items back.
func listing(forEach, onward, rest string) string {
	return `
stages:
  - {id: work, agent: {prompt: Work., tools: [write]}, retries: 1, for_each: {` + forEach + `}, next: {all: ` + onward + `, some: bad, none: invalidated}}
` + rest
}

func TestSequentialItemsMoveTheHeadWhenDone(t *testing.T) {
	w := start(t, listing("in: [a, b, c]", "ok", ""))
	w.wantAt("work[a]")
	head := w.finish("work[a]", says("done").writing("a"))
	w.finish("work[b]", says("failed").writing("b"))
	w.want("base", w.work("work[c]").Commit, head)
	w.finish("work[c]", says("done").writing("c"))
	w.wantEnd("bad")
	w.wantFiles("a", "c")
}

func TestAnEmptyListIsAll(t *testing.T) { start(t, listing("in: []", "ok", "")).wantEnd("ok") }

func TestAFailedItemFailsOnlyThoseAfterIt(t *testing.T) {
	const order = `in: [c, b, a, d], parallel: 4, after: '{"c": ["b"], "b": ["a"], "a": [], "d": []}[item]'`
	for last, terminal := range map[string]string{"done": "bad", "failed": "invalidated"} {
		w := start(t, listing(order, "ok", ""))
		w.wantAt("work[a] work[d]")
		w.finish("work[a]", says("perhaps"))
		w.finish("work[a]", says("maybe"))
		w.wantCause(runlog.ItemSettled, runlog.DependencyFailed)
		w.wantAt("work[d]")
		w.finish("work[d]", says(last))
		w.wantEnd(terminal)
	}
}

func TestExpressionsSeeEachItemsResult(t *testing.T) {
	w := start(t, listing("in: [{id: x, n: 1}, {id: y, n: 2}], key: item.id", "sum",
		`  - {id: sum, require: ['stages.work.done.all(k, stages.work.items[k].result.n == stages.work.items[k].item.n)'], next: {passed: ok, failed: bad}}`))
	w.finish("work[x]", returns(`{"outcome":"done","n":1}`))
	w.finish("work[y]", returns(`{"outcome":"done","n":2}`))
	w.wantEnd("ok")
}

func TestAnExpressionLoadsOnlyWhatItReadsAndNotTooMuch(t *testing.T) {
	// Each artifact counts as 16 MB when parsed.
	heavy := `"` + strings.Repeat("{", 100_000) + `"`
	for check, terminal := range map[string]string{`outcome == "done"`: "ok", `artifacts.report != ""`: "elevated"} {
		w := start(t, strings.Replace(listing("in: [a, b, c, d]", "sum",
			`  - {id: sum, require: ['stages.work.items.all(k, stages.work.items[k].`+check+`)'], next: {passed: ok, failed: bad}}`),
			"retries: 1", "artifacts: {report: report.json}", 1))
		for _, key := range []string{"a", "b", "c", "d"} {
			w.finish("work["+key+"]", says("done").leaving(heavy))
		}
		w.wantEnd(terminal)
	}
}

const combining = `
  - {id: merge, use: combine, next: {combined: test, conflict: bad}}
  - {id: test, run: make, next: {passed: ok, failed: {retry: work, items: '["b"]'}}}`

func TestParallelItemsReachTheHeadOnlyThroughCombine(t *testing.T) {
	for name, tc := range map[string]struct {
		merge    reply
		terminal string
	}{"conflict": {says("conflict"), "bad"}, "no commit": {returns(`{"outcome": "combined"}`), "elevated"}} {
		t.Run(name, func(t *testing.T) {
			w := start(t, listing("in: [a, b, c], parallel: 2", "merge", combining))
			w.wantAt("work[a] work[b]")
			w.finish("work[b]", says("done").writing("b"))
			w.want("base", w.work("work[c]").Commit, w.s.Baseline)
			w.finish("work[a]", says("done").writing("a"))
			w.finish("work[c]", says("done"))
			w.want("heads", len(w.work("merge").Heads), 2)
			w.finish("merge", tc.merge)
			w.wantEnd(tc.terminal)
			w.wantFiles()
		})
	}
}

func TestASuccessSaysWhichCommitsItLacks(t *testing.T) {
	w := start(t, listing("in: [a, b], parallel: 2", "ok", ""))
	w.finish("work[a]", says("done").writing("a"))
	w.finish("work[b]", says("done"))
	w.wantEnd("ok")
	w.want("reasons", w.summary().Reasons, []string{runlog.Because(runlog.NotCombined, "work", "").Sentence()})

	w = start(t, listing("in: [a, b], parallel: 2", "merge", combining))
	w.finish("work[a]", says("done").writing("a"))
	w.finish("work[b]", says("done").writing("b"))
	w.finish("merge", says("combined"))
	w.finish("test", exits(0))
	w.wantEnd("ok")
	w.want("reasons after combining", len(w.summary().Reasons), 0)
}

func TestARetryEdgeDispatchesOnlyTheRefusedItem(t *testing.T) {
	w := start(t, listing("in: [a, b], parallel: 2", "merge", combining))
	w.finish("work[a]", says("done").writing("a"))
	w.finish("work[b]", says("done").writing("wrong"))
	w.finish("merge", says("combined"))
	w.wantFiles("a", "wrong")
	w.finish("test", exits(1))
	w.wantAt("work[b]")
	w.wantFiles()
	w.want("feedback", w.told("work[b]"), "refusal evidence")
	w.finish("work[b]", says("done").writing("b"))
	w.finish("merge", says("combined"))
	w.wantFiles("a", "b")
	w.finish("test", exits(1))
	w.wantEnd("bad")
	w.wantFiles()
	w.want("dispatches", w.summary().Dispatches, 3)
}

func TestItemsBuiltOnADiscardedOneStartAgainAtNoCost(t *testing.T) {
	w := start(t, listing("in: [a, b, c]", "test", `  - {id: test, run: make, next: {passed: ok, failed: {retry: work, items: '["b"]'}}}`))
	for _, key := range []string{"a", "b", "c"} {
		w.finish("work["+key+"]", says("done").writing(key+"1"))
	}
	w.finish("test", exits(1))
	w.wantFiles("a1")
	w.finish("work[b]", says("done").writing("b2"))
	w.want("retries spent", w.s.VisitOf(w.work("work[c]").ID).Effort.Refusals, 0)
	w.finish("work[c]", says("done").writing("c2"))
	w.wantFiles("a1", "b2", "c2")
}

func TestARetryEdgeThatNamesNoItemIsAnError(t *testing.T) {
	w := start(t, listing("in: [a]", "gate", `
  - id: gate
    require: ['false']
    next: {passed: ok, failed: {retry: work, items: '["z"]'}, error: {to: gate, max: 1}, exhausted: {retry: work, items: '["z"]'}}`))
	w.finish("work[a]", says("done"))
	w.wantEnd("elevated")
	w.wantCause(runlog.RunClosed, runlog.NotEvaluable)
}

func TestARetryEdgeDiscardsAStagesWorkAndSpendsItsRetries(t *testing.T) {
	for _, tc := range []struct{ own, gates, terminal string }{
		{", exhausted: bad", ", exhausted: invalidated", "bad"}, {"", ", exhausted: invalidated", "invalidated"}, {"", "", "elevated"},
	} {
		w := start(t, `
stages:
  - {id: work, agent: {prompt: Work., tools: [write]}, next: {done: audit`+tc.own+`}}
  - {id: audit, agent: {prompt: Audit.}, next: {pass: ok, changes: {retry: work}`+tc.gates+`}}`)
		w.finish("work", says("perhaps"))
		for range 2 {
			w.finish("work", says("done").writing("a"))
			w.finish("audit", says("changes"))
			w.wantFiles()
		}
		w.wantEnd(tc.terminal)
	}
}

func TestInvariant7WorkThatWasSentBackIsNotAcceptedUnchanged(t *testing.T) {
	w := start(t, `
stages:
  - {id: work, agent: {prompt: Work., tools: [write]}, retries: 5, next: {done: audit}}
  - {id: audit, agent: {prompt: Audit.}, next: {pass: ok, changes: {retry: work}}}`)
	w.finish("work", says("done").writing("a=1"))
	w.finish("audit", says("changes"))
	w.finish("work", says("done").writing("a=1"))
	w.wantEnd("elevated")
	w.wantCause(runlog.RunClosed, runlog.Unchanged)
}

func TestADiscardedCommitDoesNotReturnThroughCombine(t *testing.T) {
	w := start(t, `
stages:
  - {id: base, agent: {prompt: Work., tools: [write]}, next: {split: work, whole: merge}}
  - {id: work, agent: {prompt: Work., tools: [write]}, for_each: {in: [a], parallel: 2}, next: {all: test, some: bad, none: bad}}
  - {id: test, run: make, next: {passed: merge, failed: {retry: base}}}
  - {id: merge, use: combine, next: {combined: ok, conflict: bad}}`)
	w.finish("base", says("split").writing("refused"))
	w.finish("work[a]", says("done").writing("a"))
	w.finish("test", exits(1))
	w.finish("base", says("whole").writing("b"))
	w.wantEnd("elevated")
	w.wantFiles("b")
}

func TestADiscardedCommitDoesNotReturnThroughAnotherRetryEdge(t *testing.T) {
	w := start(t, `
stages:
  - {id: one, agent: {prompt: Work., tools: [write]}, next: {done: two}}
  - {id: two, agent: {prompt: Work., tools: [write]}, next: {done: audit}}
  - {id: audit, agent: {prompt: Audit.}, next: {pass: ok, one: {retry: one}, two: {retry: two}, exhausted: recheck}}
  - {id: recheck, require: ['false'], next: {passed: ok, failed: {retry: two}}}`)
	w.finish("one", says("done").writing("refused=1"))
	w.finish("two", says("done").writing("b"))
	w.finish("audit", says("one"))
	w.finish("one", says("done").writing("refused=1"))
	w.wantEnd("elevated")
	w.wantCause(runlog.RunClosed, runlog.NothingToRetry)
	w.wantFiles()
}

const turns = `
stages:
  - id: each
    for_each: {in: [a, b], parallel: 2}
    stages:
      - {id: work, agent: {prompt: Work., tools: [write]}, next: {done: merge}}
      - {id: merge, use: combine, next: {combined: test, conflict: {retry: work}}}
      - {id: test, run: make, next: {passed: item_done, failed: item_failed}}
    next: {all: ok, some: bad, none: bad}`

func TestItemsTakeTurnsToCombine(t *testing.T) {
	for status, files := range [][]string{{"a", "b"}, {"b"}} {
		w := start(t, turns)
		w.finish("work[a]", says("done").writing("a"))
		w.finish("merge[a]", says("combined"))
		w.finish("work[b]", says("done").writing("b"))
		w.wantAt("test[a] merge[b]:yielding")
		w.wantFiles()
		w.finish("test[a]", exits(status))
		w.finish("merge[b]", says("combined"))
		checked := w.work("test[b]").Commit
		w.finish("test[b]", exits(0))
		w.want("head", w.s.Commit(), checked)
		w.wantFiles(files...)
	}
}

func TestAnItemInConflictIsDoneAgainOnTheNewHead(t *testing.T) {
	w := start(t, turns)
	head := w.finish("work[a]", says("done").writing("x"))
	w.finish("work[b]", says("done").writing("x"))
	w.finish("merge[a]", says("combined"))
	w.finish("test[a]", exits(0))
	w.finish("merge[b]", says("conflict"))
	w.want("base", w.work("work[b]").Commit, head)
}

func TestAnUnroutedErrorInNestedStagesEndsTheRun(t *testing.T) {
	w := start(t, turns)
	w.launch("work[b]")
	w.finish("work[a]", says("perhaps"))
	w.finish("work[a]", says("perhaps"))
	w.wantEnd("elevated")
	w.want("abandoned", w.last(runlog.WorkAbandoned).Item, "b")
}

func TestListsNestAndEachItemHasItsOwnPasses(t *testing.T) {
	w := start(t, `
stages:
  - id: outer
    for_each: {in: [x, y]}
    stages:
      - {id: work, agent: {prompt: Work., tools: [write]}, for_each: {in: [a]}, next: {all: test, some: item_failed, none: item_failed}}
      - {id: test, run: make, next: {passed: item_done, failed: {to: work, max: 1}}}
    next: {all: ok, some: bad, none: bad}`)
	for _, key := range []string{"x", "y"} {
		w.finish("work["+key+"/a]", says("done").writing(key+"1"))
		w.finish("test["+key+"]", exits(1))
		w.want("attempt", w.work("work["+key+"/a]").Attempt, 2)
		w.finish("work["+key+"/a]", says("done").writing(key+"2"))
		w.finish("test["+key+"]", exits(0))
	}
	w.wantEnd("ok")
	w.wantFiles("x1", "x2", "y1", "y2")
	w.want("gates", w.summary().Gates, state.GateCounts{Total: 3, Verified: 3})
}

func TestAnItemWhoseInnerListChangedIsNotUnchanged(t *testing.T) {
	w := start(t, `
stages:
  - id: outer
    for_each: {in: [x]}
    stages:
      - {id: plan, agent: {prompt: Plan.}, next: {done: work}}
      - {id: work, agent: {prompt: Work., tools: [write]}, for_each: {in: [a]}, next: {all: item_done, some: item_failed, none: item_failed}}
    next: {all: test, some: bad, none: bad}
  - {id: test, run: make, next: {passed: ok, failed: {retry: outer}}}`)
	for range 3 {
		w.finish("plan[x]", says("done"))
		w.finish("work[x/a]", says("done").writing("a"))
		w.finish("test", exits(1))
	}
	w.wantEnd("bad")
}
