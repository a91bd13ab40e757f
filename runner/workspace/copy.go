package workspace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"chassis/domain"
)

const (
	maxCopiedFiles = 100_000
	maxCopiedBytes = 2 << 30
)

// CopyIgnored copies into dir the files that the user's repository ignores and
// that match a pattern, or lie in a folder that does. It overwrites nothing and
// follows no symlink; one that points inside the repository is copied as a
// link. It returns the copied paths, which Settle wants.
func CopyIgnored(ctx context.Context, sourceRoot, dir string, patterns []string) ([]string, error) {
	wanted, err := ignoredFiles(ctx, sourceRoot, patterns)
	if err != nil || len(wanted) == 0 {
		return nil, err
	}
	into, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer into.Close()
	var copied []string
	var total int64
	for _, name := range wanted {
		stamp, err := stampOf(sourceRoot, name)
		if err != nil {
			return nil, err
		}
		if total += stamp.Size; total > maxCopiedBytes || len(copied) == maxCopiedFiles {
			return nil, domain.Refuse(domain.TooLarge, "The ignored files to copy exceed %d files or %s.", maxCopiedFiles, size(maxCopiedBytes)).
				Then("Narrow the patterns, and let the set-up command install dependencies.")
		}
		_, taken := stampOf(dir, name)
		if !domain.IsRefusal(taken, domain.NotFound) || !worthCopying(sourceRoot, name, stamp) {
			continue
		}
		if err := errors.Join(ctx.Err(), copyEntry(sourceRoot, into, name, stamp)); err != nil {
			return nil, fmt.Errorf("copy %q into the checkout: %w", name, err)
		}
		copied = append(copied, name)
	}
	return copied, nil
}

func worthCopying(root, name string, stamp stamp) bool {
	if !stamp.isSymlink() {
		return stamp.isFile()
	}
	target, err := readLink(root, name)
	return err == nil && !path.IsAbs(target) && filepath.IsLocal(path.Join(path.Dir(name), target))
}

func ignoredFiles(ctx context.Context, root string, patterns []string) ([]string, error) {
	if err := checkPatterns(patterns); err != nil || len(patterns) == 0 {
		return nil, err
	}
	if inside, err := userGit(root).line(ctx, "rev-parse", "--is-inside-work-tree"); err != nil || inside != "true" {
		return nil, explainUnopened(root, err)
	}
	// Each pattern's literal start keeps git out of unrelated folders.
	args := []string{"ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--"}
	for _, pattern := range patterns {
		if special := strings.IndexAny(pattern, `*?[{\`); special >= 0 {
			pattern = pattern[:special] + "*"
		}
		args = append(args, "./"+pattern)
	}
	ignored, err := userGit(root).records(ctx, args...)
	return slices.DeleteFunc(ignored, func(name string) bool {
		return strings.HasSuffix(name, "/") || !matchesWithin(patterns, name)
	}), err
}

// copyEntry copies a file or symlink to the same path under into. It reads no
// more than the stamp's size, however the file grows.
func copyEntry(from string, into *os.Root, name string, stamp stamp) error {
	if err := into.MkdirAll(path.Dir(name), 0o777); err != nil {
		return err
	}
	if stamp.isSymlink() {
		target, err := readLink(from, name)
		if err != nil {
			return err
		}
		return into.Symlink(target, name)
	}
	in, _, err := openRegular(from, name)
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := into.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, fs.FileMode(stamp.Mode).Perm()|0o400)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, io.LimitReader(in, stamp.Size))
	return errors.Join(err, out.Close())
}
