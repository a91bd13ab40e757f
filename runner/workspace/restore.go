package workspace

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"chassis/domain"
)

// errUnfit says that a fresh checkout is the only sure way to the wanted state.
var errUnfit = errors.New("the checkout cannot be restored")

// survey lists what has drifted since the work began.
func (c *Checkout) survey(ctx context.Context) ([]drift, error) {
	now, err := new(scanner).scan(ctx, c.Dir, c.start.Root)
	if err != nil {
		return nil, err
	}
	if !now.same(c.start.Root) {
		return nil, errUnfit
	}
	return drifts("", c.start.Root, now), nil
}

// touchesPrepared reports whether undoing the drifts takes another set-up.
func touchesPrepared(drifted []drift) bool {
	touched := false
	for _, drift := range drifted {
		drift.before.walk(drift.path, func(_ string, e *entry) bool {
			touched = touched || e.Prepared
			return !touched
		})
	}
	return touched
}

// undo reverts drifts that touched nothing of set-up's.
func (c *Checkout) undo(ctx context.Context, drifted []drift) error {
	var tracked, folders []string
	rewrite := false
	for _, drift := range drifted {
		if err := removeAll(filepath.Join(c.Dir, drift.path)); err != nil {
			return err
		}
		drift.before.walk(drift.path, func(at string, e *entry) bool {
			rewrite = true
			switch {
			case at == ".git" || strings.HasPrefix(at, ".git/"):
				return false
			case e.Stamp.isFolder():
				folders = append(folders, at)
			default:
				tracked = append(tracked, at)
			}
			return true
		})
	}
	if !rewrite {
		return nil
	}
	for _, folder := range folders { // a submodule may be an empty folder
		if err := os.MkdirAll(filepath.Join(c.Dir, folder), 0o777); err != nil {
			return err
		}
	}
	if len(tracked) > 0 {
		if err := c.git().withRecords(tracked, "\x00").run(ctx, "checkout-index", "--force", "--index", "-z", "--stdin"); err != nil {
			return err
		}
	}
	if err := c.writeGitDir(); err != nil {
		return err
	}
	return c.snapshot(ctx, false)
}

// reset removes the drifts and all that set-up made, and moves to the commit.
func (c *Checkout) reset(ctx context.Context, drifted []drift, commit domain.Commit) error {
	if commit != c.Commit {
		// New attributes may change the line ends of files that git would leave alone.
		records, err := c.repo.differences(ctx, c.Commit, commit)
		if err != nil || slices.ContainsFunc(records, func(name string) bool { return filepath.Base(name) == ".gitattributes" }) {
			return errors.Join(errUnfit, err)
		}
	}
	// Drifts go first: after them, no symlink stands where the snapshot has a folder.
	var stale []string
	for _, drift := range drifted {
		stale = append(stale, drift.path)
	}
	c.start.Root.walk("", func(at string, e *entry) bool {
		if e.Prepared {
			stale = append(stale, at)
		}
		return !e.Prepared
	})
	for _, name := range append(stale, ".git") {
		if name == "" {
			return errUnfit
		}
		if err := removeAll(filepath.Join(c.Dir, name)); err != nil {
			return err
		}
	}
	c.Commit = commit
	return c.fill(ctx)
}
