package workspace

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"chassis/domain"
)

// Part is one run's part of a mirror, as it lies on the disk.
type Part struct{ Dir string }

func partName(run string) string { return string(domain.DigestOf([]byte(run))[:24]) + ".git" }

// PartsOf finds a run's parts in the mirrors, and makes none.
func PartsOf(mirrorsDir, run string) (parts []Part) {
	mirrors, _ := os.ReadDir(mirrorsDir) // a home that has had no work has no mirrors
	for _, mirror := range mirrors {
		if dir := filepath.Join(mirrorsDir, mirror.Name(), "runs", partName(run)); exists(dir) {
			parts = append(parts, Part{dir})
		}
	}
	return parts
}

// Idle reports whether nothing has been added to the part for so long. One that a page has just rebuilt is not.
func (p Part) Idle(age time.Duration) bool {
	info, err := os.Stat(p.Dir)
	return err == nil && time.Since(info.ModTime()) >= age
}

// Rebuildable reports whether the mirror holds the commit that the run's bundles build on, outside the part.
func (p Part) Rebuildable(ctx context.Context, base domain.Commit) (bool, error) {
	held, err := heldCommits(ctx, mirrorGit(filepath.Dir(filepath.Dir(p.Dir))), []string{string(base)})
	return len(held) == 1, err
}

// Discard moves a folder into trash and removes it there, so that nobody finds half of it.
func Discard(dir, trash string) error {
	if err := os.MkdirAll(trash, 0o700); err != nil {
		return err
	}
	aside := filepath.Join(trash, filepath.Base(dir))
	if err := os.Rename(dir, aside); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return removeAll(aside)
}

// SizeOf adds up the files in a folder, as far as it can be read.
func SizeOf(dir string) (total int64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			if info, err := entry.Info(); err == nil {
				total += info.Size()
			}
		}
		return nil
	})
	return total
}

// Size writes a number of bytes for people.
func Size(n int64) string { return size(n) }
