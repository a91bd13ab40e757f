package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"chassis/domain/state"
	"chassis/runner/workspace/gittest"
)

// fire starts the schedule's run, and carries it to a success on a node that has never seen the repository.
func fire(t *testing.T, term terminal, name string) state.Summary {
	t.Helper()
	var started state.Summary
	must(t, json.Unmarshal([]byte(term.run(0, "schedule", "run", name, "--json")), &started))
	term.with("CHASSIS_HOME="+filepath.Join(t.TempDir(), "other")).run(0, "resume", started.ID)
	term.run(0, "verify", started.ID)
	return term.summary(started.ID)
}

func TestAScheduledContractIsDeliveredToARemote(t *testing.T) {
	t.Parallel()
	s := newContractJob(t, "direct_main_required", "")
	url := "file://" + s.origin.Dir
	s.run(2, "repo", "add", "shop", "ext::true")
	s.run(0, "repo", "add", "shop", url)
	add := []string{"schedule", "add", "nightly", "contract", "--repo=shop", "--cron=0 2 * * *", "--zone=Asia/Tokyo", fromIssue}
	s.run(2, append(add, "--ref=main")...)
	s.holds("the reply", s.run(0, add...), "02:00 JST")
	s.run(0, "schedule", "pause", "nightly")
	s.moveMain(gittest.Files{"theirs": "pushed since"})

	run := fire(t, s.terminal, "nightly")
	s.same("the run", []any{run.Terminal, run.Repository, s.github.Issues()[0].State}, []any{"delivered", url, "closed"})
	s.same("main and the branch", []any{s.origin.Head(), s.origin.Git("rev-parse", *run.Branch)}, []any{run.Commit, run.Commit})
	s.holds("the list", s.run(0, "schedule", "list"), "paused by", "started")
	s.holds("the firings", s.run(0, "schedule", "show", "nightly"), run.ID)
	s.run(0, "defect", "list", "--repo", url)
	s.run(0, "schedule", "resume", "nightly")
	s.run(0, "schedule", "remove", "nightly")
	s.run(0, "repo", "remove", "shop")
}

func TestAScheduledPlanIsDeliveredToARemote(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS("../../examples/auto")))
	repo := gittest.At(t, dir)
	repo.Git("init", "--quiet", "--initial-branch=main")
	repo.Commit(gittest.Files{".chassis/config.yaml": "providers: {scripted: {command: sh scripted-worker.sh}}\n"})
	origin, term := repo.Publish(), newTerminal(t, dir)
	term.run(0, "repo", "add", "shop", "file://"+origin.Dir)
	term.run(0, "schedule", "add", "plan", "auto", "--repo=shop", "--cron=@weekly", "--zone=UTC", "--input=plan=@plan.md", "--provider=scripted")

	run := fire(t, term, "plan")
	equal(t, "the terminal", *run.Terminal, "delivered")
	equal(t, "main", origin.Head(), run.Commit)
}
