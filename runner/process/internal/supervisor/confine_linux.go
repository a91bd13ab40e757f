package supervisor

import (
	"errors"
	"io"
	"os"
	"runtime"
	"syscall"
	"unsafe"
)

const (
	prSetNoNewPrivs         = 38
	sysLandlockRestrictSelf = 446
	capabilityVersion3      = 0x20080522
)

// startConfined starts the command through one more run of this binary, which
// confines itself and then becomes the command. The supervisor thus stays
// outside the Landlock domain, where the command cannot signal it.
func startConfined(order Order) (int, error) {
	encoded, err := order.Encode()
	if err != nil {
		return 0, err
	}
	orderRead, orderWrite, err := os.Pipe()
	if err != nil {
		return 0, err
	}
	failureRead, failureWrite, err := os.Pipe()
	if err != nil {
		return 0, err
	}
	self, _ := Self()
	pid, err := syscall.ForkExec(self, []string{os.Args[0], confineArgument}, &syscall.ProcAttr{
		Env: os.Environ(), Sys: childAttributes(),
		Files: []uintptr{0, 1, 2, orderRead.Fd(), failureWrite.Fd(), ExtraFD},
	})
	if err := errors.Join(err, orderRead.Close(), failureWrite.Close()); err != nil {
		return 0, err
	}
	if _, err := orderWrite.Write(encoded); err != nil {
		return 0, err
	}
	// A successful exec closes the pipe with nothing written.
	failure, err := io.ReadAll(failureRead)
	if len(failure) > 0 {
		return 0, errors.New(string(failure))
	}
	return pid, err
}

// confine returns only if it could not become the command. Each restriction
// binds one thread, the one that exec keeps.
func confine() error {
	runtime.LockOSThread()
	order, err := readOrder(os.NewFile(orderFD, "order"))
	if err != nil {
		return err
	}
	for fd := orderFD; fd <= ExtraFD; fd++ {
		syscall.CloseOnExec(fd)
	}
	if order.Account != 0 {
		// A change of user clears the signal that the supervisor's death sends.
		if err := errors.Join(syscall.Setgroups(nil), syscall.Setgid(order.Account), syscall.Setuid(order.Account),
			prctl(syscall.PR_SET_PDEATHSIG, uintptr(syscall.SIGKILL))); err != nil {
			return err
		}
	}
	// This also keeps root from regaining its capabilities at exec.
	if err := prctl(prSetNoNewPrivs, 1); err != nil {
		return err
	}
	header, none := [2]uint32{capabilityVersion3}, [6]uint32{}
	if _, _, errno := syscall.RawSyscall(syscall.SYS_CAPSET, uintptr(unsafe.Pointer(&header)), uintptr(unsafe.Pointer(&none)), 0); errno != 0 {
		return os.NewSyscallError("capset", errno)
	}
	if _, _, errno := syscall.RawSyscall(sysLandlockRestrictSelf, ExtraFD, 0, 0); errno != 0 {
		return os.NewSyscallError("landlock_restrict_self", errno)
	}
	if order.Offline {
		if err := refuseNetwork(); err != nil {
			return err
		}
	}
	return syscall.Exec(order.Path, order.Args, order.Env)
}

// refuseNetwork installs a seccomp filter that allows only Unix and netlink
// sockets. Landlock's own network rules cover some protocols and not others.
func refuseNetwork() error {
	const (
		load, equal, atLeast, answer = 0x20, 0x15, 0x35, 0x06
		callAt, archAt, familyAt     = 0, 4, 16 // offsets in seccomp_data
		allow, refuse                = 0x7fff0000, 0x00050000 | uint32(syscall.EACCES)
		x32Calls, ioUringSetup       = 0x40000000, 425 // two other ways to a socket
		filterMode                   = 2
	)
	var arch, socket uint32
	switch runtime.GOARCH {
	case "amd64":
		arch, socket = 0xc000003e, 41
	case "arm64":
		arch, socket = 0xc00000b7, 198
	default:
		return errors.New("on " + runtime.GOARCH + " only bubblewrap can switch the network off")
	}
	filter := []syscall.SockFilter{
		{Code: load, K: archAt},
		{Code: equal, K: arch, Jf: 7},
		{Code: load, K: callAt},
		{Code: atLeast, K: x32Calls, Jt: 5},
		{Code: equal, K: ioUringSetup, Jt: 4},
		{Code: equal, K: socket, Jf: 4},
		{Code: load, K: familyAt},
		{Code: equal, K: syscall.AF_UNIX, Jt: 2},
		{Code: equal, K: syscall.AF_NETLINK, Jt: 1},
		{Code: answer, K: refuse},
		{Code: answer, K: allow},
	}
	program := syscall.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if _, _, errno := syscall.RawSyscall(syscall.SYS_PRCTL, syscall.PR_SET_SECCOMP, filterMode, uintptr(unsafe.Pointer(&program))); errno != 0 {
		return os.NewSyscallError("seccomp", errno)
	}
	return nil
}
