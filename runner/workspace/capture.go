package workspace

import (
	"cmp"
	"context"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"chassis/domain"
)

const defaultDiffLimit = 1 << 20

// CaptureOptions says how a checkout's changes become a commit.
type CaptureOptions struct {
	// Run keeps the commit under its refs.
	Run string
	// Baseline is the run's starting commit, for Change.InBaseline.
	Baseline domain.Commit
	Message  string
	// Ignore holds patterns of new files and folders to leave out, beyond what
	// .gitignore says. Like .gitignore, it never hides a change to a tracked file.
	Ignore []string
	Limits Limits
	// DiffLimit caps Captured.Diff, at 1 MiB by default.
	DiffLimit int
}

// Captured is what the work changed.
type Captured struct {
	// Commit is a child of the checkout's commit, or that commit when nothing changed.
	Commit  domain.Commit
	Tree    string
	Changes []domain.Change
	Diff    []byte
}

// Capture commits the working tree in the mirror, whatever the checkout's own
// .git says. It changes nothing in the checkout, so a second call sees the
// first one's changes too. Work that cannot be committed is refused with
// TooLarge, Invalid or, when the checkout is gone, NotFound.
func (c *Checkout) Capture(ctx context.Context, options CaptureOptions) (Captured, error) {
	if err := checkPatterns(options.Ignore); err != nil {
		return Captured{}, err
	}
	now, err := new(scanner).scan(ctx, c.Dir, c.start.Root)
	if err != nil {
		return Captured{}, err
	}
	touched := touchedPaths(c.start.Root, now)
	if len(touched) == 0 {
		tree, err := c.repo.Tree(ctx, c.Commit)
		return Captured{Commit: c.Commit, Tree: tree}, err
	}
	draft, err := c.repo.newDraft(ctx, c.Dir, c.record(""), c.Commit, options.Limits)
	if err != nil {
		return Captured{}, err
	}
	defer draft.discard()
	work := &capture{checkout: c, draft: draft, now: now, repositories: map[string]bool{}}
	if err := work.take(ctx, touched, options.Ignore); err != nil {
		return Captured{}, err
	}

	var captured Captured
	captured.Commit, captured.Tree, err = draft.commit(ctx, options.Run, options.Message)
	if err != nil || captured.Commit == c.Commit {
		return captured, err
	}
	if captured.Changes, err = c.repo.Changes(ctx, c.Commit, captured.Commit, options.Baseline); err != nil {
		return Captured{}, err
	}
	captured.Diff, err = c.repo.Diff(ctx, c.Commit, captured.Commit, cmp.Or(options.DiffLimit, defaultDiffLimit))
	return captured, err
}

// touchedPaths lists, sorted, every path that differs between two snapshots.
// Of a nested .git it lists only the name, and of the checkout's own, nothing.
func touchedPaths(before, now *entry) []string {
	touched := map[string]bool{}
	for _, drift := range drifts("", before, now) {
		if inGit, _, found := strings.Cut("/"+drift.path+"/", "/.git/"); found {
			touched[path.Join(strings.TrimPrefix(inGit, "/"), ".git")] = true
			continue
		}
		visit := func(at string, e *entry) bool {
			if !before.find(at).same(now.find(at)) {
				touched[at] = true
			}
			return e.Name != ".git"
		}
		drift.before.walk(drift.path, visit)
		drift.now.walk(drift.path, visit)
	}
	delete(touched, ".git")
	return slices.Sorted(maps.Keys(touched))
}

// capture sorts touched paths into a draft.
type capture struct {
	checkout *Checkout
	draft    *draft
	now      *entry
	// repositories says of each folder looked at whether the draft links it as a submodule.
	repositories map[string]bool
}

