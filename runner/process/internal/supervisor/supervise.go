package supervisor

import (
	"errors"
	"io"
	"os"
	"syscall"
	"time"
)

const (
	confineArgument = "__confine"
	killPause       = 10 * time.Millisecond
	// killRounds gives up on a process that cannot be killed, such as another user's.
	killRounds = 300
)

func supervise() Report {
	orders := os.NewFile(orderFD, "order")
	order, err := readOrder(orders)
	if err != nil {
		return Report{Failure: "read the order: " + err.Error()}
	}
	if err := prepare(); err != nil {
		return Report{Failure: "prepare the supervisor: " + err.Error()}
	}
	_, _ = syscall.Write(reportFD, []byte(Begun))
	pid, err := start(order)
	if err != nil {
		return Report{Failure: err.Error()}
	}
	ignoreSignals()
	family := watch(pid)

	released := make(chan struct{})
	go func() {
		_, _ = io.Copy(io.Discard, orders)
		close(released)
	}()
	status := syscall.WaitStatus(syscall.SIGKILL)
	select {
	case status = <-family.status:
		if order.Linger && status == 0 {
			select {
			case <-family.gone:
			case <-released:
			}
		}
		family.end()
	case <-released:
		family.end()
		select {
		case status = <-family.status:
		default:
		}
	}
	return Report{Status: status}
}

func start(order Order) (int, error) {
	if order.Dir != "" {
		if err := os.Chdir(order.Dir); err != nil {
			return 0, err
		}
	}
	if order.Landlock {
		return startConfined(order)
	}
	attributes := childAttributes()
	if id := uint32(order.Account); id != 0 {
		attributes.Credential = &syscall.Credential{Uid: id, Gid: id}
	}
	return syscall.ForkExec(order.Path, order.Args, &syscall.ProcAttr{Env: order.Env, Files: []uintptr{0, 1, 2}, Sys: attributes})
}

// family is a command and all its descendants.
type family struct {
	status chan syscall.WaitStatus // the command's own
	gone   chan struct{}           // closed when nobody is left
	list   func() []int
}

// reap waits for one child after another, and returns when there are none.
func (f *family) reap(command int) {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, 0, nil)
		switch {
		case errors.Is(err, syscall.EINTR):
		case err != nil:
			return
		case pid == command:
			f.status <- status
		}
	}
}

func (f *family) end() {
	// Most commands leave nobody behind, which spares the search.
	if f.goneWithin(time.Millisecond) {
		return
	}
	f.signal(syscall.SIGTERM, syscall.SIGCONT)
	if f.goneWithin(Grace) {
		return
	}
	for range killRounds {
		f.signal(syscall.SIGKILL)
		if f.goneWithin(killPause) {
			return
		}
	}
}

func (f *family) signal(signals ...syscall.Signal) {
	for _, pid := range f.list() {
		for _, signal := range signals {
			_ = syscall.Kill(pid, signal)
		}
	}
}

func (f *family) goneWithin(limit time.Duration) bool {
	select {
	case <-f.gone:
		return true
	case <-time.After(limit):
		return false
	}
}

// descendants lists everyone below root, parents first. It uses up children.
func descendants(children map[int][]int, root int) []int {
	found := []int{root}
	for i := 0; i < len(found); i++ {
		parent := found[i]
		found = append(found, children[parent]...)
		delete(children, parent)
	}
	return found[1:]
}
