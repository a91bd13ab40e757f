package workspace

import (
	"context"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"chassis/domain"
)

// GitVersion returns the installed git's version, such as 2.39.5.
func GitVersion(ctx context.Context) (string, error) {
	line, err := git{dir: "/"}.line(ctx, "version")
	version, _, _ := strings.Cut(strings.TrimPrefix(line, "git version "), " ")
	return version, err
}

// CheckHandOver says, without writing anything, why no branch could be created under a prefix such as chassis.
func CheckHandOver(ctx context.Context, sourceRoot, prefix string) error {
	source, err := locate(ctx, sourceRoot)
	if err != nil {
		return err
	}
	if at, err := source.branch(ctx, prefix); err != nil {
		return err
	} else if at != "" {
		return domain.Refuse(domain.Conflict, "A branch called %s is in the way of the branches %s/<run>.", prefix, prefix).
			Then("Rename it: git branch -m %s NEW", prefix)
	}
	for _, folder := range []string{"objects/pack", "refs/heads/" + prefix, "logs/refs/heads/" + prefix, "reftable"} {
		dir := filepath.Join(source.common, folder)
		for !exists(dir) {
			dir = filepath.Dir(dir)
		}
		if err := unix.Access(dir, unix.W_OK|unix.X_OK); err != nil {
			return domain.Refuse(domain.Forbidden, "No branch can be written, because of %q: %v.", dir, err).
				Then("Make it writable, or run Chassis as the repository's owner.")
		}
	}
	return nil
}

// WorkingTree returns the top of the working tree that holds dir. The repository need not have a commit.
func WorkingTree(ctx context.Context, dir string) (string, error) {
	source, err := locate(ctx, dir)
	if err == nil && source.bare {
		err = domain.Refuse(domain.Invalid, "%q is not in a working tree.", dir).Then("Give a checkout of the repository with --repo.")
	}
	return source.root, err
}
