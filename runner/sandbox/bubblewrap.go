package sandbox

import (
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"chassis/runner/process"
)

const (
	tmp       = "/tmp"
	maxScript = 64 << 10
)

var (
	tmpEntry = regexp.MustCompile(`/tmp/[^/\s:;,'"]+`)
	tmpPath  = regexp.MustCompile(`/tmp/[^\s:;,'"]+`)
)

type bubblewrap struct {
	program string
	// overlay lays a throwaway layer over /tmp, for programs that ignore TMPDIR.
	overlay bool
}

func newBubblewrap() (*Sandbox, error) {
	program, err := exec.LookPath("bwrap")
	if err != nil {
		return nil, errors.New("bubblewrap is not installed")
	}
	sandbox := &Sandbox{name: "bubblewrap", enclose: bubblewrap{program, true}.enclose}
	if _, err := sandbox.probed(); err == nil {
		return sandbox, nil
	}
	sandbox.enclose = bubblewrap{program, false}.enclose
	sandbox.limits = []string{"/tmp is read-only, because bubblewrap cannot mount an overlay on it here."}
	return sandbox.probed()
}

func (b bubblewrap) enclose(l layout, spec process.Spec) (process.Enclosure, error) {
	// The supervisor is process 1: nothing inside can kill it, and nothing outlives it.
	args := []string{
		b.program, "--unshare-pid", "--unshare-ipc", "--as-pid-1", "--cap-drop", "ALL",
		"--chdir", "/", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc",
	}
	if spec.Account() == 0 {
		args = append(args, "--unshare-user-try")
	} else {
		// A user namespace would hold no account but root. These are the supervisor's:
		// the command loses them as it changes user, and bubblewrap lets it gain none.
		args = append(args, "--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID", "--cap-add", "CAP_KILL")
	}
	if os.Geteuid() == 0 {
		// Root needs no capability to change the kernel's settings.
		args = append(args, "--ro-bind", "/proc/sys", "/proc/sys")
	}
	if !l.network {
		args = append(args, "--unshare-net")
	}
	if _, named := l.rules[tmp]; b.overlay && !named && l.at(tmp) == readable {
		args = append(args, "--overlay-src", tmp, "--tmp-overlay", tmp)
		for _, entry := range tmpEntriesInUse(l, spec) {
			args = append(args, "--ro-bind-try", entry, entry)
		}
	}
	return process.Enclosure{Wrapper: slices.Concat(args, mounts(l), []string{"--"})}, nil
}

// tmpEntriesInUse lists the entries of /tmp that the policy or the command
// mentions. They bypass the overlay, which need not show later changes and
// would let a write seem to succeed.
func tmpEntriesInUse(l layout, spec process.Spec) []string {
	var entries []string
	for _, path := range append(l.paths(), spec.Dir) {
		if rest, found := strings.CutPrefix(path, tmp+"/"); found {
			name, _, _ := strings.Cut(rest, "/")
			entries = append(entries, filepath.Join(tmp, name))
		}
	}
	for _, text := range slices.Concat(spec.Args, spec.Env, scriptsInTmp(l, spec)) {
		entries = append(entries, tmpEntry.FindAllString(text, 16)...)
	}
	slices.Sort(entries)
	return slices.DeleteFunc(slices.Compact(entries), func(entry string) bool {
		info, err := os.Lstat(entry)
		return err != nil || !info.IsDir() || filepath.Dir(filepath.Clean(entry)) != tmp
	})
}

// hideClosedFolders hides the whole of another account's private folder in which
// something is to be hidden. Root can look inside it, and bubblewrap cannot mount there.
func hideClosedFolders(l layout) {
	for _, path := range l.paths() {
		for dir := filepath.Dir(path); l.rules[path] == hidden && dir != "/"; dir = filepath.Dir(dir) {
			if closedToRoot(dir) {
				l.add(dir, hidden)
			}
		}
	}
}

// closedToRoot reports whether bubblewrap may not list and enter a folder, as it must on the way to a
// mount point. In a user namespace, root has only the rights that another account's folder gives it.
func closedToRoot(dir string) bool {
	var stat syscall.Stat_t
	if syscall.Stat(dir, &stat) != nil || stat.Uid == 0 {
		return false
	}
	mode := os.FileMode(stat.Mode)
	groups, _ := os.Getgroups() // without them, only the first group counts
	if slices.Contains(append(groups, os.Getegid()), int(stat.Gid)) {
		mode >>= 3
	}
	return mode&0o005 != 0o005
}

// scriptsInTmp returns the text of the small files in /tmp that the command
// names. Such a script often waits for a file in another temporary folder.
func scriptsInTmp(l layout, spec process.Spec) []string {
	if len(spec.Args) == 0 {
		return nil
	}
	program, _ := process.LookPath(spec.Args[0], spec.Env) // a missing one is reported at the start
	var scripts []string
	for _, path := range tmpPath.FindAllString(program+" "+strings.Join(spec.Args, " "), 16) {
		path = physical(path)
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Size() <= maxScript && l.at(path) == readable {
			text, _ := os.ReadFile(path) // what cannot be read cannot be run as a script
			scripts = append(scripts, string(text))
		}
	}
	return scripts
}

func mounts(l layout) []string {
	if os.Geteuid() == 0 {
		hideClosedFolders(l)
	}
	// A mount point cannot be renamed. Making one of each folder on the way to a
	// protected path keeps a worker from moving it aside and putting another there.
	for _, path := range l.paths() {
		if l.rules[path] == writable {
			continue
		}
		for dir := filepath.Dir(path); dir != "/" && l.at(dir) == writable; dir = filepath.Dir(dir) {
			l.rules[dir] = writable
		}
	}
	var args, seal []string
	for _, path := range l.paths() {
		switch {
		case l.rules[path] == writable:
			args = append(args, "--bind", path, path)
		case l.rules[path] == readable:
			args = append(args, "--ro-bind", path, path)
		case l.at(filepath.Dir(path)) == hidden:
			// It is out of sight already.
		case isFolder(path):
			args, seal = append(args, "--tmpfs", path), append(seal, "--remount-ro", path)
		default:
			args = append(args, "--dev-bind", os.DevNull, path)
		}
	}
	for _, link := range slices.Sorted(maps.Keys(l.links)) {
		if l.at(link) == hidden {
			args = append(args, "--symlink", l.links[link], link)
		}
	}
	return append(args, seal...)
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
