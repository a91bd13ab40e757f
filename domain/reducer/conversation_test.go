package reducer_test

import (
	"slices"
	"testing"

	"chassis/domain"
	"chassis/domain/runlog"
	"chassis/domain/state"
)

const reviewed = `
authority: {write: ["src/**"]}
stages:
  - {id: plan, agent: {prompt: Plan.}, next: {done: work}}
  - {id: work, agent: {prompt: Work., tools: [write]}, next: {done: review}}
  - {id: review, agent: {prompt: Look., role: reader}, next: {done: keep}}
  - {id: keep, fork: {question: Keep it?, options: [keep], otherwise: operator}, next: {keep: ok}}`

func from(conversation string, ev runlog.Event) runlog.Event {
	ev.Conversation.ID = conversation
	return ev
}

func said(conversation string, kind runlog.Kind) runlog.Event {
	return from(conversation, runlog.Event{Kind: kind, By: "dana"})
}

func claiming(conversation string, work *state.Work) runlog.Event {
	return from(conversation, runlog.Event{Kind: runlog.HandoffClaimed, Work: work.ID})
}

// operated starts a run whose provider is handoff, with the conversation a attached.
func operated(t *testing.T, configuration string) *world {
	w := prepare(t)
	begin := w.freeze(reviewed, configuration, nil)
	begin.Start.Provider = state.HandoffProvider
	w.do(begin)
	w.do(said("a", runlog.OperatorAttached))
	return w
}

func (w *world) handOff(place string) *state.Work {
	ev := started(w.work(place))
	ev.Launch.Handoff = "/handoff"
	w.do(ev)
	return w.work(place)
}

func (w *world) operate(place string, r reply) {
	work, conversation := w.handOff(place), w.s.Operator.Conversation
	w.do(claiming(conversation, work))
	w.do(from(conversation, w.finished(work, r)))
}

func (w *world) newest() runlog.Kind { return w.log[len(w.log)-1].Kind }

func TestOnlyTheClaimantSubmitsAndOnlyOnce(t *testing.T) {
	w := operated(t, "")
	work := w.handOff("plan")
	done := w.finished(work, says("done"))
	w.wantRefusal(from("a", done), domain.Forbidden)
	w.wantRefusal(claiming("b", work), domain.Stale)
	w.do(claiming("a", work))
	w.wantRefusal(claiming("a", work), domain.Stale)
	w.wantRefusal(done, domain.Forbidden)
	w.wantRefusal(from("b", done), domain.Forbidden)

	w.wantRefusal(said("no spaces", runlog.OperatorAttached), domain.Invalid)
	w.do(said("b", runlog.OperatorAttached))
	w.wantRefusal(from("a", done), domain.Forbidden)
	w.do(claiming("b", work))
	w.do(from("b", done))
	w.wantRefusal(from("b", done), domain.Stale)
	w.wantAt("work")
}

func TestOnlyAnInterruptionEndsAHandoffWithoutItsSubmitter(t *testing.T) {
	w := operated(t, "")
	work := w.handOff("plan")
	w.do(claiming("a", work))
	w.wantRefusal(w.finished(work, fails(domain.Crashed)), domain.Forbidden)
	late, withdrawal := w.finished(work, says("done")), w.finished(work, fails(domain.Interrupted))
	w.wantRefusal(from("b", withdrawal), domain.Forbidden)
	w.do(withdrawal)
	w.wantRefusal(from("a", late), domain.Stale)
	w.operate("plan", says("done"))
	w.wantAt("work")
}