func (w *capture) take(ctx context.Context, touched, ignore []string) error {
	var fresh []string
	for _, name := range touched {
		if err := ctx.Err(); err != nil {
			return err
		}
		e := w.now.find(name)
		if _, tracked := w.draft.tracked[name]; tracked {
			if err := w.takeTracked(name, e); err != nil {
				return err
			}
			continue
		}
		switch {
		case w.checkout.start.Private[name], matchesWithin(ignore, name):
		case e != nil && e.Closed:
			fresh = append(fresh, name+"/unread") // stands for whatever the folder holds
		case e != nil && (e.Name == ".git" || e.Stamp.isFile() || e.Stamp.isSymlink()):
			fresh = append(fresh, name)
		case e == nil && w.submoduleAbove(name) != "" && path.Base(name) != ".git":
			fresh = append(fresh, name)
		}
	}
	fresh, err := w.checkout.unignored(ctx, w.now, fresh)
	if err != nil {
		return err
	}
	for _, name := range fresh {
		if err := cmp.Or(ctx.Err(), w.takeFresh(name)); err != nil {
			return err
		}
	}
	return nil
}

func (w *capture) takeTracked(name string, e *entry) error {
	file := w.draft.tracked[name]
	switch {
	case e == nil:
		return cmp.Or(w.checkOpen(name), w.draft.remove(name))
	case e.Stamp.isFolder() && file.Mode == domain.ModeSubmodule:
		return nil
	case !e.Stamp.isFile() && !e.Stamp.isSymlink():
		return w.draft.remove(name)
	case e.Stamp.Size == file.Size && w.holds(name, e, version{file.Mode, file.Object}), w.asPrepared(name, e):
		return nil
	default:
		return w.draft.add(name, e.Stamp)
	}
}

func (w *capture) takeFresh(name string) error {
	e := w.now.find(name)
	if linked, err := w.linkRepositoryAbove(name); err != nil || linked {
		return err
	}
	if err := w.checkOpen(name); err != nil {
		return err
	}
	if e != nil && (e.Name == ".git" || w.asPrepared(name, e)) {
		return nil
	}
	if submodule := w.submoduleAbove(name); submodule != "" {
		return domain.Refuse(domain.Invalid, "%q changed inside the submodule %q, which is another repository.", name, submodule).
			Then("Leave the submodule's files as they are.")
	}
	return w.draft.add(name, e.Stamp)
}

// checkOpen refuses a path that is out of sight in an unreadable folder.
func (w *capture) checkOpen(name string) error {
	for folder := path.Dir(name); folder != "."; folder = path.Dir(folder) {
		if e := w.now.find(folder); e != nil && e.Closed {
			return explainPath(folder, os.ErrPermission)
		}
	}
	return nil
}

func (w *capture) holds(name string, e *entry, want version) bool {
	found, err := w.draft.repo.versionOf(w.draft.from, name, e.Stamp)
	return err == nil && found == want
}

// asPrepared reports whether the file holds what set-up wrote there.
func (w *capture) asPrepared(name string, e *entry) bool {
	prepared, ok := w.checkout.start.Prepared[name]
	return ok && w.checkout.start.Root.find(name).Stamp.Size == e.Stamp.Size && w.holds(name, e, prepared)
}

// submoduleAbove returns the tracked submodule, still in place, that holds the path.
func (w *capture) submoduleAbove(name string) string {
	for folder := path.Dir(name); folder != "."; folder = path.Dir(folder) {
		if e := w.now.find(folder); w.draft.tracked[folder].Mode == domain.ModeSubmodule && e != nil && e.Stamp.isFolder() {
			return folder
		}
	}
	return ""
}

// linkRepositoryAbove records the outermost nested repository that holds the
// path as a submodule, as git would, and reports whether there is one.
func (w *capture) linkRepositoryAbove(name string) (bool, error) {
	for i, char := range []byte(name) {
		folder := name[:i]
		if char != '/' || w.now.find(folder).child(".git") == nil {
			continue
		}
		linked, seen := w.repositories[folder]
		if !seen {
			head := w.draft.nestedHead(folder)
			linked = head != "" && head != w.draft.tracked[folder].Object && w.submoduleAbove(folder) == "" && !w.tracksBelow(folder)
			w.repositories[folder] = linked
			if linked {
				return true, w.draft.link(folder, head)
			}
		}
		if linked {
			return true, nil
		}
	}
	return false, nil
}

func (w *capture) tracksBelow(folder string) bool {
	prefix := folder + "/"
	for name := range w.draft.tracked {
		if strings.HasPrefix(name, prefix) {
			return true
		}
	}
	return false
}
