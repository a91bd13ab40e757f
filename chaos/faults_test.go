//go:build chaos && linux

package chaos

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"chassis/storage"
)

// play runs a wave to its end. Nothing is left broken after it.
func (w *world) play(jobs []job, faults ...fault) {
	w.jobs = append(w.jobs, jobs...)
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	var ids []string
	var entries int
	var users, strikes sync.WaitGroup
	for i, j := range jobs {
		ids, entries = append(ids, j.id), entries+j.entries
		users.Go(func() {
			time.Sleep(time.Duration(i) * 2 * glance)
			w.attend(ctx, j)
		})
	}
	over := make(chan struct{})
	for _, f := range faults {
		strikes.Go(func() {
			// Progress and not time sets it off, so that it strikes mid-run on a machine of any speed.
			w.await(func() bool {
				return isClosed(over) || w.is(`sum(seq) >= $2 FROM runs WHERE id = ANY ($1)`, ids, entries*f.percent/100)
			})
			if err := w.strike(f); err != nil {
				w.t.Errorf("%s: %v", f.kind, err)
			}
		})
	}
	users.Wait()
	close(over)
	strikes.Wait()
	for _, n := range w.nodes {
		if !n.alive() {
			w.t.Errorf("%s has ended by itself", n.life())
		}
	}
	if ctx.Err() != nil {
		w.t.Errorf("the runs did not all close within %s", patience)
	}
	if w.t.Failed() {
		w.judge(w.gather())
		w.t.FailNow()
	}
}

func (w *world) strike(f fault) error {
	n := w.nodes[f.node]
	if f.kind == restarted || f.kind == crashed || f.kind == repliesLost {
		w.say("%s", f.kind)
	} else {
		within(2*time.Second, func() bool { return len(w.held(n)) > 0 })
		w.say("%s of %s, which owns %s", f.kind, n.life(), strings.Join(w.held(n), " "))
	}
	w.faulting.RLock()
	defer w.faulting.RUnlock()
	switch f.kind {
	case killed:
		w.kill(n)
		return n.start(f.skew)
	case frozen:
		n.signal(syscall.SIGSTOP)
		w.outlastLease(n)
		n.signal(syscall.SIGCONT)
	case partitioned:
		n.proxy.flow.Lock()
		w.outlastLease(n)
		n.proxy.flow.Unlock()
	case restarted:
		return w.restartDatabase(syscall.SIGINT)
	case crashed:
		return w.restartDatabase(syscall.SIGQUIT)
	case dropped:
		for i := range f.times {
			n.proxy.cut(i%2 == 0)
			time.Sleep(3 * glance)
		}
	case repliesLost:
		// What a node does not lose in this wave, it loses later.
		for _, n := range w.nodes {
			n.proxy.toLose.Add(int64(f.times))
		}
	case homeLost:
		return w.loseHome(n)
	case diskFull:
		return w.keepDiskFull(n, time.Duration(f.times)*time.Second)
	}
	return nil
}

func (w *world) kill(n *node) {
	life := n.life()
	// While the database is away, the death goes unmeasured.
	_, _ = w.db.Exec(context.Background(), `INSERT INTO witness.deaths (life) VALUES ($1)`, life)
	n.stop(syscall.SIGKILL)
}

// outlastLease returns once a lease has passed and other nodes have had time to take the node's runs.
func (w *world) outlastLease(n *node) {
	time.Sleep(storage.DefaultLease + time.Second)
	within(storage.DefaultLease/2, func() bool { return len(w.held(n)) == 0 })
}

// restartDatabase signals the server. Its keeper starts it again.
func (w *world) restartDatabase(how syscall.Signal) error {
	w.restarting.Lock()
	defer w.restarting.Unlock()
	var record string
	var since time.Time
	if !w.await(func() bool {
		return w.db.QueryRow(context.Background(), `SELECT pg_read_file('postmaster.pid'), pg_postmaster_start_time()`).Scan(&record, &since) == nil
	}) {
		return errors.New("the database does not answer")
	}
	first, _, _ := strings.Cut(record, "\n")
	pid, err := strconv.Atoi(first)
	if err != nil || pid <= 1 {
		return fmt.Errorf("the server's process id is %q", first)
	}
	if err := syscall.Kill(pid, how); err != nil {
		return err
	}
	if !w.await(func() bool { return w.is(`pg_postmaster_start_time() > $1`, since) }) {
		return errors.New("the database did not come back")
	}
	w.db.Reset()
	return nil
}

// loseHome takes the whole folder from under a node that is running.
func (w *world) loseHome(n *node) error {
	home := w.disks.outside(n.home())
	if err := os.Rename(home, home+".lost"); err != nil {
		return err
	}
	// Programs that were started in it may still be writing there.
	var err error
	w.await(func() bool { err = os.RemoveAll(home + ".lost"); return err == nil })
	return err
}

func (w *world) keepDiskFull(n *node, length time.Duration) error {
	path := filepath.Join(w.disks.outside(n.disk), "ballast")
	ballast, err := os.Create(path)
	if err != nil {
		return err
	}
	within(length, func() bool { err = n.fillDisk(ballast); return err != nil })
	return errors.Join(err, ballast.Close(), os.Remove(path))
}
