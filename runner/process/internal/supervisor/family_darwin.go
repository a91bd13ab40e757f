package supervisor

import (
	"errors"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const censusPause = 100 * time.Millisecond

var errNoLandlock = errors.New("only Linux has Landlock")

// Self names the running binary.
func Self() (string, error) { return os.Executable() }

func prepare() error {
	syscall.CloseOnExec(orderFD)
	syscall.CloseOnExec(reportFD)
	return nil
}

func childAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

func ignoreSignals() { signal.Ignore(syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM) }

func startConfined(Order) (int, error) { return 0, errNoLandlock }

func confine() error { return errNoLandlock }

// watch takes a census ten times a second, because macOS has no subreaper. It
// misses a process that leaves the group and loses its parent between two.
func watch(command int) *family {
	c := &census{group: command}
	f := &family{status: make(chan syscall.WaitStatus, 1), gone: make(chan struct{}), list: c.take}
	go func() {
		for range time.Tick(censusPause) {
			c.take()
		}
	}()
	go func() {
		f.reap(command)
		for len(c.take()) > 0 {
			time.Sleep(censusPause)
		}
		close(f.gone)
	}()
	return f
}

// census remembers each descendant with its start time, which tells it from a later process with its id.
type census struct {
	mu    sync.Mutex
	group int
	known map[int]unix.Timeval
}

func (c *census) take() []int {
	c.mu.Lock()
	defer c.mu.Unlock()
	all, err := unix.SysctlKinfoProcSlice("kern.proc.all")
	if err != nil {
		return []int{-c.group}
	}
	self := os.Getpid()
	children, started := map[int][]int{}, map[int]unix.Timeval{}
	for i := range all {
		pid, parent := int(all[i].Proc.P_pid), int(all[i].Eproc.Ppid)
		started[pid] = all[i].Proc.P_starttime
		if since, seen := c.known[pid]; (seen && since == started[pid]) || int(all[i].Eproc.Pgid) == c.group {
			parent = self
		}
		children[parent] = append(children[parent], pid)
	}
	found := descendants(children, self)
	c.known = make(map[int]unix.Timeval, len(found))
	for _, pid := range found {
		c.known[pid] = started[pid]
	}
	return found
}