func TestAnAuditIsNotForWhoeverHeldTheWritingTask(t *testing.T) {
	w := operated(t, "")
	w.operate("plan", says("done"))
	work := w.handOff("work")
	w.do(claiming("a", work))
	w.do(said("b", runlog.OperatorAttached))
	w.do(claiming("b", work))
	w.do(from("b", w.finished(work, says("done").writing("src/a"))))

	review := w.handOff("review")
	for _, writer := range []string{"a", "b"} {
		w.do(said(writer, runlog.OperatorAttached))
		w.wantRefusal(claiming(writer, review), domain.Forbidden)
		w.wantRefusal(from(writer, w.finished(review, says("done"))), domain.Forbidden)
		w.wantRefusal(said(writer, runlog.StopAttempted), domain.Stale)
	}
	w.want("standing", w.summary().Standing(), "Waiting for another conversation at review, because the operator may not audit its own changes.")
	w.do(said("c", runlog.OperatorAttached))
	w.do(claiming("c", review))
	w.wantRefusal(said("a", runlog.OperatorAttached), domain.Forbidden)
	w.do(from("c", w.finished(review, says("done"))))

	// Nor does a writer decide whether its change is kept.
	keep := w.handOff("keep")
	w.do(said("a", runlog.OperatorAttached))
	w.wantRefusal(claiming("a", keep), domain.Forbidden)
	w.wantRefusal(from("a", w.finished(keep, chooses("keep"))), domain.Forbidden)
	w.wantRefusal(said("a", runlog.StopAttempted), domain.Stale)
	w.do(said("c", runlog.OperatorAttached))
	w.do(claiming("c", keep))
	w.do(from("c", w.finished(keep, chooses("keep"))))
	w.want("decided by the operator", w.summary().Decisions.Elevated, 1)
}

func TestAWritersForkGoesToTheConfiguredProviderButAWorkersQuestionDoesNot(t *testing.T) {
	w := operated(t, "provider: claude\nroles: {operator: codex}")
	w.operate("plan", says("done"))
	w.operate("work", says("done").writing("src/a"))
	w.finish("review", asksWhich())
	w.want("who settles the question", w.work("review").Provider, "handoff")
	w.operate("review", chooses("x"))
	w.finish("review", says("done"))
	w.want("who settles the fork", w.work("keep").Provider, "codex")
}

func TestAnAuditGoesToTheConfiguredProvider(t *testing.T) {
	for name, tc := range map[string]struct {
		configuration string
		work          reply
		provider      string
	}{
		"the role's":          {"provider: claude\nroles: {reader: codex}", says("done").writing("src/a"), "codex"},
		"the repository's":    {"provider: claude", says("done").writing("src/a"), "claude"},
		"nothing was changed": {"provider: claude", says("done"), "handoff"},
	} {
		t.Run(name, func(t *testing.T) {
			w := operated(t, tc.configuration)
			w.operate("plan", says("done"))
			w.want("the writer's provider", w.work("work").Provider, "handoff")
			w.operate("work", tc.work)
			w.want("the auditor's provider", w.work("review").Provider, tc.provider)
		})
	}
}

func TestStopsAreBlockedUpToABoundThatProgressRefills(t *testing.T) {
	w := operated(t, "")
	work := w.handOff("plan")
	w.wantRefusal(said("b", runlog.StopAttempted), domain.Stale)
	for range state.MaxBlocks {
		w.do(said("a", runlog.StopAttempted))
		w.want("entry", w.newest(), runlog.StopBlocked)
	}
	w.do(claiming("a", work))
	w.do(said("a", runlog.StopAttempted))
	w.want("entry", w.newest(), runlog.OperatorLetGo)
	w.wantRefusal(said("a", runlog.StopAttempted), domain.Stale)
	w.wantRefusal(said("a", runlog.QuestionAttempted), domain.Stale)

	w.do(from("a", w.finished(work, says("done"))))
	w.do(said("a", runlog.StopAttempted))
	w.want("blocked stops", w.s.Operator.BlockedStops, state.MaxBlocks+1)
}

func TestAStopPassesWhileTheRunWaitsOnSomeoneElse(t *testing.T) {
	for name, wait := range map[string]func(*world){
		"a pause":     func(w *world) { w.handOff("work"); w.send(runlog.Paused) },
		"a switch":    func(w *world) { w.switchOff("dispatch") },
		"a full stop": func(w *world) { w.handOff("work"); w.switchOff(state.SwitchWork) },
		"a person":    func(w *world) { w.operate("work", asksFor("docs/**")) },
		"a provider":  func(w *world) { w.finish("work", fails(domain.Quota)) },
	} {
		t.Run(name, func(t *testing.T) {
			w := operated(t, "")
			w.operate("plan", says("done"))
			wait(w)
			w.wantRefusal(said("a", runlog.StopAttempted), domain.Stale)
		})
	}
}

