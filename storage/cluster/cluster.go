// Package cluster runs a private PostgreSQL server for a Chassis home, from the
// installed binaries.
//
// Each process that needs the server is a member, and holds a shared lock for as
// long as it does. A detached copy of our own program, the keeper, runs the
// server until no such lock is left. The kernel drops the locks of a process
// however it ends, so nothing depends on a member's cleaning up.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"chassis/domain"
)

const (
	// startTimeout allows for initdb or crash recovery on a slow disk.
	startTimeout = 2 * time.Minute
	retryPause   = 20 * time.Millisecond
	// watchPause is how often a member checks that there is still a keeper.
	watchPause = time.Second
)

// Member is one process's use of a home's cluster.
type Member struct {
	folder    folder
	temporary bool
	url       string
	lock      *os.File

	leave    sync.Once
	unwatch  context.CancelFunc
	watching sync.WaitGroup
}

// Join starts the home's cluster unless it is running, creating both if need be,
// and returns once the server accepts connections. The program must have called Main.
func Join(ctx context.Context, home string) (*Member, error) {
	return join(ctx, home, false)
}

// JoinTemporary starts a cluster in a new temporary folder, which is deleted when
// the member leaves or its process ends.
func JoinTemporary(ctx context.Context) (*Member, error) {
	home, err := os.MkdirTemp("", "chassis-cluster-")
	if err != nil {
		return nil, fmt.Errorf("make a temporary cluster: %w", err)
	}
	return JoinTemporaryAt(ctx, home)
}

// JoinTemporaryAt is JoinTemporary in a home that the caller has made, and gives up.
func JoinTemporaryAt(ctx context.Context, home string) (*Member, error) {
	member, err := join(ctx, home, true)
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(home))
	}
	return member, nil
}

func join(ctx context.Context, home string, temporary bool) (*Member, error) {
	if !mainCalled.Load() {
		return nil, errors.New("cluster.Main must be called first, in main or TestMain")
	}
	f, err := prepareFolder(home)
	if err != nil {
		return nil, err
	}
	m := &Member{folder: f, temporary: temporary}
	tooSlow := domain.Refuse(domain.Unavailable, "The database in %s did not start within %s.", f, startTimeout).
		Then("See %s for the cause.", f.path(logFile))
	ctx, cancel := context.WithTimeoutCause(ctx, startTimeout, tooSlow)
	defer cancel()
	// This waits while a keeper that found itself alone is stopping the server.
	if m.lock, err = awaitLock(ctx, f.path(membersLock), syscall.LOCK_SH); err != nil {
		return nil, err
	}
	if m.url, err = f.url(); err == nil {
		err = m.awaitServer(ctx)
	}
	if err != nil {
		if flock(m.lock, syscall.LOCK_EX) == nil {
			f.removeAlias()
		}
		m.lock.Close()
		return nil, err
	}
	watched, unwatch := context.WithCancel(context.Background())
	m.unwatch = unwatch
	m.watching.Go(func() { m.watch(watched) })
	return m, nil
}

// URL is the server's address, with its password. It stays the same across restarts.
func (m *Member) URL() string { return m.url }

// Leave ends the membership; close connections first. The server stops a few
// seconds after its last member has left. Calling Leave again does nothing.
func (m *Member) Leave() {
	m.leave.Do(func() {
		m.unwatch()
		m.watching.Wait()
		// The keeper counts from this time, so that it notices members too brief for its polling.
		_ = os.Chtimes(m.lock.Name(), time.Time{}, time.Now())
		m.lock.Close()
		if m.temporary {
			ctx, cancel := context.WithTimeout(context.Background(), stopTimeout)
			defer cancel()
			err := Stop(ctx, m.folder.home())
			if err == nil {
				err = os.RemoveAll(m.folder.home())
			}
			if err != nil {
				slog.Warn("the temporary database was not removed", "error", err)
			}
		}
	})
}

// Stop waits until the home's cluster has no members, and has it stop without the
// usual delay. When it returns nil, nothing is writing to the cluster's folder.
func Stop(ctx context.Context, home string) error {
	f := folder(Folder(home))
	for {
		_ = os.Chtimes(f.path(membersLock), time.Time{}, stopNow) // Failing that, the keeper only lingers.
		lock, err := tryLock(f.path(keeperLock), syscall.LOCK_EX)
		switch {
		case err == nil:
			return lock.Close()
		case errors.Is(err, os.ErrNotExist):
			return nil
		case !errors.Is(err, errHeld):
			return err
		}
		if err := pause(ctx, retryPause); err != nil {
			return err
		}
	}
}

// awaitServer starts a keeper whenever there is none, until the server answers
// or a keeper of our own has failed.
func (m *Member) awaitServer(ctx context.Context) (err error) {
	var exited <-chan error
	for {
		if exited == nil {
			if exited, err = m.ensureKeeper(); err != nil {
				return err
			}
		}
		conn, err := pgconn.Connect(ctx, m.url)
		if err == nil {
			return conn.Close(ctx)
		}
		// A wrong password or a missing database does not pass with time.
		if said, ok := errors.AsType[*pgconn.PgError](err); ok && (said.Code == "28P01" || said.Code == "3D000") {
			return domain.Refuse(domain.Unavailable, "The database in %s turned Chassis away: %s.", m.folder, said.Message).
				Then("Restore the folder, with its file %q, from one backup.", passwordFile)
		}
		select {
		case err := <-exited:
			if err != nil {
				return m.folder.didNotStart()
			}
			exited = nil
		case <-time.After(retryPause):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// watch replaces a keeper that was killed, and an alias that was cleaned out of /tmp.
func (m *Member) watch(ctx context.Context) {
	for pause(ctx, watchPause) == nil && stillThere(m.lock) {
		_, err := m.ensureKeeper()
		if err == nil {
			_, err = m.folder.url()
		}
		if err != nil {
			slog.Debug("the embedded database cannot be restored", "error", err)
		}
	}
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
