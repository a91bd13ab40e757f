package cluster

import (
	"context"
	"errors"
	"os"
	"syscall"
)

var errHeld = errors.New("the lock is held")

// tryLock returns the file locked, or errHeld. The lock lasts until every copy
// of the descriptor is closed, so it can be handed to a child process.
func tryLock(path string, how int) (*os.File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if err := flock(file, how); err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

func flock(file *os.File, how int) error {
	err := syscall.Flock(int(file.Fd()), how|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return errHeld
	}
	return os.NewSyscallError("flock", err)
}

func awaitLock(ctx context.Context, path string, how int) (*os.File, error) {
	for {
		file, err := tryLock(path, how)
		if !errors.Is(err, errHeld) {
			return file, err
		}
		if err := pause(ctx, retryPause); err != nil {
			return nil, err
		}
	}
}

// stillThere reports whether an open file has been neither deleted nor replaced.
func stillThere(file *os.File) bool {
	opened, err := file.Stat()
	if err != nil {
		return false
	}
	named, err := os.Stat(file.Name())
	return err == nil && os.SameFile(opened, named)
}
