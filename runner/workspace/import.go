package workspace

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"chassis/domain"
	"chassis/runner/turn"
)

// maxSubmoduleDepth bounds submodules within submodules.
const maxSubmoduleDepth = 4

// Import copies a commit and its history from the user's repository, with the
// submodules that the user has fetched, and keeps it under a ref of the run.
func (r *Repo) Import(ctx context.Context, run string, commit domain.Commit) error {
	if err := r.checkNames(commit); err != nil {
		return err
	}
	return r.importFrom(ctx, r.source, run, commit, 0)
}

func (r *Repo) importFrom(ctx context.Context, source userRepo, run string, commit domain.Commit, depth int) error {
	if err := r.copyHistory(ctx, source, run, commit); err != nil {
		return err
	}
	if source.bare || depth == maxSubmoduleDepth {
		return nil
	}
	submodules, err := r.submodules(ctx, commit)
	if err != nil {
		return err
	}
	for _, submodule := range submodules {
		dir := filepath.Join(source.root, submodule.Path)
		if !exists(filepath.Join(dir, ".git")) {
			continue
		}
		local, err := locate(ctx, dir)
		if err == nil && local.format == source.format {
			err = r.importFrom(ctx, local, run, domain.Commit(submodule.Object), depth+1)
		}
		// A submodule that the user has not brought up to date stays empty, as in a clone.
		if err != nil && !domain.IsRefusal(err, domain.NotFound) {
			return err
		}
	}
	return nil
}

// copyHistory packs, in the mirror, the objects that it lacks. It borrows the
// source's object folder to do so, and nothing else of that repository.
func (r *Repo) copyHistory(ctx context.Context, source userRepo, run string, commit domain.Commit) error {
	// Runs that start together wait here for the first one's copy.
	lock, err := turn.Wait(ctx, filepath.Join(r.dir, "import.flock"))
	if err != nil {
		return err
	}
	defer lock.Release()
	has, err := r.Has(ctx, commit)
	if err != nil {
		return err
	}
	if has {
		return r.keep(run, commit)
	}
	if r.shared != nil {
		return r.shared.copyHistory(ctx, source, run, commit)
	}

	held, err := heldCommits(ctx, r.readingFrom(source), []string{string(commit)})
	if err != nil {
		return err
	}
	if len(held) == 0 {
		return domain.Refuse(domain.NotFound, "The repository at %q does not hold the commit %s.", source.root, commit.Short()).
			Then("Fetch that commit into it.")
	}
	if err := r.cutHistory(ctx, source, commit); err != nil {
		return err
	}
	tips, err := r.git().output(ctx, "for-each-ref", "--format=^%(objectname)")
	if err != nil {
		return err
	}
	quoted := `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(source.objects()) + `"`
	err = r.git().withEnv("GIT_ALTERNATE_OBJECT_DIRECTORIES="+quoted).withInput(strings.NewReader(string(commit)+"\n"+tips)).
		run(ctx, "pack-objects", "--quiet", "--revs", "--delta-base-offset", filepath.Join(r.objects(), "pack", "pack"))
	if said, failed := complaintOf(err); failed {
		return domain.Refuse(domain.Broken, "The commit %s could not be copied from %q: %s.", commit.Short(), source.root, said).
			Then("Check the repository with git fsck. In a partial clone, check that commit out in full first.")
	}
	if err != nil {
		return err
	}
	return r.keep(run, commit)
}

// readingFrom sees the source's objects in place of the mirror's. Unlike git run
// in a partial clone, it does not try to fetch those that are missing.
func (r *Repo) readingFrom(source userRepo) git {
	return r.git().withEnv("GIT_OBJECT_DIRECTORY=" + source.objects())
}

// cutHistory ends the mirror's history where a shallow source's ends. A partial
// clone lacks the files of earlier commits, so its history ends at the commit.
func (r *Repo) cutHistory(ctx context.Context, source userRepo, commit domain.Commit) error {
	ends, err := readShallow(source.common)
	if err != nil {
		return err
	}
	if promised, _ := fs.Glob(os.DirFS(source.common), "objects/pack/*.promisor"); len(promised) > 0 {
		ends = append(ends, string(commit))
	}
	if len(ends) == 0 {
		return nil
	}
	held, err := heldCommits(ctx, r.git(), ends)
	if err != nil {
		return err
	}
	earlier, err := readShallow(r.dir)
	if err != nil {
		return err
	}
	ends = append(slices.DeleteFunc(ends, func(end string) bool { return slices.Contains(held, end) }), earlier...)
	if len(ends) == 0 {
		return nil
	}
	slices.Sort(ends)
	return replaceFile(r.dir, filepath.Join(r.dir, "shallow"), []byte(strings.Join(slices.Compact(ends), "\n")+"\n"))
}

// ImportUncommitted imports the source's commit and adds one, in the mirror
// only, that holds the user's uncommitted, unignored changes as they are now.
// With no such change it returns the source's commit.
func (r *Repo) ImportUncommitted(ctx context.Context, run string, source Source) (domain.Commit, error) {
	if err := r.Import(ctx, run, source.Commit); err != nil {
		return "", err
	}
	pending, err := r.source.uncommitted(ctx)
	if err != nil {
		return "", err
	}
	if len(pending) == 0 {
		return source.Commit, nil
	}
	head, err := r.source.resolve(ctx, "HEAD")
	if err != nil {
		return "", err
	}
	if head != source.Commit {
		return "", domain.Refuse(domain.Conflict, "The uncommitted changes belong to %s, but the run starts from %s.", head.Short(), source.Commit.Short()).
			Then("Leave out either --ref or --include-uncommitted.")
	}
	draft, err := r.newDraft(ctx, r.source.root, r.dir, head, Limits{})
	if err != nil {
		return "", err
	}
	defer draft.discard()
	if draft.settings, err = r.source.settingsLike(ctx, `^core\.(autocrlf|filemode)$`); err != nil {
		return "", err
	}
	for _, path := range slices.Sorted(maps.Keys(pending)) {
		if err := draft.takeUncommitted(path, pending[path]); err != nil {
			return "", err
		}
	}
	commit, _, err := draft.commit(ctx, run, "Include uncommitted changes")
	if err != nil {
		return "", err
	}
	// The changes may have moved a submodule to a commit that is not here yet.
	return commit, r.Import(ctx, run, commit)
}

func (d *draft) takeUncommitted(path string, onDisk bool) error {
	if strings.HasSuffix(path, "/") { // a repository of its own, untracked
		return nil
	}
	stamp, err := stampOf(d.from, path)
	switch {
	case !onDisk, domain.IsRefusal(err, domain.NotFound), domain.IsRefusal(err, domain.Forbidden):
		return d.remove(path)
	case err != nil:
		return err
	case stamp.isFile(), stamp.isSymlink():
		return d.add(path, stamp)
	}
	if head := d.nestedHead(path); head != "" {
		return d.link(path, head)
	}
	if d.tracked[path].Mode == domain.ModeSubmodule {
		return nil
	}
	return d.remove(path)
}
