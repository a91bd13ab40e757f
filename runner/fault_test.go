package runner

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"chassis/domain"
	"chassis/domain/runlog"
	"chassis/domain/state"
	"chassis/runner/workspace/gittest"
)

func nodeFailures(log []runlog.Sealed) int {
	return len(slices.DeleteFunc(slices.Clone(log), func(e runlog.Sealed) bool {
		return e.Event == nil || e.Event.Report == nil || e.Event.Report.Failure == nil || e.Event.Report.Failure.Kind != domain.NodeFailed
	}))
}

func TestACheckWhoseHomeIsLostHasNotFailed(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `
terminals: {finished: success, broken: failure}
stages:
  - {id: work, agent: {prompt: Work., tools: [write]}, next: {done: check}}
  - {id: check, run: sh check.sh, next: {passed: finished, failed: broken}}
`)
	w.repo.Commit(gittest.Files{"check.sh": `[ "$CHASSIS_ATTEMPT" != 1 ] || ` + w.latch.Wait() + `; test -f file`})
	home := t.TempDir()
	server := w.server(Options{Home: home})
	w.start(server, "echo accepted >file; "+result("done"))
	check := w.latch.Await()
	mirrors, _ := filepath.Glob(filepath.Join(home, "mirrors", "*.git"))
	w.must(os.Rename(home, filepath.Join(t.TempDir(), "lost")))
	// A write that was under way leaves such a folder.
	w.must(os.MkdirAll(filepath.Join(mirrors[0], "refs", "runs"), 0o700))
	check.Release()

	run, log := w.closed(server)
	w.equal("the terminal", run.State.Ending.Terminal, "finished")
	w.equal("failures of the node", nodeFailures(log), 1)
	w.equal("the branch", w.repo.Git("show", "chassis/run:file"), "accepted")
}

func TestARunWaitsForRoomOnTheDisk(t *testing.T) {
	t.Parallel()
	w := newWorld(t, oneDispatch)
	w.repo.Commit(gittest.Files{".chassis/config.yaml": "min_free_disk: 900TB"})
	r := w.node(Options{})
	w.start(r, result("done"))
	sum := w.carry(r, "run", Waiting).Summary()
	w.equal("the status", sum.Status, state.StatusWaiting)
	w.equal("why", sum.Active[0].Hold.Kind, domain.NodeFailed)
	w.equal("dispatches", sum.Dispatches, 0)
}

func TestAHomeThatCouldNotBeWrittenIsTriedAgain(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	w := newWorld(t, oneDispatch)
	r, obstacle := w.node(Options{Home: home}), filepath.Join(home, "work")
	w.must(os.WriteFile(obstacle, nil, 0o600))
	w.equal("it fails", r.performer.UseHome(func() error { return nil }) != nil, true)
	w.must(os.Remove(obstacle))
	w.must(r.performer.UseHome(func() error { return nil }))
}
