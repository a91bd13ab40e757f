package workspace

import (
	"context"
	"strings"

	"chassis/domain"
)

// Dir is the mirror's git folder, in which the transport runs.
func (r *Repo) Dir() string { return r.dir }

// Contains reports whether commit is tip, or in its history. One that the mirror lacks is not.
func (r *Repo) Contains(ctx context.Context, tip, commit domain.Commit) (bool, error) {
	if err := r.checkNames(tip, commit); err != nil {
		return false, err
	}
	if has, err := r.Has(ctx, commit); !has {
		return false, err
	}
	err := r.git().run(ctx, "merge-base", "--is-ancestor", string(commit), string(tip))
	if saidNo(err) {
		return false, nil
	}
	return err == nil, err
}

// Absorbs reports whether merging commit into another would change nothing there, as after a squashed merge.
func (r *Repo) Absorbs(ctx context.Context, run string, into, commit domain.Commit) (bool, error) {
	merged, err := r.Combine(ctx, run, into, []domain.Commit{commit}, "Compare with a squashed merge")
	if err != nil || len(merged.Conflicts) > 0 {
		return false, err
	}
	changes, err := r.Changes(ctx, into, merged.Commit, into)
	return err == nil && len(changes) == 0, err
}

// Rebase repeats the commits that head has and onto lacks on top of onto, with
// their messages, and in a straight line. One that would conflict by itself is
// folded into the next, and one that changes nothing is dropped.
func (r *Repo) Rebase(ctx context.Context, run string, head, onto domain.Commit) (Combined, error) {
	if ahead, err := r.Contains(ctx, head, onto); ahead || err != nil {
		return Combined{Commit: head, Head: -1}, err
	}
	out, err := r.git().output(ctx, "rev-list", "--reverse", "--first-parent", string(head), "^"+string(onto))
	if err != nil {
		return Combined{}, r.explain(ctx, err, head, onto)
	}
	current := onto
	for _, name := range strings.Fields(out) {
		merged, conflicts, err := r.merge(ctx, run, onto, domain.Commit(name), "Rebase")
		switch {
		case err != nil:
			return Combined{}, err
		case len(conflicts) > 0 && name == string(head):
			return Combined{Commit: head, Conflicts: conflicts}, nil
		case len(conflicts) > 0:
			continue
		}
		if current, err = r.repeat(ctx, run, current, merged, name); err != nil {
			return Combined{}, err
		}
	}
	return Combined{Commit: current, Head: -1}, r.keep(run, current)
}

// repeat commits the tree of merged on parent, with the message of the original.
func (r *Repo) repeat(ctx context.Context, run string, parent, merged domain.Commit, original string) (domain.Commit, error) {
	before, err := r.Tree(ctx, parent)
	if err != nil {
		return "", err
	}
	tree, err := r.Tree(ctx, merged)
	if err != nil || tree == before {
		return parent, err
	}
	message, err := r.git().output(ctx, "log", "--max-count=1", "--format=%B", original)
	if err != nil {
		return "", err
	}
	return r.commit(ctx, run, tree, message, parent)
}
