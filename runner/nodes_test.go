package runner

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"chassis/domain"
	"chassis/domain/runlog"
	"chassis/runner/workspace/gittest"
	"chassis/storage"
)

func TestANodeHasRoomBelowItsShare(t *testing.T) {
	node := func(runs, parallel int, declined ...string) storage.Peer {
		return storage.Peer{Runs: runs, Parallel: parallel, Declined: declined}
	}
	for _, tc := range []struct {
		name    string
		own     storage.Peer
		peers   []storage.Peer
		unowned int
		want    bool
	}{
		{"alone", node(500, 1), nil, 1, true},
		{"level with the other", node(3, 8), []storage.Peer{node(3, 8)}, 1, true},
		{"ahead of the other", node(1, 8), []storage.Peer{node(0, 8)}, 1, false},
		{"ahead, in a burst", node(4, 8), []storage.Peer{node(0, 8)}, 6, true},
		{"at half of the burst", node(5, 8), []storage.Peer{node(0, 8)}, 5, false},
		{"four times the size", node(7, 32), []storage.Peer{node(2, 8)}, 1, true},
		{"ahead of one that cannot", node(5, 8), []storage.Peer{node(5, 8), node(0, 8, "run")}, 1, true},
	} {
		if got := hasRoom(tc.own, tc.peers, "run", tc.unowned); got != tc.want {
			t.Errorf("%s: got %v", tc.name, got)
		}
	}
}

// stranded waits until the run "run" says that no node takes it, for that cause.
func (w *world) stranded(r *Runner, cause string) {
	w.Helper()
	w.eventually("no node takes the run: "+cause, func() bool {
		causes, err := r.Stranded(w.ctx, "run")
		w.must(err)
		return strings.Contains(fmt.Sprint(causes), cause)
	})
}

func nodesOf(log []runlog.Sealed) (nodes []string) {
	for _, e := range log {
		if e.Kind == runlog.WorkStarted && e.Event.Launch.Provider != "" {
			nodes = append(nodes, e.Event.Launch.Node)
		}
	}
	return nodes
}

func TestARunMovesToTheNodeThatHasEachProvider(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `
terminals: {finished: success}
stages:
  - {id: write, agent: {provider: one, prompt: Work., tools: [write]}, next: {done: audit}}
  - {id: audit, agent: {provider: two, prompt: Work.}, next: {done: finished}}
`)
	w.repo.Commit(gittest.Files{
		".chassis/config.yaml": "providers: {one: {command: sh one.sh}, two: {command: sh two.sh}}",
		"one.sh":               "touch file; " + result("done"), "two.sh": "test -f file && " + result("done"),
	})
	web := w.server(Options{Role: domain.WebNode})
	w.start(web, "")
	w.stranded(web, "No node that drives runs is up")
	first := w.server(Options{Providers: []string{"one"}})
	w.stranded(web, first.Node()+": The provider two is not among its --providers")

	// A command that cannot do it either leaves it alone.
	_, err := w.node(Options{Providers: []string{"one"}}).Carry(w.ctx, "run", Closed)
	w.equal("whether the command is refused", domain.IsRefusal(err, domain.Conflict), true)
	acquired, _, err := web.db.Acquire(w.ctx, "run", "test", shortLease)
	w.must(err)
	w.equal("the claims before this one", acquired.Fence-1, 1)
	w.must(web.db.Release(w.ctx, acquired.Claim))

	second := w.server(Options{Providers: []string{"two"}})
	run, log := w.closed(web)
	w.equal("success", run.State.Ending.Success, true)
	w.equal("the nodes of the dispatches", nodesOf(log), []string{first.Node(), second.Node()})
	w.equal("failed starts and takeovers", count(log, runlog.WorkDeferred)+count(log, runlog.TakenOver), 0)
}

func TestARunWaitsForWhatANodeLacksAndSpendsNothing(t *testing.T) {
	t.Parallel()
	for name, cause := range map[string]string{"folder": "has no repository at", "remote": "cannot be read", "commit": "does not hold the commit"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, editingProfile)
			starter := w.node(Options{})
			origin, gone := w.remote(starter), w.repo.Dir
			if name == "remote" {
				gone = origin.Dir
				_, err := starter.StartRegistered(w.ctx, Registered{Repository: "shop", Profile: "sample", ID: "run", By: "test"})
				w.must(err)
			} else {
				w.start(starter, "")
			}
			away := filepath.Join(t.TempDir(), "away")
			w.must(os.Rename(gone, away))
			if name == "commit" {
				w.must(os.Mkdir(gone, 0o755))
				gittest.At(t, gone).Git("init", "--quiet")
			}
			server := w.server(Options{})
			w.stranded(server, cause)
			w.must(os.RemoveAll(gone))
			w.must(os.Rename(away, gone))
			run, log := w.closed(server)
			w.equal("success", run.State.Ending.Success, true)
			w.equal("failed starts", count(log, runlog.WorkDeferred), 0)
		})
	}
}