func TestOnlyAnOpenEscalationAuthorisesAQuestionAndOnlyOnce(t *testing.T) {
	w := operated(t, "")
	ask := func(fork string) runlog.Kind {
		ev := said("a", runlog.QuestionAttempted)
		ev.Conversation.Fork = fork
		w.do(ev)
		return w.newest()
	}
	w.operate("plan", asksWhich())
	w.want("about an elevation", ask(w.question().ID), runlog.QuestionDenied)
	w.operate("plan", chooses("x"))

	work := w.handOff("plan")
	w.do(claiming("a", work))
	request := from("a", w.finished(work, asksWhich()))
	request.Conversation.Escalates = true
	w.do(request)
	f := w.question()
	w.want("who is asked", f.With, runlog.Human)
	w.want("questions", []runlog.Kind{ask(""), ask(f.ID), ask(f.ID)}, []runlog.Kind{runlog.QuestionDenied, runlog.QuestionAllowed, runlog.QuestionDenied})
	w.want("the escalation", w.question().Status, state.Open)

	for w.s.Stalled().Denials < 20 {
		ask("")
	}
	w.wantRefusal(said("a", runlog.QuestionAttempted), domain.RateLimited)
}

// converse is a random event of one of three conversations, which may or may not be allowed it.
func (sim *simulation) converse() {
	id := pick(sim.dice, "a", "b", "c")
	if sim.s.Operator != nil && sim.chance(75) {
		id = sim.s.Operator.Conversation
	}
	ev := said(id, pick(sim.dice, runlog.OperatorAttached, runlog.StopAttempted, runlog.QuestionAttempted, runlog.HandoffClaimed))
	ev.Conversation.Client = "cli\xff"
	if len(sim.s.Visits) > 0 {
		v := pick(sim.dice, sim.s.Visits...)
		if ev.Conversation.Fork = v.Fork; v.Work != nil {
			ev.Work = v.Work.ID
		}
	}
	before := sim.where()
	for range pick(sim.dice, 1, 1, state.MaxBlocks+2) {
		_ = sim.try(ev)
	}
	sim.want("where the run is after "+string(ev.Kind), sim.where(), before)
}

// submitted has a handoff claimed by a conversation that may take it, if the run has an operator.
func (sim *simulation) submitted(v *state.Visit, ev runlog.Event) runlog.Event {
	if v.Phase != state.HandedOff || sim.s.Operator == nil {
		return ev
	}
	if v.Work.ClaimedBy == "" {
		for sim.s.Halted() {
			sim.release()
		}
		if sim.try(claiming(sim.s.Operator.Conversation, v.Work)) != nil {
			sim.apply(said("new"+sim.s.Head.Short(), runlog.OperatorAttached))
			sim.apply(claiming(sim.s.Operator.Conversation, v.Work))
		}
	}
	ev.Conversation = runlog.Conversation{ID: sim.s.Operator.Conversation, Escalates: sim.chance(50)}
	return ev
}

// operators holds the conversations' entries against books kept from the log alone.
func (a *audit) operators(before *state.State, e runlog.Sealed) {
	books := &a.conversations
	switch e.Kind {
	case runlog.OperatorAttached:
		books.Conversation = e.Event.Conversation.ID
	case runlog.HandoffClaimed:
		v := before.VisitOf(e.Work)
		work := v.Work
		judges := work.Kind == runlog.Dispatch || before.Fork(v.Fork).Kind == state.Declared
		if work.Writes() {
			books.writers = append(books.writers, books.Conversation)
		} else if judges && work.Commit != before.Baseline && slices.Contains(books.writers, books.Conversation) {
			a.fail("%s claimed the audit of its own change", books.Conversation)
		}
	case runlog.WorkFinished:
		failure := e.Event.Report.Failure
		withdrawn := failure != nil && failure.Kind == domain.Interrupted && e.Event.Conversation.ID == ""
		if books.Conversation != "" && before.VisitOf(e.Work).Phase == state.HandedOff && !withdrawn {
			a.want("who submitted", e.Event.Conversation.ID, books.Conversation)
		}
	case runlog.StopBlocked:
		books.BlockedStops++
		a.want("blocked stops", a.s.Operator.BlockedStops, books.BlockedStops)
		a.want("a block within the bound, of a run that is not paused", e.Attempt <= state.MaxBlocks && !before.Halted(), true)
	case runlog.QuestionAllowed:
		if slices.Contains(books.relayed, e.Fork) || before.Fork(e.Fork).With != runlog.Human {
			a.fail("%s did not authorise a question", e.Fork)
		}
		books.relayed = append(books.relayed, e.Fork)
	}
}

type conversationBooks struct {
	state.Operator
	writers, relayed []string
}
