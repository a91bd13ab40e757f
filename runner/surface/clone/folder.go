package clone

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"chassis/runner/workspace"
)

const (
	folderPrefix = "chassis-clone-"
	port         = "5432"
	socketName   = ".s.PGSQL." + port
)

// folder holds one clone. What runs in the sandbox can write only work, inside
// it. Its lock, which ends with this process, tells others that it is in use.
type folder struct {
	top, work string
	lock      *os.File
}

// newFolder makes a folder, and removes those that killed processes left behind.
func newFolder() (*folder, error) {
	// TMPDIR comes second: it is often too long for a socket, or closed to the server's account.
	f, err := folderIn("/tmp")
	if err != nil {
		f, err = folderIn(os.TempDir())
	}
	if err != nil {
		return nil, fmt.Errorf("make a folder for the clone: %w", err)
	}
	return f, nil
}

func folderIn(base string) (*folder, error) {
	base, err := filepath.EvalSymlinks(base)
	if err != nil {
		return nil, err
	}
	sweep(base)
	// Until a new folder is locked, another process's sweep may take it.
	for range 10 {
		top, err := os.MkdirTemp(base, folderPrefix)
		if err != nil {
			return nil, err
		}
		if f := take(top); f != nil {
			if err := errors.Join(os.Chmod(top, 0o711), os.Mkdir(f.work, 0o700)); err != nil {
				f.remove()
				return nil, err
			}
			return f, nil
		}
	}
	return nil, errors.New("none could be locked")
}

// take locks a folder of ours. It returns nil for one that is in use, gone or someone else's.
func take(top string) *folder {
	lock, err := os.OpenFile(top, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return nil
	}
	if syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil {
		if info, err := os.Lstat(top); err == nil && int(info.Sys().(*syscall.Stat_t).Uid) == os.Geteuid() {
			return &folder{top: top, work: filepath.Join(top, "work"), lock: lock}
		}
	}
	lock.Close()
	return nil
}

func sweep(base string) {
	entries, _ := os.ReadDir(base) // making the new folder will say what is wrong
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), folderPrefix) {
			if left := take(filepath.Join(base, entry.Name())); left != nil {
				left.remove()
			}
		}
	}
}

func (f *folder) remove() {
	_ = workspace.Remove(f.top) // the next clone tries again
	f.lock.Close()
}

// pin gives a socket in work a second name, which nothing in the sandbox can
// change. Chassis connects from outside, and a migration that swapped the socket
// for a link would otherwise have its SQL carried to any server on the machine.
func (f *folder) pin(socket string) error {
	root, err := os.OpenRoot(f.top)
	if err != nil {
		return err
	}
	defer root.Close()
	inside, err := filepath.Rel(f.top, socket)
	if err != nil {
		return err
	}
	if err := root.Link(inside, socketName); err != nil {
		return err
	}
	if info, err := root.Lstat(socketName); err != nil || info.Mode().Type() != fs.ModeSocket {
		return fmt.Errorf("%s is not a socket", socket)
	}
	return nil
}
