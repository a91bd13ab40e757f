package runner

import (
	"fmt"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"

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

func TestAFollowerOutlastsTheLossOfItsConnections(t *testing.T) {
	t.Parallel()
	// The log is longer than one read.
	w := newWorld(t, pureGates(100))
	r := w.node(Options{})
	w.start(r, "")
	run := w.carry(r, "run", Closed)
	admin, err := pgx.Connect(w.ctx, w.address)
	w.must(err)
	defer admin.Close(w.ctx)
	var seen int64
	w.must(r.Follow(w.ctx, "run", 0, func(e runlog.Sealed) (err error) {
		if seen++; e.Seq == 1 {
			_, err = admin.Exec(w.ctx, `
				SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()`)
		}
		return err
	}))
	w.equal("entries", seen, run.State.Seq)
}
