//go:build chaos && linux

package chaos

import (
	"context"
	"slices"
	"sync"
	"syscall"
	"time"

	"chassis/domain/runlog"
)

// scene starts one run while no other is open, and acts once its worker has started. It returns when the run has closed.
func (w *world) scene(id string, act func(owner *node)) {
	j := job{shape: single, id: id}
	w.jobs = append(w.jobs, j)
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	var user sync.WaitGroup
	defer user.Wait()
	defer cancel()
	user.Go(func() { w.attend(ctx, j) })
	owner := -1
	if !w.await(func() bool {
		owner = slices.IndexFunc(w.nodes[:], func(n *node) bool { return slices.Contains(w.held(n), id) })
		return owner >= 0 && w.is(`count(*) > 0 FROM log WHERE run = $1 AND strpos(convert_from(body, 'UTF8'), $2) > 0`, id, string(runlog.WorkStarted))
	}) {
		w.t.Fatalf("%s was never seen at work", id)
	}
	act(w.nodes[owner])
	user.Wait()
}

// staleOwner wakes a frozen owner at the one moment when only the fence stands in its way:
// another node has the claim and has written nothing, so the log is just as the old owner left it.
func (w *world) staleOwner(id string) {
	w.scene(id, func(stale *node) {
		stale.signal(syscall.SIGSTOP)
		defer stale.signal(syscall.SIGCONT)
		for _, n := range w.nodes {
			n.proxy.takeovers.Lock()
			defer n.proxy.takeovers.Unlock()
		}
		if !w.await(func() bool { return len(w.held(stale)) == 0 }) {
			w.t.Fatalf("nobody took %s from the frozen %s", id, stale.life())
		}
		w.say("%s wakes, and %s has another owner", stale.life(), id)
		stale.signal(syscall.SIGCONT)
		// It offers its work's report before it removes the work's folders.
		if !w.await(func() bool { return len(stale.checkouts()) == 0 }) {
			w.t.Fatalf("%s did not let go of %s", stale.life(), id)
		}
	})
}

// deadOwner kills a run's owner, and returns how long it was, by the database's clock, until another node's worker started.
func (w *world) deadOwner(id string) (took time.Duration) {
	w.scene(id, func(owner *node) {
		dead := owner.life()
		w.kill(owner)
		var died time.Time
		must(w.t, w.db.QueryRow(context.Background(), `SELECT at FROM witness.deaths WHERE life = $1`, dead).Scan(&died))
		if !w.await(func() bool {
			commits, log := w.commits(id), w.log(id)
			i := slices.IndexFunc(commits, func(c commit) bool { return c.Life != dead && log[c.First-1].Kind == runlog.WorkStarted })
			if i >= 0 {
				took = commits[i].At.Sub(died)
			}
			return i >= 0
		}) {
			w.t.Fatalf("no other node worked on %s", id)
		}
		must(w.t, owner.start(0))
	})
	return took
}
