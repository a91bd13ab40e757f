package runner

import (
	"context"
	"errors"
	"os"
	"syscall"
	"testing"
	"time"

	"chassis/domain/profile"
	"chassis/domain/runlog"
)

const oneDispatch = `
terminals: {finished: success}
stages:
  - {id: work, agent: {prompt: Work., tools: [write]}, next: {done: finished}}
`

func TestAKilledOwnersRunGoesOnElsewhereAndRefillsNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `
terminals: {finished: success}
stages:
  - {id: first, agent: {prompt: Work., tools: [write]}, next: {done: second}}
  - {id: second, retries: 1, agent: {prompt: Work.}, next: {done: finished}}
`)
	w.start(w.node(Options{}), `case $CHASSIS_STAGE$CHASSIS_ATTEMPT in
		first1) echo accepted >file; `+result("done")+` ;;
		second2) `+w.latch.Detached()+`; sleep 600 ;;
		*) test -f file && `+result("wrong$CHASSIS_ATTEMPT")+` ;;
		esac`)
	home := t.TempDir()
	owner := w.owner(home, "run")
	descendant := w.latch.Await()
	w.must(owner.Process.Kill())
	descendant.AwaitEnd()

	// The server has a home of its own, so the accepted commit can only come from the database.
	run, log := w.closed(w.server(Options{}))
	w.equal("the terminal", run.State.Ending.Terminal, profile.Elevated)
	w.equal("takeovers", count(log, runlog.TakenOver), 1)
	w.equal("refusals", count(log, runlog.ResultRefused), 2)
	w.equal("dispatches", run.Summary().Dispatches, 4)
	w.equal("manual resumes", run.Summary().ManualResumes, 0)
	w.equal("the branch", w.repo.Git("show", "chassis/run:file"), "accepted")

	if len(checkouts(home)) == 0 {
		t.Fatal("the killed owner left no checkout to tidy")
	}
	w.server(Options{Home: home})
	w.eventually("the dead owner's checkouts are removed", func() bool { return len(checkouts(home)) == 0 })
}

func TestAnOwnerThatWakesAfterItsLeaseWritesNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t, oneDispatch)
	w.start(w.node(Options{}), w.latch.Wait()+`; echo "attempt $CHASSIS_ATTEMPT" >file; `+result("done"))
	owner := w.owner(t.TempDir(), "run")
	stale := w.latch.Await()
	w.must(owner.Process.Signal(syscall.SIGSTOP))
	server := w.server(Options{})
	current := w.latch.Await()
	before, err := server.db.Run(w.ctx, "run")
	w.must(err)

	stale.Release()
	w.must(owner.Process.Signal(syscall.SIGCONT))
	w.must(owner.Wait())
	after, err := server.db.Run(w.ctx, "run")
	w.must(err)
	w.equal("the log's head", after.Head, before.Head)
	w.equal("the owner", after.Owner, server.Node())

	current.Release()
	run, _ := w.closed(server)
	w.equal("success", run.State.Ending.Success, true)
	w.equal("the branch", w.repo.Git("show", "chassis/run:file"), "attempt 2")
}

func TestASecondServerLeavesLiveRunsAlone(t *testing.T) {
	t.Parallel()
	w := newWorld(t, oneDispatch)
	const lease = 5 * time.Second
	home := t.TempDir()
	first := w.server(Options{Home: home, Lease: lease})
	w.start(first, w.latch.Wait()+"; echo kept >file; "+result("done"))
	worker := w.latch.Await()

	// Only renewals keep the claim for this long.
	second := w.server(Options{Home: home})
	select {
	case <-time.After(lease + 2*sweepInterval):
	case <-w.ctx.Done():
	}
	worker.Release()
	run, log := w.closed(second)
	w.equal("takeovers", count(log, runlog.TakenOver), 0)
	w.equal("dispatches", run.Summary().Dispatches, 1)
	w.equal("the branch", w.repo.Git("show", "chassis/run:file"), "kept")
}

func TestAStoppedCarryReleasesTheRunAndSpendsNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t, oneDispatch)
	r := w.node(Options{})
	w.start(r, w.latch.Wait()+"; "+result("done"))
	// That is more often than a worker may crash.
	for range 4 {
		ctx, cancel := context.WithCancel(w.ctx)
		carried := make(chan error)
		go func() {
			_, err := r.Carry(ctx, "run", Closed)
			carried <- err
		}()
		worker := w.latch.Await()
		cancel()
		w.equal("Carry was cancelled", errors.Is(<-carried, context.Canceled), true)
		w.equal("the worker is alive", worker.Alive(), false)
	}
	server := w.server(Options{})
	w.latch.Await().Release()
	run, log := w.closed(server)
	w.equal("success", run.State.Ending.Success, true)
	w.equal("takeovers", count(log, runlog.TakenOver), 0)
}

func TestALostHomeIsRebuiltWithUncommittedChangesToo(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `
terminals: {finished: success}
stages:
  - {id: work, agent: {prompt: Work., tools: [write]}, next: {done: check}}
  - {id: check, run: cmp draft copy, next: {passed: finished, failed: elevated}}
`)
	home := t.TempDir()
	first := w.node(Options{Home: home})
	w.repo.Sh("echo unsaved >draft")
	p := w.plan("run", w.latch.Wait()+"; cp draft copy; "+result("done"))
	p.IncludeUncommitted = true
	_, _, err := first.StartHere(w.ctx, p, Waiting)
	w.must(err)
	worker := w.latch.Await()
	_, err = first.Pause(w.ctx, "run", "test")
	w.must(err)
	worker.Release()
	w.equal("the paused run's stage", *w.carry(first, "run", Waiting).Summary().Stage, "check")
	first.Close()
	w.must(os.RemoveAll(home))
	w.repo.Sh("rm draft")

	second := w.server(Options{Home: home})
	_, err = second.Resume(w.ctx, "run", "test")
	w.must(err)
	run, _ := w.closed(second)
	w.equal("success", run.State.Ending.Success, true)
	w.equal("the branch", w.repo.Git("show", "chassis/run:copy"), "unsaved")
}
