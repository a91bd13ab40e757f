package reducer_test

import (
	"slices"
	"strings"
	"testing"

	"chassis/domain"
	"chassis/domain/reducer"
	"chassis/domain/runlog"
	"chassis/domain/state"
)

func (w *world) openings() []reducer.Opening {
	trail := reducer.NewTrail(w.def, nil)
	for _, e := range w.log {
		w.must(trail.Next(e))
	}
	openings, err := trail.Openings()
	w.must(err)
	return openings
}

// rerun returns a world that shares the evidence and the commits, and the event that starts its run. It has no audit, whose books begin empty.
func (w *world) rerun(gate string) (*world, runlog.Event) {
	var log []byte
	for _, e := range w.log {
		log = append(append(log, runlog.Line(e.Body, e.Hash)...), '\n')
	}
	begin := reducer.RerunOf(w.s.Start, w.s.Run+"x", gate, w.put(string(log)))
	return &world{t: w.t, def: w.def, store: w.store, git: w.git, now: w.now}, runlog.Event{Kind: runlog.RunStarted, By: "dana", Start: &begin}
}

func (w *world) from(gate string) *world {
	next, begin := w.rerun(gate)
	next.do(begin)
	return next
}

func (w *world) wantBarred(gate, why string) {
	w.t.Helper()
	next, begin := w.rerun(gate)
	if err := next.try(begin); !domain.IsRefusal(err, domain.Conflict) || !strings.Contains(err.Error(), why) {
		w.fail("a rerun from %s gave %v, want a refusal that says %q", gate, err, why)
	}
}

func (w *world) wantReplay() {
	for _, evidence := range []reducer.Evidence{nil, w.evidence} {
		replay := reducer.NewReplay(w.def, nil, evidence)
		for _, e := range w.log {
			stored, err := runlog.Open(e.Body, e.Hash)
			w.must(err)
			w.must(replay.Next(stored))
		}
		w.want("the replayed state", w.json(replay.State()), w.json(w.s))
	}
}

const shipping = `authority: {write: ["src/**"]}
stages:
  - {id: before, run: make, next: {passed: work, failed: work}}
  - {id: work, agent: {prompt: Go., tools: [write]}, next: {done: test}}
  - {id: test, run: make, next: {passed: ask, failed: bad, error: ask}}
  - {id: ask, fork: {question: Q, options: [go, stop], otherwise: human}, next: {go: ship, stop: bad}}
  - {id: ship, run: make, next: {passed: ok, failed: bad}}`

func atTest(t *testing.T, yaml string) *world {
	w := start(t, yaml)
	w.finish("before", exits(1))
	w.finish("work", says("done").writing("src/a").costing(1))
	return w
}

func TestARerunTakesOverWhatIsStillCurrentAndRunsItsGateAgain(t *testing.T) {
	old := atTest(t, shipping)
	old.finish("test", exits(1))
	old.finish("handover", reply{})
	old.wantBarred("ask", "no top-level gate on the closed run's last way")

	w := old.from("test")
	w.want("lineage", w.summary().Follows, &state.Lineage{Run: "r1", Gate: "test", Inherited: []string{"work"}})
	w.want("the commit checked", w.work("test").Commit, old.s.Commit())
	w.want("spent", w.s.Spent, state.Spent{})
	w.want("sandboxes", w.s.Sandboxes, old.s.Sandboxes)
	w.finish("test", exits(0))
	w.send(runlog.CancelRequested)
	w.finish("handover", reply{})
	w.wantReplay()

	again := w.from("ask")
	again.want("inherited twice over", again.summary().Follows.Inherited, []string{"work", "test"})
	again.wantAsked("ask", runlog.Human)
	again.wantReplay()
}

func TestARerunIsNoWayRoundAGate(t *testing.T) {
	for name, tc := range map[string]struct {
		yaml, gate, why string
		story           func(*world)
	}{
		"an approval": {shipping, "ship", `the answer "go" at ask`, func(w *world) {
			w.finish("test", exits(0))
			w.answer("go")
		}},
		"a check that could not be made": {shipping, "ask", "test was left unverified", func(w *world) {
			for range 3 {
				w.finish("test", fails(domain.Crashed))
			}
		}},
		"stale evidence that a later stage would not find": {
			strings.Replace(shipping, "id: ship,", `id: ship, require: ['!has(stages.before) || stages.before.outcome == "passed"'],`, 1),
			"test", "reads the stage before", func(*world) {},
		},
		"a gate that the run went back from": {strings.Replace(shipping, "failed: bad, error", "failed: {to: work, max: 1}, error", 1), "test", "last way", func(w *world) {
			w.finish("test", exits(1))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			w := atTest(t, tc.yaml)
			tc.story(w)
			w.send(runlog.CancelRequested)
			w.finish("handover", reply{})
			w.wantBarred(tc.gate, tc.why)
		})
	}
}

func TestARerunThatGoesBackPastItsFirstGateNoLongerOffersIt(t *testing.T) {
	old := atTest(t, strings.Replace(shipping, "failed: bad, error", "failed: {to: work, max: 1}, error", 1))
	old.send(runlog.CancelRequested)
	old.finish("handover", reply{})
	w := old.from("test")
	w.finish("test", exits(1))
	w.send(runlog.CancelRequested)
	w.finish("handover", reply{})
	w.wantBarred("test", "last way")
	w.from("work").wantReplay()
}

