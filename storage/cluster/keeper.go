package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"sync/atomic"
	"syscall"
	"time"
)

// The keeper's whole environment, beside binSetting.
const (
	// raceSetting tells a build with the race detector where to report.
	raceSetting      = "GORACE"
	keeperSetting    = "CHASSIS_KEEPER_OF"
	temporarySetting = "CHASSIS_KEEPER_DELETES"
)

const (
	// linger spares a script of several commands a restart between each two.
	linger    = 3 * time.Second
	pollPause = 50 * time.Millisecond
	// inheritedFD is the first of a child's ExtraFiles.
	inheritedFD = 3
	// A server that exits this many times in a row, each within settled of its start, is given up.
	maxEarlyExits = 3
	settled       = 10 * time.Second
	maxLogSize    = 4 << 20
)

var (
	mainCalled atomic.Bool
	// stopNow, as the time of the members' lock file, tells the keeper not to linger.
	stopNow = time.Unix(1, 0)
)

// Main must be the first call of main, and of TestMain in a package that joins a
// cluster. In a process started as a keeper it does that job and exits. In any
// other it returns at once.
func Main() {
	mainCalled.Store(true)
	path := os.Getenv(keeperSetting)
	if path == "" {
		return
	}
	// On Linux the server is signalled when the thread that started it ends.
	runtime.LockOSThread()
	syscall.CloseOnExec(inheritedFD)
	if err := keep(folder(path), os.Getenv(binSetting), os.Getenv(temporarySetting) == "true"); err != nil {
		fmt.Fprintln(os.Stderr, "chassis:", err)
		os.Exit(1)
	}
	os.Exit(0)
}

// ensureKeeper starts a keeper unless there is one, and then returns a channel
// for its exit. The keeper inherits the lock that was taken here, so of many
// members one starts it.
func (m *Member) ensureKeeper() (exited <-chan error, err error) {
	lock, err := tryLock(m.folder.path(keeperLock), syscall.LOCK_EX)
	if errors.Is(err, errHeld) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("look for the database's keeper: %w", err)
	}
	defer lock.Close()
	bin, err := m.folder.binaries()
	if err != nil {
		return nil, err
	}
	self, err := os.Executable()
	if err != nil {
		return nil, fmt.Errorf("start the database's keeper: %w", err)
	}
	log, err := os.OpenFile(m.folder.path(logFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, fmt.Errorf("open the database's log: %w", err)
	}
	defer log.Close()
	keeper := &exec.Cmd{
		Path: self, Args: []string{"chassis-postgres-keeper"}, Dir: "/",
		Env: []string{
			keeperSetting + "=" + string(m.folder), binSetting + "=" + bin, fmt.Sprintf("%s=%t", temporarySetting, m.temporary),
			raceSetting + "=" + os.Getenv(raceSetting),
		},
		Stdout: log, Stderr: log, ExtraFiles: []*os.File{lock},
		// A session of its own puts it beyond the terminal's Ctrl-C and hang-up.
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if err := keeper.Start(); err != nil {
		return nil, fmt.Errorf("start the database's keeper: %w", err)
	}
	exit := make(chan error, 1)
	go func() { exit <- keeper.Wait() }()
	return exit, nil
}

// keep is the keeper's life.
func keep(f folder, bin string, temporary bool) error {
	ctx, cancel := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
	defer cancel()
	members, err := os.Open(f.path(membersLock))
	if err != nil {
		return err
	}
	defer members.Close()
	password, err := f.password()
	if err != nil {
		return err
	}
	s, err := newServer(f, bin, temporary)
	if err != nil {
		return err
	}
	if err := s.initialise(password); err != nil {
		return err
	}
	deserted, err := supervise(ctx, s, members)
	if deserted {
		os.Remove(f.alias(password))
		if temporary {
			return f.discard()
		}
	}
	return err
}

// supervise runs the server until it has no members or no folder, which is to be
// deserted, or until the keeper is told to end.
func supervise(ctx context.Context, s *server, members *os.File) (deserted bool, err error) {
	if err := s.start(ctx); err != nil {
		return false, err
	}
	started, used, earlyExits := time.Now(), time.Now(), 0
	for {
		select {
		case <-ctx.Done():
			s.stop(fastShutdown)
			return false, nil
		case exit := <-s.exited:
			if earlyExits++; time.Since(started) > settled {
				earlyExits = 0
			}
			if !stillThere(members) {
				return true, nil
			}
			if earlyExits == maxEarlyExits {
				return false, errors.Join(errors.New("the server keeps stopping"), exit)
			}
			if err := s.start(ctx); err != nil {
				return false, err
			}
			started = time.Now()
		case <-time.After(pollPause):
			trimLog()
			if !stillThere(members) {
				s.stop(immediateShutdown)
				return true, nil
			}
			if flock(members, syscall.LOCK_EX) != nil {
				used = time.Now()
				continue
			}
			// The lock stays held through the shutdown, so a newcomer waits and then starts afresh.
			if s.temporary {
				s.stop(immediateShutdown)
				return true, nil
			}
			if lingered(members, used) {
				s.stop(fastShutdown)
				return true, nil
			}
			if err := flock(members, syscall.LOCK_UN); err != nil {
				return false, err
			}
		}
	}
}

// lingered reports whether the server has been unused for long enough. Members
// set the lock file's time as they come and go, and Stop sets it to stopNow.
func lingered(members *os.File, lastSeen time.Time) bool {
	info, err := members.Stat()
	if err != nil || info.ModTime().Equal(stopNow) {
		return true
	}
	return time.Since(lastSeen) > linger && time.Since(info.ModTime()).Abs() > linger
}

// trimLog empties the log, which is the keeper's standard error, once it is too large.
func trimLog() {
	if info, err := os.Stderr.Stat(); err == nil && info.Size() > maxLogSize {
		_ = os.Stderr.Truncate(0) // The next poll tries again.
	}
}

// discard deletes a temporary cluster and the home that was made for it.
func (f folder) discard() error {
	if err := os.RemoveAll(string(f)); err != nil {
		return err
	}
	return os.Remove(f.home())
}
