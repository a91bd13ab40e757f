package runner

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"chassis/domain"
	"chassis/domain/profile"
	"chassis/domain/runlog"
)

func TestOfSimultaneousAnswersOneCounts(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `
terminals: {shipped: success, refused: failure}
stages:
  - {id: ask, fork: {question: Ship it, options: [ship, refuse]}, next: {ship: shipped, refuse: refused}}
`)
	nodes := []*Runner{w.node(Options{}), w.node(Options{}), w.node(Options{})}
	w.start(nodes[0], "")
	asked := w.carry(nodes[0], "run", Waiting).Summary().Escalation
	errs := make([]error, 12)
	var answering sync.WaitGroup
	for i := range errs {
		answering.Go(func() {
			user := domain.User{Name: fmt.Sprint("approver-", i), Role: domain.Approver}
			_, errs[i] = nodes[i%3].Answer(w.ctx, user, Answer{Fork: asked.ID, Choice: asked.Choices[i%2], Digest: asked.Digest})
		})
	}
	answering.Wait()
	run, log := w.closed(nodes[0])
	w.equal("answers", count(log, runlog.Answered), 1)
	winner := run.State.Fork(asked.ID).Person
	for i, err := range errs {
		if fmt.Sprint("approver-", i) == winner {
			w.must(err)
			w.equal("success", run.State.Ending.Success, i%2 == 0)
		} else if !domain.IsRefusal(err, domain.AlreadyAnswered) || !strings.HasPrefix(err.Error(), winner+" already") {
			t.Errorf("%s won, and approver-%d was told: %v", winner, i, err)
		}
	}
}

func TestCancellingEndsDescendantsAndKeepsCommits(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `
terminals: {finished: success}
stages:
  - {id: first, agent: {prompt: Work., tools: [write]}, next: {done: second}}
  - {id: second, agent: {prompt: Work.}, next: {done: finished}}
`)
	home := t.TempDir()
	server := w.server(Options{Home: home})
	w.start(server, `if [ $CHASSIS_STAGE = second ]; then trap "" TERM; `+w.latch.Detached()+`; sleep 600; fi; echo kept >file; `+result("done"))
	descendant := w.latch.Await()
	_, err := w.node(Options{}).Cancel(w.ctx, "run", "test", "")
	w.must(err)
	descendant.AwaitEnd()
	run, _ := w.closed(server)
	w.equal("the terminal", run.State.Ending.Terminal, profile.Cancelled)
	w.equal("the branch", w.repo.Git("show", "chassis/run:file"), "kept")
	w.eventually("the checkouts are removed", func() bool { return len(checkouts(home)) == 0 })
}

func TestAServerWakesForASwitchAndForAnExpiry(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `
terminals: {shipped: success, unanswered: failure}
stages:
  - {id: work, agent: {prompt: Work.}, next: {done: ask}}
  - {id: ask, fork: {question: Ship it, options: [ship, wait], expires: 1s}, next: {ship: shipped, wait: shipped, expired: unanswered}}
`)
	other := w.node(Options{})
	w.must(other.Switch(w.ctx, "dispatch", true, "test"))
	w.start(other, result("done"))
	w.equal("dispatches", w.carry(other, "run", Waiting).Summary().Dispatches, 0)
	w.server(Options{})
	w.must(other.Switch(w.ctx, "dispatch", false, "test"))
	run, _ := w.closed(other)
	w.equal("the terminal", run.State.Ending.Terminal, "unanswered")
	w.equal("manual resumes", run.Summary().ManualResumes, 0)
}

func TestARegisteredRunReadsItsProfileFromTheBaseCommit(t *testing.T) {
	t.Parallel()
	w := newWorld(t, pureGates(1))
	w.repo.Sh("echo broken >.chassis/profiles/sample.yaml")
	server := w.server(Options{})
	w.must(server.db.AddRepository(w.ctx, "shop", w.repo.Dir))
	for _, req := range []Registered{
		{Repository: w.repo.Dir, Profile: "sample"},
		{Repository: "shop", Profile: w.repo.Dir + "/.chassis/profiles/sample.yaml"},
		{Repository: "shop", Profile: "sample", Provider: "handoff"},
	} {
		if _, err := server.StartRegistered(w.ctx, req); !domain.IsRefusal(err, domain.NotFound) && !domain.IsRefusal(err, domain.Invalid) {
			t.Errorf("%+v gave %v", req, err)
		}
	}
	_, err := server.StartRegistered(w.ctx, Registered{Repository: "shop", Profile: "sample", ID: "run"})
	w.must(err)
	run, _ := w.closed(server)
	w.equal("success", run.State.Ending.Success, true)
}

func TestSwitchesFlippedTogetherAllReachARun(t *testing.T) {
	t.Parallel()
	w := newWorld(t, oneDispatch)
	r := w.node(Options{})
	w.start(r, result("done"))
	names := []string{"dispatch", "fork:a", "fork:b", "fork:c", "operator", "provider:a", "provider:b", "rules"}
	var flipping sync.WaitGroup
	for _, name := range names {
		flipping.Go(func() {
			if err := r.Switch(w.ctx, name, true, "test"); err != nil {
				t.Error(err)
			}
		})
	}
	flipping.Wait()
	off := 0
	w.must(r.Log(w.ctx, "run", 0, func(e runlog.Sealed) error {
		if e.Kind == runlog.SwitchesChanged {
			if len(e.Event.Off) < off {
				t.Errorf("entry %d turns a switch on again: %v", e.Seq, e.Event.Off)
			}
			off = len(e.Event.Off)
		}
		return nil
	}))
	w.equal("switches off", off, len(names))
}
