package reducer_test

import (
	"testing"

	"chassis/domain"
	"chassis/domain/runlog"
	"chassis/domain/state"
)

func note(text, stage string) runlog.Event {
	return runlog.Event{Kind: runlog.NoteAdded, By: "dana", Note: text, Stage: stage}
}

func (w *world) wantNotes(place string, texts ...string) {
	w.t.Helper()
	var want []state.Note
	for _, text := range texts {
		want = append(want, state.Note{By: "dana", Text: text})
	}
	w.want("the notes at "+place, w.s.NotesFor(w.launch(place)), want)
}

const threeWorkers = `stages:
  - {id: a, agent: {prompt: Go.}, next: {done: b}}
  - {id: b, agent: {prompt: Go.}, next: {done: c}}
  - {id: c, agent: {prompt: Go.}, next: {done: check}}
  - {id: check, run: make, next: {passed: ok, failed: bad}}`

func TestANoteIsReadOnceByTheNextWorkerThatStarts(t *testing.T) {
	w := start(t, threeWorkers)
	described, authority := w.work("a"), w.s.Authority
	w.do(note("for c", "c"))
	w.do(note("before a", ""))
	w.wantRefusal(started(described), domain.Stale)
	w.wantNotes("a", "before a")
	w.do(note("during a", ""))
	w.finish("a", says("done"))
	w.wantNotes("b", "during a")
	w.finish("b", fails(domain.Crashed))
	w.wantNotes("b", "during a")
	w.finish("b", says("nonsense"))
	w.wantNotes("b")
	w.finish("b", says("done"))
	w.wantNotes("c", "for c")
	w.want("who is named", w.last(runlog.NoteRead).Person, "dana")
	w.want("the authority", w.s.Authority, authority)
}

func TestOfParallelWorkersOneReadsANote(t *testing.T) {
	w := start(t, "stages: [{id: s, agent: {prompt: Go.}, for_each: {in: [x, y], parallel: 2}, next: {done: item_done, all: ok, some: bad, none: bad}}]")
	w.do(note("once", "s"))
	w.wantNotes("s[y]")
	w.wantNotes("s[x]", "once")
}

func TestANoteThatNobodyCouldReadIsRefused(t *testing.T) {
	w := start(t, threeWorkers)
	for _, ev := range []runlog.Event{note(" \n", ""), note("x", "check"), note("x", "nowhere")} {
		w.wantRefusal(ev, domain.Invalid)
	}
	for range 10 {
		w.do(note("x", "c"))
	}
	w.wantRefusal(note("x", ""), domain.Conflict)
	w.send(runlog.CancelRequested)
	w.wantRefusal(note("x", ""), domain.RunClosed)
}

func TestTheNoteOfAnAnswerReachesTheNextWorker(t *testing.T) {
	w := start(t, `stages:
  - {id: ask, fork: {question: Q, options: [approve, deny], otherwise: human}, next: {approve: ok, deny: rework}}
  - {id: rework, agent: {prompt: Go.}, next: {done: bad}}`)
	denial := answerTo(w.question(), "deny")
	denial.Note = "Too wide."
	w.do(denial)
	w.want("the note", w.s.Fork(w.s.Visits[0].Effort.Feedback[0].Fork).Note, denial.Note)
}
