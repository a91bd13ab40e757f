package workspace_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"chassis/domain"
	"chassis/runner/workspace"
	"chassis/runner/workspace/gittest"
)

func (f fixture) pool(dir string) *workspace.Pool {
	pool := must(workspace.NewPool(f.repo, dir))
	f.t.Cleanup(func() { check(pool.Close()) })
	return pool
}

// setUp counts its runs, and fails unless it starts from a clean checkout.
func (f fixture) setUp(runs *atomic.Int32) workspace.LeaseOptions {
	return workspace.LeaseOptions{Prepare: func(_ context.Context, dir string) error {
		runs.Add(1)
		f.sh(dir, `test -z "$(git status --porcelain --ignored)"; mkdir build; echo dep >build/dep; echo set-up >>.gitignore`)
		return nil
	}}
}

func TestLeaseRemovesEveryLeftover(t *testing.T) {
	f := newFixture(t)
	var runs atomic.Int32
	pool, options := f.pool(t.TempDir()), f.setUp(&runs)
	lease := must(pool.Lease(t.Context(), f.base, options))
	clean := f.sh(lease.Dir, listing)
	outside := gittest.At(t, t.TempDir())
	outside.Write(gittest.Files{"b.txt": "outside", "dep": "outside"})

	for _, tc := range []struct {
		script string
		setUps int32
	}{
		{`true`, 0},
		{`touch .env new build/planted; mkdir -p empty ro/x; chmod 500 ro; mkfifo pipe`, 0},
		{`cp -p a.txt .env; echo two >a.txt; touch -r .env a.txt`, 0},
		{`chmod +x a.txt; rm -r src`, 0},
		{`chmod 0 src`, 0},
		{`rm -r src; ln -s ` + outside.Dir + ` src`, 0},
		{`echo x >a.txt; git commit -qm x a.txt; git config core.pager x; mkdir .git/hooks; touch .git/hooks/pre-commit`, 0},
		{`git update-index --skip-worktree a.txt; rm a.txt`, 0},
		{`rm -rf .git`, 0},
		{`echo bad >build/dep`, 1},
		{`rm -r build; ln -s ` + outside.Dir + ` build`, 1},
		{`git checkout -q .`, 1},
		{`chmod 700 .`, 1},
		{`rm -rf "$PWD"`, 1},
	} {
		t.Log(tc.script)
		f.sh(lease.Dir, tc.script)
		lease.Release()
		runs.Store(0)
		lease = must(pool.Lease(t.Context(), f.base, options))
		equal(t, f.sh(lease.Dir, listing), clean)
		equal(t, f.sh(lease.Dir, "git ls-files -t a.txt; git status --porcelain"), "H a.txt\n M .gitignore")
		equal(t, runs.Load(), tc.setUps)
		equal(t, must(lease.Capture(t.Context(), f.options())).Commit, f.base)
	}
	lease.Release()
	equal(t, outside.Sh("cat b.txt dep"), "outsideoutside")
}

func TestLeaseMovesBetweenCommitsAndSetUps(t *testing.T) {
	f := newFixture(t)
	moved := f.work(f.base, `mv src lib; echo x >a.txt`).Commit
	crlf := f.work(moved, `echo '*.txt text eol=crlf' >.gitattributes`).Commit
	var runs atomic.Int32
	pool, prepared := f.pool(t.TempDir()), f.setUp(&runs)
	for _, step := range []struct {
		commit  domain.Commit
		options workspace.LeaseOptions
	}{{f.base, prepared}, {moved, prepared}, {moved, workspace.LeaseOptions{}}, {crlf, prepared}, {f.base, prepared}} {
		fresh := f.checkout(step.commit)
		runs.Store(0)
		lease := must(pool.Lease(t.Context(), step.commit, step.options))
		if step.options.Prepare != nil {
			equal(t, runs.Load(), 1)
			check(step.options.Prepare(t.Context(), fresh.Dir))
		}
		equal(t, f.sh(lease.Dir, listing), f.sh(fresh.Dir, listing))
		f.sh(lease.Dir, `echo left >a.txt; touch .env`)
		lease.Release()
	}
}

