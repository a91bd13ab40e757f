// Package latchtest lets a test hold a worker at a known point, and see whether
// it is still alive. It uses a named pipe, which works through any sandbox.
package latchtest

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

const patience = 2 * time.Minute

// Latch holds one process at a time.
type Latch struct {
	t    testing.TB
	path string
}

// New makes a latch in a folder that workers can read.
func New(t testing.TB, dir string) Latch {
	t.Helper()
	l := Latch{t: t, path: filepath.Join(dir, "latch")}
	l.renew()
	return l
}

func (l Latch) renew() {
	l.t.Helper()
	if err := errors.Join(syscall.Mkfifo(l.path+".new", 0o666), os.Rename(l.path+".new", l.path)); err != nil {
		l.t.Fatal(err)
	}
}

// Wait is a shell command that returns when the test releases it.
func (l Latch) Wait() string { return "cat '" + l.path + "' >/dev/null" }

// Detached starts Wait as an orphan in a process group of its own, and returns at once.
func (l Latch) Detached() string {
	return `bash -c "set -m; ` + l.Wait() + ` 2>&1 </dev/null &"`
}

// Held is a process that waits at a latch.
type Held struct {
	t    testing.TB
	pipe *os.File
}

// Await returns when a process has come to the latch, which is then free for the next.
func (l Latch) Await() Held {
	l.t.Helper()
	held := Held{t: l.t}
	until(l.t, "nothing came to the latch", func() bool {
		var err error
		held.pipe, err = os.OpenFile(l.path, os.O_WRONLY|syscall.O_NONBLOCK, 0)
		return err == nil
	})
	l.t.Cleanup(held.Release)
	l.renew()
	return held
}

// Release lets the process go on.
func (h Held) Release() { _ = h.pipe.Close() }

// Alive reports whether the process still waits.
func (h Held) Alive() bool {
	_, err := h.pipe.Write([]byte{0})
	return err == nil
}

// AwaitEnd returns when the process has been ended.
func (h Held) AwaitEnd() {
	h.t.Helper()
	until(h.t, "the process at the latch was never ended", func() bool { return !h.Alive() })
}

func until(t testing.TB, otherwise string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal(otherwise)
		}
	}
}
