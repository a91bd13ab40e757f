package workspace

import (
	"context"
	"fmt"
	"slices"

	"chassis/domain"
)

// Combined is the result of merging several heads.
type Combined struct {
	// Commit holds all the heads. After a conflict it is onto, unchanged.
	Commit domain.Commit
	// Conflicts lists the paths that could not be merged. It is empty on success.
	Conflicts []string
	// Head is the index of the head that conflicted, and -1 on success.
	Head int
}

// Combine merges the heads, in order, onto a commit. It makes a merge commit
// only where neither side already holds the other, and needs no working tree.
func (r *Repo) Combine(ctx context.Context, run string, onto domain.Commit, heads []domain.Commit, message string) (Combined, error) {
	if _, err := r.Tree(ctx, onto); err != nil {
		return Combined{}, err
	}
	if err := r.checkNames(heads...); err != nil {
		return Combined{}, err
	}
	current := onto
	for i, head := range heads {
		merged, conflicts, err := r.merge(ctx, run, current, head, message)
		if err != nil {
			return Combined{}, r.explain(ctx, err, head)
		}
		if len(conflicts) > 0 {
			return Combined{Commit: onto, Conflicts: conflicts, Head: i}, nil
		}
		current = merged
	}
	return Combined{Commit: current, Head: -1}, r.keep(run, current)
}

func (r *Repo) merge(ctx context.Context, run string, ours, theirs domain.Commit, message string) (domain.Commit, []string, error) {
	base, err := r.git().line(ctx, "merge-base", string(ours), string(theirs))
	switch {
	case saidNo(err):
		return "", nil, domain.Refuse(domain.Invalid, "The commits %s and %s share no history.", ours.Short(), theirs.Short()).
			Then("Combine only work that started from the same baseline.")
	case err != nil:
		return "", nil, err
	case base == string(theirs):
		return ours, nil, nil
	case base == string(ours):
		return theirs, nil, nil
	}
	if err := r.checkCanMerge(ctx); err != nil {
		return "", nil, err
	}
	records, err := r.git().records(ctx, "merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", string(ours), string(theirs))
	if len(records) == 0 || err != nil && !saidNo(err) {
		return "", nil, fmt.Errorf("merge %s into %s: %w", theirs.Short(), ours.Short(), err)
	}
	if err == nil {
		commit, err := r.commit(ctx, run, records[0], message, ours, theirs)
		return commit, nil, err
	}
	var conflicts []string
	for _, path := range slices.DeleteFunc(records[1:], func(path string) bool { return path == "" }) {
		name, _ := readable(path)
		conflicts = append(conflicts, name)
	}
	if len(conflicts) == 0 { // some conflicts between renamed folders belong to no file
		conflicts = []string{"."}
	}
	return "", conflicts, nil
}

func (r *Repo) checkCanMerge(ctx context.Context) error {
	version, err := r.git().line(ctx, "version")
	if err != nil {
		return err
	}
	var major, minor int
	if _, err := fmt.Sscanf(version, "git version %d.%d", &major, &minor); err != nil {
		return fmt.Errorf("read %q: %w", version, err)
	}
	if major < 2 || major == 2 && minor < 38 {
		return domain.Refuse(domain.Unavailable, "Combining parallel work needs git 2.38 or later, and this is %d.%d.", major, minor).
			Then("Install a newer git, or run the items one after another.")
	}
	return nil
}