func TestAnAgentCLIWithoutACredentialIsNotOffered(t *testing.T) {
	t.Parallel()
	w := newWorld(t, oneDispatch)
	web, bin := w.server(Options{Role: domain.WebNode}), t.TempDir()
	p, err := Prepare(w.ctx, Request{Profile: "sample", Repository: w.repo.Dir, ID: "run", Provider: "claude"})
	w.must(err)
	_, _, err = web.Start(w.ctx, p)
	w.must(err)
	w.must(os.WriteFile(filepath.Join(bin, "claude"), []byte("#!/bin/sh\nexit 1\n"), 0o755))
	w.environ = []string{"PATH=" + bin, "HOME=" + bin}
	w.stranded(w.server(Options{}), "has no key and no login")
}

func TestAHandoffIsLaidOutOnlyByANodeThatTakesHandoffs(t *testing.T) {
	t.Parallel()
	w := newWorld(t, oneDispatch)
	other := w.server(Options{Providers: []string{"command"}})
	p, err := Prepare(w.ctx, Request{Profile: "sample", Repository: w.repo.Dir, ID: "run", Provider: "handoff"})
	w.must(err)
	_, _, err = other.Start(w.ctx, p)
	w.must(err)
	w.stranded(other, "The provider handoff is not among its --providers")

	desk := w.server(Options{Providers: []string{"handoff"}})
	w.eventually("the handoff is in that node's home", func() bool {
		_, err := desk.Checkout(w.ctx, "run", 0)
		return err == nil
	})
}

func TestAProvidersLimitHoldsOverNodesAndOutlivesAHolder(t *testing.T) {
	t.Parallel()
	w := newWorld(t, oneDispatch)
	w.repo.Commit(gittest.Files{
		".chassis/config.yaml": "provider: script\nproviders: {script: {command: sh worker.sh, parallel: 1}}",
		"worker.sh":            w.latch.Wait() + "; " + result("done"),
	})
	r := w.node(Options{})
	_, _, err := r.Start(w.ctx, w.plan("holder", ""))
	w.must(err)
	owner := w.owner(t.TempDir(), "holder")
	held := w.latch.Await()
	_, _, err = r.StartHere(w.ctx, w.plan("run", ""), Closed)
	w.must(err)
	w.eventually("the second has its own home's place", func() bool {
		places, _ := filepath.Glob(filepath.Join(r.performer.Home, "slots", "provider-*", "0"))
		return len(places) > 0
	})
	// A third run, with no limit, goes from start to end meanwhile.
	_, _, err = r.StartHere(w.ctx, w.plan("free", result("done")), Closed)
	w.must(err)
	w.carry(r, "free", Closed)
	waiting, err := r.Load(w.ctx, "run")
	w.must(err)
	w.equal("the second's dispatches", waiting.Summary().Dispatches, 0)

	w.must(owner.Process.Kill())
	held.AwaitEnd()
	w.latch.Await().Release()
	run, _ := w.closed(r)
	w.equal("success", run.State.Ending.Success, true)
}

func TestABurstOfRunsIsSpreadOverTheNodes(t *testing.T) {
	t.Parallel()
	w := newWorld(t, oneDispatch)
	starter := w.node(Options{})
	// These take one piece of work at a time, so their runs stay theirs cheaply.
	w.server(Options{Parallel: 1})
	w.server(Options{Parallel: 1})
	owned := func() (loads []int) {
		nodes, err := starter.Nodes(w.ctx)
		w.must(err)
		for _, n := range nodes {
			loads = append(loads, len(n.Runs))
		}
		return loads
	}
	w.eventually("both are up", func() bool { return len(owned()) == 2 })
	for i := range 6 {
		_, _, err := starter.Start(w.ctx, w.plan(fmt.Sprint("run", i), "sleep 600"))
		w.must(err)
	}
	w.eventually("every run has an owner", func() bool {
		loads := owned()
		return len(loads) == 2 && loads[0]+loads[1] == 6
	})
	w.equal(fmt.Sprint("whether both have some of ", owned()), slices.Contains(owned(), 0), false)
}

func TestAFiringIsLeftToANodeThatHasTheRepository(t *testing.T) {
	t.Parallel()
	w := newWorld(t, scheduledProfile)
	s, r, _ := w.scheduled("0 1 * * *")
	w.must(r.db.AnnounceNode(w.ctx, storage.Presence{Name: "other", Role: domain.RunnerNode}, patience))
	away := filepath.Join(t.TempDir(), "away")
	w.must(os.Rename(w.repo.Dir, away))
	w.fired(s.NextAt, "refused", r)
	w.must(os.Rename(away, w.repo.Dir))
	w.fired(s.NextAt, "started", r)
}
