package supervisor

import (
	"os"
	"strconv"
	"strings"
	"syscall"
	"unsafe"
)

// These are missing from package syscall, and golang.org/x/sys would delay our init.
const (
	prSetChildSubreaper = 36
	sysCloseRange       = 436
	closeRangeCloexec   = 4
)

// Self names the running binary, even after an upgrade has replaced its file.
func Self() (string, error) { return "/proc/self/exe", nil }

func prctl(option, value uintptr) error {
	if _, _, errno := syscall.RawSyscall6(syscall.SYS_PRCTL, option, value, 0, 0, 0, 0); errno != 0 {
		return os.NewSyscallError("prctl", errno)
	}
	return nil
}

// prepare makes orphans our children, and keeps our descriptors from the
// command, whether by inheritance or through /proc.
func prepare() error {
	for fd := orderFD; fd <= ExtraFD; fd++ {
		syscall.CloseOnExec(fd)
	}
	// From Linux 5.11, this covers what Chassis's own parent left open too.
	_, _, _ = syscall.RawSyscall(sysCloseRange, orderFD, uintptr(^uint32(0)), closeRangeCloexec)
	if err := prctl(syscall.PR_SET_DUMPABLE, 0); err != nil {
		return err
	}
	return prctl(prSetChildSubreaper, 1)
}

func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

// ignoreSignals keeps us alive through a signal sent to every process of
// Chassis. It comes after the fork because a child would inherit the setting.
func ignoreSignals() {
	const ignore, maskSize = 1, 8
	action := [8]uintptr{ignore}
	for _, signal := range []syscall.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM} {
		_, _, _ = syscall.RawSyscall6(syscall.SYS_RT_SIGACTION, uintptr(signal), uintptr(unsafe.Pointer(&action)), 0, maskSize, 0, 0)
	}
}

func watch(command int) *family {
	f := &family{status: make(chan syscall.WaitStatus, 1), gone: make(chan struct{}), list: listDescendants}
	go func() {
		f.reap(command)
		close(f.gone)
	}()
	return f
}

func listDescendants() []int {
	entries, _ := os.ReadDir("/proc")
	children := map[int][]int{}
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat")
		// The line is "pid (name) state parent ...", and the name may hold anything.
		fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
		if len(fields) < 2 {
			continue
		}
		if parent, err := strconv.Atoi(fields[1]); err == nil {
			children[parent] = append(children[parent], pid)
		}
	}
	return descendants(children, os.Getpid())
}