func TestARerunHasNoWidenedAuthority(t *testing.T) {
	old := start(t, shipping)
	old.finish("before", exits(1))
	old.finish("work", asksFor("docs/**"))
	old.answer(state.Approve)
	old.finish("work", says("done").writing("docs/x"))
	old.wantBarred("before", "still open")
	old.finish("test", exits(1))
	old.finish("handover", reply{})
	old.wantBarred("test", `the answer "approve" at work`)
	w := old.from("work")
	w.want("what it may write", w.work("work").Bounds.Write, []string{"src/**"})
	w.want("its head", w.s.Commit(), w.s.Baseline)

	other, begin := old.rerun("work")
	begin.Start.Baseline = old.s.Commit()
	other.want("another baseline is refused", domain.IsRefusal(other.try(begin), domain.Invalid), true)
}

func TestARerunDecidesASkipAgain(t *testing.T) {
	const skipping = `stages:
  - {id: lint, run: make, skip: {when: 'WHEN', to: test}, next: {passed: test, failed: bad}}
  - {id: test, run: make, require: [has(stages.lint)], next: {passed: ok, failed: bad}}`
	old := start(t, strings.Replace(skipping, "WHEN", `config.lint == ""`, 1))
	old.finish("test", exits(1))
	w := old.from("test")
	w.want("skipped, and not inherited", []any{w.last(runlog.StageSkipped).Stage, w.summary().Follows.Inherited}, []any{"lint", []string{}})
	w.finish("test", exits(0))
	w.wantEnd("ok")
	w.wantReplay()

	old = start(t, strings.Replace(skipping, "WHEN", `run.id == "r1"`, 1))
	old.finish("test", exits(1))
	old.wantBarred("test", "reads the stage lint")
}

func TestARerunLooksAtTheWatchedActionFirst(t *testing.T) {
	old := start(t, `watch: {stage: terms, to: invalidated}
stages:
  - {id: terms, use: capacity, at: baseline, next: {passed: test, failed: bad}}
  - {id: test, run: make, next: {passed: ok, failed: bad}}`)
	old.finish("terms", says("passed"))
	old.send(runlog.CancelRequested)
	w := old.from("test")
	w.finish("test", returns(`{"outcome":"passed","version":2}`))
	w.wantEnd("invalidated")
}

func TestTheAuthorOfAnInheritedChangeCannotAuditIt(t *testing.T) {
	old := startWith(t, `authority: {write: ["src/**"]}
stages:
  - {id: work, agent: {prompt: Go., tools: [write]}, next: {done: audit}}
  - {id: audit, agent: {prompt: Go.}, next: {pass: ok}}`, "provider: handoff\n")
	author := runlog.Conversation{ID: "author"}
	handOff := func(w *world, place string) *state.Work {
		ev := started(w.work(place))
		ev.Launch.Handoff = "/handoff"
		w.do(ev)
		return w.work(place)
	}
	old.audit = nil
	work := handOff(old, "work")
	old.do(runlog.Event{Kind: runlog.OperatorAttached, By: "dana", Conversation: author})
	old.do(runlog.Event{Kind: runlog.HandoffClaimed, Work: work.ID, Conversation: author})
	done := old.finished(work, says("done").writing("src/a"))
	done.Conversation = author
	old.do(done)
	old.send(runlog.CancelRequested)
	old.finish("handover", reply{})

	w := old.from("audit")
	pass := w.finished(handOff(w, "audit"), says("pass"))
	w.wantRefusal(pass, domain.Forbidden)
	pass.Conversation = author
	w.wantRefusal(pass, domain.Forbidden)
}

// rerunAtRandom holds a rerun of a closed random run to what may be inherited, and demands that it closes and replays.
func (sim *simulation) rerunAtRandom(reached map[string]int) {
	open := slices.DeleteFunc(sim.openings(), func(o reducer.Opening) bool { return o.Barred != "" })
	if len(open) == 0 || len(open) == 1 && len(open[0].Inherits) == 0 {
		return
	}
	opening := pick(sim.dice, open[len(open)-1], pick(sim.dice, open...))
	w, begin := sim.rerun(opening.Gate)
	next := &simulation{world: w, dice: sim.dice, faults: 15}
	next.apply(begin)
	w.want("head", w.s.Commit(), opening.Commit)
	w.want("what is spent, asked and noted", []any{w.s.Spent, len(w.s.Forks), len(w.s.Notes)}, []any{state.Spent{}, 0, 0})
	w.want("the spending cap", w.s.Authority.Spend, w.s.Authority.FirstSpend)
	for id, record := range w.s.Track(state.Root).Records {
		if record.Inherited && !w.s.Current(w.def.Profile, state.Root, id, w.s.Commit()) || record.Fork != "" {
			w.fail("%s was inherited, and is not current or is an answer", id)
		}
	}
	if w.s.Operated && !w.s.Closed() {
		next.apply(runlog.Event{Kind: runlog.OperatorAttached, By: "dana", Conversation: runlog.Conversation{ID: "another"}})
	}
	for n := 0; n < 40 && !w.s.Closed(); n++ {
		next.move()
	}
	next.calm()
	w.wantReplay()
	for _, e := range w.log {
		if e.Kind == runlog.StageInherited || e.Kind == runlog.ItemInherited {
			reached[string(e.Kind)]++
		}
	}
}
