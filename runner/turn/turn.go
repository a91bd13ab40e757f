// Package turn shares things out between the processes of one home, through
// file locks. The kernel gives a lock up when its holder dies, however it dies.
package turn

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"time"
)

// Lock is held until Release. A nil one holds nothing.
type Lock struct{ file *os.File }

// Release gives the lock up.
func (l *Lock) Release() {
	if l != nil {
		_ = l.file.Close() // nothing was written
	}
}

// Try takes the lock of a file, which it creates with its folder. It returns nil when another holds it.
func Try(path string) (*Lock, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		_ = file.Close()
		if errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, nil
		}
		return nil, fmt.Errorf("lock %s: %w", path, err)
	}
	return &Lock{file: file}, nil
}

const firstPause, longestPause = 2 * time.Millisecond, 50 * time.Millisecond

// Wait takes the first of these locks that comes free.
func Wait(ctx context.Context, paths ...string) (*Lock, error) {
	for pause := firstPause; ; pause = min(pause*5/4, longestPause) {
		for _, path := range paths {
			if lock, err := Try(path); lock != nil || err != nil {
				return lock, err
			}
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(pause):
		}
	}
}

// Slot waits for one of a number of places, kept in a folder. With no limit it holds nothing.
func Slot(ctx context.Context, dir string, limit int) (*Lock, error) {
	if limit <= 0 {
		return nil, nil
	}
	paths := make([]string, limit)
	for i := range paths {
		paths[i] = filepath.Join(dir, strconv.Itoa(i))
	}
	return Wait(ctx, paths...)
}
