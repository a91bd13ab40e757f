package process

import (
	"cmp"
	"io"
	"os"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// drainLimit bounds the wait for the last output, should a writer block or
	// a process out of our reach hold the pipe.
	drainLimit   = 5 * time.Second
	openingLimit = 1 << 10
)

// pipeIn makes a pipe that the child reads.
func (c *child) pipeIn() (read, write *os.File) {
	read, write, err := os.Pipe()
	c.theirs, c.ours, c.err = append(c.theirs, read), append(c.ours, write), cmp.Or(c.err, err)
	return read, write
}

// pipeOut makes a pipe that the child writes.
func (c *child) pipeOut() (read, write *os.File) {
	read, write, err := os.Pipe()
	c.ours, c.theirs, c.err = append(c.ours, read), append(c.theirs, write), cmp.Or(c.err, err)
	return read, write
}

func (c *child) close() {
	closeAll(c.theirs)
	closeAll(c.ours)
}

func closeAll(files []*os.File) {
	for _, file := range files {
		file.Close()
	}
}

// connect gives the child its standard streams.
func (c *child) connect(spec Spec) {
	if len(spec.Stdin) > 0 {
		read, write := c.pipeIn()
		c.cmd.Stdin = read
		go func() {
			_, _ = write.Write(spec.Stdin) // a command need not read its input
			write.Close()
		}()
	}
	read, write := c.pipeOut()
	c.cmd.Stdout, c.cmd.Stderr = write, write
	c.output.copy(spec.Stdout, read)
	// One pipe for one writer keeps the two streams in order.
	if reflect.ValueOf(&spec.Stdout).Elem().Comparable() && spec.Stdout == spec.Stderr {
		return
	}
	read, write = c.pipeOut()
	c.cmd.Stderr = write
	c.output.copy(spec.Stderr, read)
}

// output moves what a child prints to the caller's writers.
type output struct {
	copies   sync.WaitGroup
	heard    atomic.Bool // set by any output
	finished atomic.Bool

	mu    sync.Mutex
	first []byte // explains a wrapper that failed
}

func (o *output) copy(to io.Writer, from *os.File) {
	o.copies.Go(func() {
		buffer := make([]byte, 32<<10)
		for {
			n, err := from.Read(buffer)
			if err != nil || o.finished.Load() {
				return
			}
			o.heard.Store(true)
			o.mu.Lock()
			o.first = append(o.first, buffer[:min(n, openingLimit-len(o.first))]...)
			o.mu.Unlock()
			if to == nil {
				continue
			}
			if _, err := to.Write(buffer[:n]); err != nil {
				to = nil
			}
		}
	})
}

func (o *output) finish() {
	drained := make(chan struct{})
	go func() {
		o.copies.Wait()
		close(drained)
	}()
	within(drainLimit, drained)
	o.finished.Store(true)
}

func (o *output) opening() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return strings.TrimSpace(string(o.first))
}
