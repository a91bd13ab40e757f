package workspace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"chassis/domain"
)

const (
	maxEntries = 1_000_000
	maxDepth   = 200
)

// stamp is what the file system says of one entry. Changed is the ctime, which
// every write moves and no unprivileged process can set.
type stamp struct {
	Inode             uint64
	Size              int64
	Modified, Changed int64
	Mode              uint32
}

func newStamp(stat *unix.Stat_t) stamp {
	mode := uint32(stat.Mode) //nolint:unconvert // 16 bits on macOS
	return stamp{Inode: stat.Ino, Size: stat.Size, Modified: stat.Mtim.Nano(), Changed: stat.Ctim.Nano(), Mode: mode}
}

func stampAt(folder int, name string) (stamp, error) {
	var stat unix.Stat_t
	err := unix.Fstatat(folder, name, &stat, unix.AT_SYMLINK_NOFOLLOW)
	return newStamp(&stat), err
}

func (s stamp) isFolder() bool  { return s.Mode&unix.S_IFMT == unix.S_IFDIR }
func (s stamp) isFile() bool    { return s.Mode&unix.S_IFMT == unix.S_IFREG }
func (s stamp) isSymlink() bool { return s.Mode&unix.S_IFMT == unix.S_IFLNK }

// entry is a snapshot of a file, or of a folder and all below it.
type entry struct {
	Name  string
	Stamp stamp
	// Prepared says that set-up made or changed the entry.
	Prepared bool
	// Closed says that the folder could not be read.
	Closed   bool
	Children []entry // sorted by name
}

func (e *entry) child(name string) *entry {
	if e == nil {
		return nil
	}
	i, found := slices.BinarySearchFunc(e.Children, name, func(child entry, name string) int { return strings.Compare(child.Name, name) })
	if !found {
		return nil
	}
	return &e.Children[i]
}

func (e *entry) find(relative string) *entry {
	for name := range strings.SplitSeq(relative, "/") {
		e = e.child(name)
	}
	return e
}

// walk visits the entry, which is at the given path, and those below each
// folder for which visit returns true.
func (e *entry) walk(at string, visit func(path string, e *entry) bool) {
	if e == nil || !visit(at, e) {
		return
	}
	for i := range e.Children {
		e.Children[i].walk(path.Join(at, e.Children[i].Name), visit)
	}
}

// same reports whether the entry itself is untouched. A folder's times move
// with its contents, which speak for themselves.
func (e *entry) same(other *entry) bool {
	if e == nil || other == nil {
		return false
	}
	if e.Stamp.isFolder() && !e.Closed && !other.Closed {
		return e.Stamp.Mode == other.Stamp.Mode
	}
	return e.Stamp == other.Stamp
}

// drift is a path at which two snapshots differ. A side is nil where it is absent.
type drift struct {
	path        string
	before, now *entry
}

// drifts lists the topmost differences below two snapshots of the folder at the given path.
func drifts(at string, before, now *entry) []drift {
	var found []drift
	old, current := before.Children, now.Children
	for len(old) > 0 || len(current) > 0 {
		switch {
		case len(current) == 0 || len(old) > 0 && old[0].Name < current[0].Name:
			found = append(found, drift{path.Join(at, old[0].Name), &old[0], nil})
			old = old[1:]
		case len(old) == 0 || current[0].Name < old[0].Name:
			found = append(found, drift{path.Join(at, current[0].Name), nil, &current[0]})
			current = current[1:]
		default:
			if !old[0].same(&current[0]) {
				found = append(found, drift{path.Join(at, old[0].Name), &old[0], &current[0]})
			} else if old[0].Stamp.isFolder() {
				found = append(found, drifts(path.Join(at, old[0].Name), &old[0], &current[0])...)
			}
			old, current = old[1:], current[1:]
		}
	}
	return found
}

// scanner takes snapshots. It follows no symlink and opens only folders.
type scanner struct {
	// prepared marks every entry that differs from the earlier snapshot.
	prepared bool
	entries  int
}

// scan takes a snapshot of dir. An earlier one, if any, saves listing the
// folders that did not change, and passes on its marks.
func (s *scanner) scan(ctx context.Context, dir string, earlier *entry) (*entry, error) {
	root := &entry{Name: dir}
	err := s.read(ctx, unix.AT_FDCWD, root, earlier, 0)
	if errors.Is(err, unix.ENOENT) || err == nil && (!root.Stamp.isFolder() || root.Closed) {
		return nil, domain.Refuse(domain.NotFound, "The checkout at %q is gone, or no longer a readable folder.", dir).
			Then("Do the work in the checkout, and leave its folder in place.")
	}
	return root, err
}

func (s *scanner) read(ctx context.Context, parent int, e, earlier *entry, depth int) (err error) {
	if s.entries++; s.entries > maxEntries || depth > maxDepth {
		return domain.Refuse(domain.TooLarge, "The checkout holds more than %d files, or folders more than %d deep.", maxEntries, maxDepth).
			Then("Keep generated files in a cache outside the checkout.")
	}
	if e.Stamp, err = stampAt(parent, e.Name); err != nil {
		return err
	}
	if e.Stamp.isFolder() {
		err = s.readFolder(ctx, parent, e, earlier, depth)
		if errors.Is(err, os.ErrPermission) {
			e.Closed, e.Children, err = true, nil, nil
		}
	}
	e.Prepared = s.prepared
	if e.same(earlier) {
		e.Prepared = earlier.Prepared
	}
	return err
}

func (s *scanner) readFolder(ctx context.Context, parent int, e, earlier *entry, depth int) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	fd, err := unix.Openat(parent, e.Name, openFolder, 0)
	if err != nil {
		return fmt.Errorf("open the folder %q: %w", e.Name, err)
	}
	folder := os.NewFile(uintptr(fd), e.Name)
	defer folder.Close()

	if earlier != nil && earlier.Stamp == e.Stamp && !earlier.Closed {
		e.Children = make([]entry, len(earlier.Children))
		for i := range e.Children {
			e.Children[i].Name = earlier.Children[i].Name
		}
	} else {
		names, err := folder.Readdirnames(maxEntries + 1)
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		slices.Sort(names)
		e.Children = make([]entry, len(names))
		for i, name := range names {
			e.Children[i].Name = name
		}
	}
	for i := range e.Children {
		child := &e.Children[i]
		err := s.read(ctx, fd, child, earlier.child(child.Name), depth+1)
		if errors.Is(err, unix.ENOENT) { // removed since it was listed
			child.Stamp = stamp{}
		} else if err != nil {
			return err
		}
	}
	e.Children = slices.DeleteFunc(e.Children, func(child entry) bool { return child.Stamp.Mode == 0 })
	return nil
}

// awaitTick returns once the file system's clock has moved on, which it does in
// steps. Any later write then gets a ctime that no earlier snapshot holds.
func awaitTick(probe string) error {
	var first int64
	for try := range 5000 {
		if err := os.WriteFile(probe, []byte{0}, 0o600); err != nil {
			return err
		}
		now, err := stampAt(unix.AT_FDCWD, probe)
		switch {
		case err != nil:
			return err
		case try == 0:
			first = now.Changed
		case now.Changed > first:
			return nil
		default:
			time.Sleep(time.Millisecond)
		}
	}
	return fmt.Errorf("the file system at %s does not record when files change", path.Dir(probe))
}
