package cluster

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// PostgreSQL's shutdown signals. After an immediate one, the next start recovers from the write-ahead log.
const (
	fastShutdown      = syscall.SIGINT
	immediateShutdown = syscall.SIGQUIT
	stopTimeout       = 30 * time.Second
)

// socketSetting is relative to the data, so the length of the home's path does not matter to the server.
const socketSetting = "../" + socketFolder

// accessSettings are given at each start, so that no file can override them.
var accessSettings = []string{
	"listen_addresses=", "port=" + port, "unix_socket_directories=" + socketSetting,
}

// tuning is added to a new cluster's postgresql.conf, where its owner may change it.
const tuning = `
max_connections = 300
shared_buffers = 64MB
maintenance_work_mem = 32MB
max_wal_size = 256MB
min_wal_size = 32MB
jit = off
log_checkpoints = off
log_min_error_statement = panic
`

// server is the keeper's PostgreSQL process.
type server struct {
	folder folder
	bin    string
	// temporary says that the data goes when the server stops.
	temporary bool
	// account is whom the server runs as when we are root, which PostgreSQL refuses to be.
	account *syscall.Credential

	process *os.Process
	exited  chan error
}

func newServer(f folder, bin string, temporary bool) (*server, error) {
	s := &server{folder: f, bin: bin, temporary: temporary, exited: make(chan error, 1)}
	if os.Geteuid() == 0 {
		var err error
		if s.account, err = unprivileged(f); err != nil {
			return nil, err
		}
		// The account may pass through this one folder, but not list it or read our files in it.
		if err := os.Chmod(string(f), 0o711); err != nil {
			return nil, err
		}
	}
	if err := os.MkdirAll(f.path(socketFolder), 0o700); err != nil {
		return nil, err
	}
	return s, errors.Join(s.give(socketFolder), s.give(dataFolder))
}

// unprivileged returns the owner of the data, or else the first usual account that exists.
func unprivileged(f folder) (*syscall.Credential, error) {
	if info, err := os.Stat(f.path(dataFolder)); err == nil && !isOurs(info) {
		uid, gid := ownerOf(info)
		return &syscall.Credential{Uid: uid, Gid: gid}, nil
	}
	account, err := user.Lookup("postgres")
	if err != nil {
		account, err = user.Lookup("nobody")
	}
	if err != nil {
		return nil, fmt.Errorf("PostgreSQL cannot run as root, and there is no user postgres or nobody: %w", err)
	}
	uid, uidErr := strconv.ParseInt(account.Uid, 10, 64)
	gid, gidErr := strconv.ParseInt(account.Gid, 10, 64)
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, errors.Join(uidErr, gidErr)
}

// give hands a tree that root made, or restored from a backup, to the server's
// account. The top goes last, so the account cannot swap anything beneath it meanwhile.
func (s *server) give(name string) error {
	top := s.folder.path(name)
	if info, err := os.Lstat(top); s.account == nil || err != nil || !isOurs(info) {
		return nil //nolint:nilerr // What does not exist needs no owner.
	}
	uid, gid := int(s.account.Uid), int(s.account.Gid)
	err := filepath.WalkDir(top, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || path == top {
			return err
		}
		return os.Lchown(path, uid, gid)
	})
	if err != nil {
		return err
	}
	return os.Lchown(top, uid, gid)
}

// command prepares one of PostgreSQL's programs, which inherits the open folder.
func (s *server) command(opened *os.File, program string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(s.bin, program), args...)
	cmd.Dir, cmd.Env = "/", []string{"PATH=/usr/bin:/bin", "LC_ALL=C", "TZ=UTC"}
	cmd.Stderr, cmd.ExtraFiles = os.Stderr, []*os.File{opened}
	cmd.SysProcAttr = processAttributes(s.account)
	return cmd
}

// initialise makes the data folder unless it exists. It appears whole or not at all.
func (s *server) initialise(password string) error {
	if _, err := os.Stat(s.folder.path(dataFolder)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	const draft, draftPassword = "data.new", "password.new"
	opened, err := os.Open(string(s.folder))
	if err != nil {
		return err
	}
	defer opened.Close()
	defer os.Remove(s.folder.path(draftPassword))
	err = errors.Join(
		os.RemoveAll(s.folder.path(draft)), os.Mkdir(s.folder.path(draft), 0o700), s.give(draft),
		os.WriteFile(s.folder.path(draftPassword), []byte(password), 0o600), s.give(draftPassword))
	if err != nil {
		return err
	}
	args := []string{
		"--pgdata", s.reach(draft), "--username", superuser, "--pwfile", s.reach(draftPassword),
		"--auth", "scram-sha-256", "--encoding", "UTF8", "--no-locale",
	}
	if s.temporary {
		args = append(args, "--no-sync")
	}
	if err := s.command(opened, "initdb", args...).Run(); err != nil {
		return fmt.Errorf("initdb: %w", err)
	}
	conf, err := os.OpenFile(s.folder.path(draft, "postgresql.conf"), os.O_WRONLY|os.O_APPEND|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return err
	}
	_, err = conf.WriteString(tuning)
	if err = errors.Join(err, conf.Sync(), conf.Close()); err != nil {
		return err
	}
	if err := os.Rename(s.folder.path(draft), s.folder.path(dataFolder)); err != nil {
		return err
	}
	return opened.Sync()
}

// start launches the server. Every process of it inherits a lock on the folder,
// so having that lock proves that none is left from an earlier start.
func (s *server) start(ctx context.Context) error {
	opened, err := tryLock(string(s.folder), syscall.LOCK_EX)
	if errors.Is(err, errHeld) {
		if pid := s.recordedPID(); pid > 1 {
			_ = syscall.Kill(pid, fastShutdown) // It may be on its way out already.
		}
		waiting, cancel := context.WithTimeoutCause(ctx, stopTimeout, errors.New("processes of an earlier server are still running"))
		defer cancel()
		opened, err = awaitLock(waiting, string(s.folder), syscall.LOCK_EX)
	}
	if err != nil {
		return err
	}
	defer opened.Close()
	// PostgreSQL trusts its own lock files for as long as any process has the id in them.
	if s.recordedPID() != 0 {
		os.Remove(s.folder.path(dataFolder, "postmaster.pid"))
	}
	os.Remove(s.folder.path(socketFolder, socketName+".lock"))

	args := []string{"-D", s.reach(dataFolder)}
	for _, setting := range accessSettings {
		args = append(args, "-c", setting)
	}
	if !s.temporary {
		args = append(args, "-c", "fsync=on")
	}
	cmd := s.command(opened, "postgres", args...)
	if err := cmd.Start(); err != nil {
		return err
	}
	s.process = cmd.Process
	go func() { s.exited <- cmd.Wait() }()
	return nil
}

// recordedPID returns the process id that a keeper's server left in the data
// folder. It is 0 for a server that someone started by hand, with another socket.
func (s *server) recordedPID() int {
	record, _ := os.ReadFile(s.folder.path(dataFolder, "postmaster.pid")) // No file, no id.
	lines := strings.Split(string(record), "\n")
	if len(lines) < 5 || lines[4] != socketSetting {
		return 0
	}
	pid, _ := strconv.Atoi(lines[0]) // Nor is a damaged line one.
	return pid
}

// stop ends the server, by harder means each time that it takes too long.
func (s *server) stop(how syscall.Signal) {
	for _, signal := range []syscall.Signal{how, immediateShutdown, syscall.SIGKILL} {
		_ = s.process.Signal(signal) // It fails only for a process that has exited.
		select {
		case <-s.exited:
			return
		case <-time.After(stopTimeout):
		}
	}
}
