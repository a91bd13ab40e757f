package workspace

import (
	"context"
	"strings"

	"chassis/domain"
)

// WasMerged reports whether the user's tip has at some time held the changes from base to commit: by that
// commit itself, or, as after a squash or a rebase, by the same content of every changed file.
// It is false when the user's repository lacks one of the commits.
func (r *Repo) WasMerged(ctx context.Context, base, commit, tip domain.Commit) (bool, error) {
	if err := r.checkNames(base, commit, tip); err != nil {
		return false, err
	}
	g := r.source.git()
	for _, name := range []domain.Commit{base, commit, tip} {
		if held, err := heldCommits(ctx, g, []string{string(name)}); err != nil || len(held) == 0 {
			return false, err
		}
	}
	if err := g.run(ctx, "merge-base", "--is-ancestor", string(commit), string(tip)); !saidNo(err) {
		return err == nil, err
	}
	wanted, err := g.records(ctx, "diff-tree", "-r", "--raw", "-z", "--no-renames", string(base), string(commit))
	if err != nil {
		return false, err
	}
	missing, paths := map[string]bool{}, []string{}
	for i := 0; i+1 < len(wanted) && len(paths) < maxMergedPaths; i += 2 {
		missing[versionIn(wanted[i], wanted[i+1])], paths = true, append(paths, wanted[i+1])
	}
	if len(paths) == 0 {
		return false, nil
	}
	commits, err := g.withEnv("GIT_LITERAL_PATHSPECS=1").output(ctx, append([]string{"rev-list", "--max-count=1000", string(tip), "^" + string(base), "--"}, paths...)...)
	if err != nil {
		return false, err
	}
	seen, err := g.withInput(strings.NewReader(commits)).records(ctx, "diff-tree", "--stdin", "--no-commit-id", "-r", "--raw", "-z", "--no-renames")
	for i := 0; i+1 < len(seen); i += 2 {
		delete(missing, versionIn(seen[i], seen[i+1]))
	}
	return err == nil && len(missing) == 0, err
}

const maxMergedPaths = 200

// versionIn names the new content of a path, from its line of a raw diff.
func versionIn(record, path string) string {
	if fields := strings.Fields(record); len(fields) == 5 { // old mode, mode, old object, object, status
		return fields[3] + " " + path
	}
	return record
}
