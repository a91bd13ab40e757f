package sandbox

import (
	"fmt"
	"os"
	"path/filepath"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"

	"chassis/runner/process"
)

const (
	// signalABI is the first version of Landlock that keeps signals in.
	signalABI = 6
	// socketABI is the first that guards a Unix socket by its path.
	socketABI = 9

	readRights  = ll.AccessFSExecute | ll.AccessFSReadFile | ll.AccessFSResolveUnix
	writeRights = ll.AccessFSWriteFile | ll.AccessFSTruncate | ll.AccessFSIoctlDev | ll.AccessFSRefer |
		ll.AccessFSRemoveDir | ll.AccessFSRemoveFile |
		ll.AccessFSMakeDir | ll.AccessFSMakeReg | ll.AccessFSMakeSock | ll.AccessFSMakeFifo | ll.AccessFSMakeSym
	deviceRights = ll.AccessFSMakeChar | ll.AccessFSMakeBlock
	// fileRights are those that mean something for what is not a folder.
	fileRights = readRights | ll.AccessFSWriteFile | ll.AccessFSTruncate | ll.AccessFSIoctlDev
)

// devices is all of /dev that stays open. The rest holds the user's terminals and, for root, the disks.
var devices = []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"}

func newLandlock() (*Sandbox, error) {
	abi, err := ll.LandlockGetABIVersion()
	if err != nil {
		return nil, fmt.Errorf("the kernel has no Landlock (%w)", err)
	}
	if abi < signalABI {
		return nil, fmt.Errorf("the kernel's Landlock is version %d, and keeping signals in takes %d (Linux 6.12)", abi, signalABI)
	}
	sandbox := &Sandbox{name: "landlock", limits: []string{
		"The names of hidden files can be listed, though not their contents.",
		"Modes and times of the user's files can be changed.",
		"/tmp, /dev/shm and pseudo-terminals cannot be written.",
	}}
	handled := uint64(readRights | writeRights | deviceRights)
	if abi < socketABI {
		handled &^= ll.AccessFSResolveUnix
		sandbox.limits = append(sandbox.limits,
			"Unix sockets cannot be hidden on this kernel: the SSH agent, the session bus and a container engine are within reach.")
	}
	sandbox.enclose = func(l layout, _ process.Spec) (process.Enclosure, error) {
		file, err := newRuleset(l, handled)
		return process.Enclosure{Ruleset: file, Offline: !l.network}, err
	}
	return sandbox.probed()
}

// ruleset turns a layout into Landlock's rules, which can only grant. Listing
// folders is left free, because many tools open each one above their own.
type ruleset struct {
	fd      int
	handled uint64
	layout  layout
}

func newRuleset(l layout, handled uint64) (*os.File, error) {
	fd, err := ll.LandlockCreateRuleset(&ll.RulesetAttr{HandledAccessFS: handled, Scoped: ll.ScopeSignal | ll.ScopeAbstractUnixSocket}, 0)
	if err != nil {
		return nil, fmt.Errorf("create a ruleset: %w", err)
	}
	file := os.NewFile(uintptr(fd), "ruleset")
	l.add("/", l.at("/"))
	l.add("/dev", hidden)
	for _, device := range devices {
		l.add(device, writable)
	}
	r := ruleset{fd, handled, l}
	for _, path := range l.paths() {
		if l.rules[path] >= readable {
			err = r.grant(path, readable, readRights)
		}
		if err == nil && l.rules[path] == writable {
			err = r.grant(path, writable, writeRights)
		}
		if err != nil {
			file.Close()
			return nil, err
		}
	}
	return file, nil
}

// grant gives rights to all at and below path, apart from what a rule puts
// under level. It gets round such a path by granting its siblings one by one.
func (r ruleset) grant(path string, level access, rights uint64) error {
	whole := true
	for other, has := range r.layout.rules {
		whole = whole && (has >= level || !inside(other, path))
	}
	if whole {
		return r.add(path, rights)
	}
	entries, _ := os.ReadDir(path) // what cannot be listed stays closed
	for _, entry := range entries {
		child := filepath.Join(path, entry.Name())
		if _, ruled := r.layout.rules[child]; ruled {
			continue
		}
		if err := r.grant(child, level, rights); err != nil {
			return err
		}
	}
	return nil
}

func (r ruleset) add(path string, rights uint64) error {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil // what has gone or is out of reach stays closed
	}
	defer unix.Close(fd)
	var stat unix.Stat_t
	if unix.Fstat(fd, &stat) != nil || stat.Mode&unix.S_IFMT == unix.S_IFLNK {
		return nil // a link is judged by its target
	}
	if stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		rights &= fileRights
	}
	if err := ll.LandlockAddPathBeneathRule(r.fd, &ll.PathBeneathAttr{AllowedAccess: rights & r.handled, ParentFd: fd}, 0); err != nil {
		return fmt.Errorf("add a rule for %q: %w", path, err)
	}
	return nil
}
