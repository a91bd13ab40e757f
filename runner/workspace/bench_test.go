package workspace_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"chassis/runner/workspace"
	"chassis/runner/workspace/gittest"
)

func largeFixture(b *testing.B) fixture {
	files := gittest.Files{}
	for i := range 10_000 {
		files[fmt.Sprintf("pkg%d/sub%d/file%d.txt", i%50, i%500, i)] = strings.Repeat(fmt.Sprintf("line %d\n", i), 100)
	}
	return mirror(b, gittest.New(b, files))
}

func runIn(dir string, command ...string) {
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir = dir
	check(cmd.Run())
}

// comparison times a task and its yardstick in turns, so that both meet the same load.
type comparison struct{ task, yardstick time.Duration }

func timed(total *time.Duration, work func()) {
	start := time.Now()
	work()
	*total += time.Since(start)
}

func (c comparison) report(b *testing.B) {
	b.ReportMetric(c.task.Seconds()*1000/float64(b.N), "ms/op")
	b.ReportMetric(c.yardstick.Seconds()*1000/float64(b.N), "yardstick-ms/op")
	b.ReportMetric(float64(c.task)/float64(c.yardstick), "ratio")
	b.ReportMetric(0, "ns/op")
}

// BenchmarkGateOnUnchangedCommit compares a command in a reused checkout with
// the bare command plus git status. The aim is a ratio of at most 3.
func BenchmarkGateOnUnchangedCommit(b *testing.B) {
	f := largeFixture(b)
	pool := f.pool(b.TempDir())
	gate := func() {
		lease := must(pool.Lease(b.Context(), f.base, workspace.LeaseOptions{}))
		runIn(lease.Dir, "sh", "-c", "true")
		lease.Release()
	}
	gate()
	// Git reads again the files that are as new as its index, which would flatter the ratio.
	f.user.Sh("sleep 1; git update-index --force-write-index --refresh")
	var c comparison
	for b.Loop() {
		timed(&c.task, gate)
		timed(&c.yardstick, func() {
			runIn(f.user.Dir, "sh", "-c", "true")
			runIn(f.user.Dir, "git", "status", "--porcelain")
		})
	}
	c.report(b)
}

// BenchmarkFourteenReaders compares 14 shared leases from an empty pool with one
// checkout. The aim is a ratio of at most 2.
func BenchmarkFourteenReaders(b *testing.B) {
	f := largeFixture(b)
	var c comparison
	for b.Loop() {
		pool := f.pool(b.TempDir())
		timed(&c.task, func() {
			for _, lease := range leaseAtOnce(f, pool, 14, workspace.LeaseOptions{Shared: true}) {
				lease.Release()
			}
		})
		timed(&c.yardstick, func() { must(f.repo.Checkout(b.Context(), f.base, filepath.Join(b.TempDir(), "work"))) })
	}
	c.report(b)
}