func TestLeaseKeepsCopiedFilesOutOfCommits(t *testing.T) {
	f := newFixture(t)
	f.user.Write(gittest.Files{".env": "secret\n"})
	pool := f.pool(t.TempDir())
	for range 2 {
		lease := must(pool.Lease(t.Context(), f.base, workspace.LeaseOptions{Copy: []string{".env"}}))
		equal(t, f.sh(lease.Dir, `cat .env; rm .gitignore; echo more >>.env`), "secret")
		equal(t, summary(must(lease.Capture(t.Context(), f.options())).Changes), "deleted .gitignore")
		lease.Release()
	}
}

// leaseAtOnce asks for n leases in parallel.
func leaseAtOnce(f fixture, pool *workspace.Pool, n int, options workspace.LeaseOptions) []*workspace.Lease {
	leases := make([]*workspace.Lease, n)
	var workers sync.WaitGroup
	for i := range leases {
		workers.Go(func() { leases[i] = must(pool.Lease(f.t.Context(), f.base, options)) })
	}
	workers.Wait()
	return leases
}

func TestSharedLeasesShareOneCheckout(t *testing.T) {
	f := newFixture(t)
	var runs atomic.Int32
	pool, options := f.pool(t.TempDir()), f.setUp(&runs)
	options.Shared = true
	leases := leaseAtOnce(f, pool, 14, options)
	equal(t, runs.Load(), 1)
	for _, lease := range leases[1:] {
		equal(t, lease.Dir, leases[0].Dir)
		lease.Release()
		lease.Release()
	}
	options.Shared = false
	writer := must(pool.Lease(t.Context(), f.base, options))
	equal(t, writer.Dir == leases[0].Dir, false)
	writer.Release()
	leases[0].Release()
}

func TestAFailedSetUpLendsNothing(t *testing.T) {
	f := newFixture(t)
	pool, failure := f.pool(t.TempDir()), errors.New("set-up failed")
	for _, shared := range []bool{false, true} {
		_, err := pool.Lease(t.Context(), f.base, workspace.LeaseOptions{Shared: shared, Prepare: func(context.Context, string) error { return failure }})
		equal(t, errors.Is(err, failure), true)
	}

	// One run's cancellation is not the failure of another that waits for the same checkout.
	cancelled, cancel := context.WithCancel(t.Context())
	other := make(chan error)
	_, err := pool.Lease(cancelled, f.base, workspace.LeaseOptions{Shared: true, Prepare: func(context.Context, string) error {
		go func() {
			lease, err := pool.Lease(t.Context(), f.base, workspace.LeaseOptions{Shared: true, Prepare: func(context.Context, string) error { return nil }})
			if err == nil {
				lease.Release()
			}
			other <- err
		}()
		cancel()
		return cancelled.Err()
	}})
	equal(t, errors.Is(err, context.Canceled), true)
	equal(t, <-other, nil)
}

func TestPoolsCleanUp(t *testing.T) {
	f, dir := newFixture(t), t.TempDir()
	checkouts := func() int { return len(must(filepath.Glob(dir + "/*/*/a.txt"))) }
	gittest.At(t, dir).Write(gittest.Files{"pool-dead/flock": "", "pool-dead/1/a.txt": ""})
	pool := f.pool(dir)
	equal(t, checkouts(), 0)

	leases := leaseAtOnce(f, pool, 7, workspace.LeaseOptions{})
	check(f.pool(dir).Close())
	equal(t, checkouts(), 7)
	for _, lease := range leases[1:] {
		lease.Release()
	}
	equal(t, checkouts(), 5)

	check(pool.Close())
	equal(t, f.sh(leases[0].Dir, "cat a.txt"), "one")
	refused(t, second(pool.Lease(t.Context(), f.base, workspace.LeaseOptions{})), domain.Unavailable, "shutting down")
	leases[0].Release()
	equal(t, len(must(os.ReadDir(dir))), 0)
}
