package runner

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"chassis/runner/workspace"
	"chassis/storage"
)

func TestPruningTheDiskKeepsWhatIsNowhereElse(t *testing.T) {
	t.Parallel()
	w := newWorld(t, `
terminals: {written: success}
stages:
  - {id: write, agent: {prompt: Write., tools: [write], conversation: project}, next: {done: written}}
`)
	home := t.TempDir()
	r := w.node(Options{Home: home})
	w.start(r, `echo text | tee file >"$CHASSIS_STATE/memory"; `+result("done"))
	run := w.carry(r, "run", Closed)

	plan, err := Prepare(w.ctx, Request{Profile: "sample", Repository: w.repo.Dir, ID: "edited", Provider: "handoff", By: "test"})
	w.must(err)
	_, _, err = r.Start(w.ctx, plan)
	w.must(err)
	edit := filepath.Join(w.carry(r, "edited", Waiting).Summary().Handoffs[0].Checkout, "edit")
	w.must(os.WriteFile(edit, []byte("not submitted"), 0o600))
	conversations := func() int64 {
		p, err := r.Prune(w.ctx, storage.Retention{Transcripts: time.Microsecond}, false)
		w.must(err)
		return p.Conversations.Count
	}
	w.equal("conversations pruned beside an open run", conversations(), 0)
	_, err = r.Cancel(w.ctx, "edited", "test", "")
	w.must(err)
	w.carry(r, "edited", Closed)

	w.equal("conversations pruned, and then again", []int64{conversations(), conversations()}, []int64{1, 0})

	prune := func(age time.Duration) int64 {
		p, err := r.Prune(w.ctx, storage.Retention{Checkouts: age}, false)
		w.must(err)
		return p.Checkouts.Count
	}
	parts := func(id string) int { return len(workspace.PartsOf(filepath.Join(home, "mirrors"), id)) }
	w.equal("pruned while young", prune(time.Hour), 0)
	w.equal("pruned when old", prune(time.Microsecond), 1)
	w.equal("parts left", []int{parts("run"), parts("edited")}, []int{0, 1})
	_, err = os.Stat(edit)
	w.must(err)

	// The commit comes back from the database, without the branch.
	w.repo.Sh("git branch -D chassis/run; git reflog expire --expire=now --all; git gc --quiet --prune=now")
	diff, err := r.Diff(w.ctx, run, run.State.Commit())
	w.must(err)
	w.equal("the diff has the change", strings.Contains(string(diff), "+text"), true)
}
