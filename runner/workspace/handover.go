package workspace

import (
	"context"
	"io"
	"regexp"
	"strings"

	"chassis/domain"
)

// HandOver creates a branch at the commit in the user's repository, and reads
// it back. It adds objects and that one ref, and runs no hook. Repeating it is
// harmless; a branch that holds another commit is refused with Conflict.
func (r *Repo) HandOver(ctx context.Context, branch string, commit domain.Commit) error {
	if err := r.checkNames(commit); err != nil {
		return err
	}
	at, err := r.source.branch(ctx, branch)
	if err != nil {
		return err
	}
	var createErr error
	if at == "" {
		if err := r.send(ctx, commit); err != nil {
			return err
		}
		// The empty old value makes git create the ref, and never move it.
		createErr = r.source.git().run(ctx, "update-ref", "--no-deref", "-m", "chassis: hand over", "refs/heads/"+branch, string(commit), "")
		if at, err = r.source.branch(ctx, branch); err != nil {
			return err
		}
	}
	said, _ := complaintOf(createErr)
	switch {
	case at == commit:
		return nil
	case at != "":
		return domain.Refuse(domain.Conflict, "The branch %q already exists in %q, at %s and not at %s.", branch, r.source.root, at.Short(), commit.Short()).
			Then("Rename or delete that branch. The run's commit is kept.")
	case strings.Contains(said, "exists; cannot create"):
		return domain.Refuse(domain.Conflict, "Another branch's name is in the way of %q: %s.", branch, said).
			Then("Rename that branch. The run's commit is kept.")
	default:
		return r.unwritable(said)
	}
}

// send copies to the user's repository the objects of the commit that it lacks.
func (r *Repo) send(ctx context.Context, commit domain.Commit) error {
	// A run's own commits are far fewer than this; the rest came from the user.
	recent, err := r.git().output(ctx, "rev-list", "--topo-order", "--max-count=10000", string(commit))
	if err != nil {
		return r.explain(ctx, err, commit)
	}
	held, err := heldCommits(ctx, r.readingFrom(r.source), strings.Fields(recent))
	if err != nil {
		return err
	}
	revisions := []string{string(commit)}
	var known []domain.Commit
	for _, name := range held {
		revisions = append(revisions, "^"+name)
		known = append(known, domain.Commit(name))
	}
	if len(known) > 0 && known[0] == commit {
		return nil
	}
	// A pack arrives whole or not at all, so a commit that is there is complete.
	err = pipe(
		func(w io.Writer) error {
			return r.git().withRecords(revisions, "\n").stream(ctx, w, "pack-objects", "--quiet", "--revs", "--delta-base-offset", "--stdout")
		},
		func(pack io.Reader) error { return r.source.git().withInput(pack).run(ctx, "index-pack", "--stdin") })
	if err == nil {
		err = checkWhole(ctx, r.source.git(), commit, known...)
	}
	if said, failed := complaintOf(err); failed {
		return r.unwritable(said)
	}
	return err
}

func (r *Repo) unwritable(said string) error {
	return domain.Refuse(domain.Unavailable, "The result could not be added to the repository at %q: %s.", r.source.root, said).
		Then("Check its permissions and free space. The run's commit is kept.")
}

// BranchExists reports whether the user's repository has a branch of that name.
func BranchExists(ctx context.Context, sourceRoot, branch string) (bool, error) {
	source, err := locate(ctx, sourceRoot)
	if err != nil {
		return false, err
	}
	at, err := source.branch(ctx, branch)
	return at != "", err
}

// plainBranch matches names that git is sure to accept, which spares asking it.
var plainBranch = regexp.MustCompile(`^[\w-]+(/[\w-]+)*$`)

// branch returns the commit of a branch, or nothing when there is no such branch.
func (u userRepo) branch(ctx context.Context, name string) (domain.Commit, error) {
	ref := "refs/heads/" + name
	invalid := domain.Refuse(domain.Invalid, "%q cannot be the name of a branch.", name).
		Then("Use letters, digits, dashes and single slashes.")
	if strings.ContainsRune(name, 0) || strings.HasPrefix(name, "-") || name == "HEAD" {
		return "", invalid
	}
	if !plainBranch.MatchString(name) && saidNo(u.git().run(ctx, "check-ref-format", ref)) {
		return "", invalid
	}
	// The pattern also matches the refs below that name.
	out, err := u.git().output(ctx, "for-each-ref", "--format=%(objectname) %(refname)", ref)
	if err != nil {
		return "", explainUnopened(u.root, err)
	}
	for line := range strings.Lines(out) {
		if at, ok := strings.CutSuffix(line, " "+ref+"\n"); ok {
			return domain.Commit(at), nil
		}
	}
	return "", nil
}
