package workspace

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"chassis/runner/turn"
)

const repairWait = time.Minute

// isRepository tells a git folder from what a late write makes of one that was removed while in use.
func isRepository(dir string) bool { return exists(filepath.Join(dir, "HEAD")) }

// Exists reports whether the mirror is still on disk.
func (r *Repo) Exists() bool { return isRepository(r.dir) }

// install gives a finished draft the name dir, unless a repository has it. Anything else there is removed.
func install(draft, dir string) error {
	if os.Rename(draft, dir) == nil || isRepository(dir) {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), repairWait)
	defer cancel()
	lock, err := turn.Wait(ctx, filepath.Join(filepath.Dir(dir), "repair.lock"))
	if err != nil {
		return err
	}
	defer lock.Release()
	if isRepository(dir) {
		return nil
	}
	remains := draft + "-remains"
	defer os.RemoveAll(remains)
	if err := errors.Join(os.Rename(dir, remains), os.Rename(draft, dir)); !isRepository(dir) {
		return err
	}
	return nil
}
