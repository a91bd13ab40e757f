package runner

import (
	"fmt"
	"sync"
	"testing"

	"chassis/domain/runlog"
)

func TestFollowersSeeNoGapAndNoRepeat(t *testing.T) {
	t.Parallel()
	w := newWorld(t, pureGates(300))
	owner, remote := w.node(Options{}), w.node(Options{})
	w.start(owner, "")
	closed := make(chan struct{})
	type follower struct {
		node  *Runner
		after int64
		// slow falls further behind than any node keeps in memory.
		slow bool
		seen []int64
	}
	var followers []*follower
	for _, node := range []*Runner{owner, remote} {
		followers = append(followers, &follower{node: node}, &follower{node: node, after: 400},
			&follower{node: node, slow: true}, &follower{node: node, after: 1 << 40})
	}
	var following sync.WaitGroup
	for _, f := range followers {
		following.Go(func() {
			err := f.node.Follow(w.ctx, "run", f.after, func(e runlog.Sealed) error {
				if f.seen = append(f.seen, e.Seq); f.slow {
					<-closed
				}
				return nil
			})
			if err != nil {
				t.Errorf("following after %d: %v", f.after, err)
			}
		})
	}
	// Another node's entries come between the owner's.
	following.Go(func() {
		for i := range 10 {
			if err := remote.Switch(w.ctx, "operator", i%2 == 0, "test"); err != nil {
				t.Error(err)
			}
		}
	})
	run, err := owner.Carry(w.ctx, "run", Closed)
	close(closed)
	following.Wait()
	w.must(err)
	for _, f := range followers {
		var want []int64
		for seq := f.after + 1; seq <= run.State.Seq; seq++ {
			want = append(want, seq)
		}
		w.equal(fmt.Sprint("entries after ", f.after), f.seen, want)
	}
	w.closed(remote)

	found, err := remote.History(w.ctx, "run", HistoryFilter{Stage: "gate_7"})
	w.must(err)
	w.equal("the entries of one stage", len(found), 3)
}
