// Package transport is all that Chassis can do to a git remote: list its
// branches, fetch one, and move one forward. It runs in a repository that no
// worker can write, with the user's credentials, and never returns them.
package transport

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"strings"

	"chassis/domain"
)

const heads = "refs/heads/"

// Listing is what a remote says of itself.
type Listing struct {
	// Default is the default branch. It is empty when the remote has none.
	Default string
	// Branches holds the default branch, and those that were asked for and exist.
	Branches map[string]domain.Commit
}

// List asks for the default branch and the named ones. gitDir is a bare repository of Chassis's.
func (r *Remote) List(ctx context.Context, gitDir string, branches ...string) (Listing, error) {
	args := []string{"ls-remote", "--symref", name, "HEAD"}
	for _, branch := range branches {
		if err := checkBranch(branch); err != nil {
			return Listing{}, err
		}
		args = append(args, heads+branch)
	}
	asking, cancel := context.WithTimeout(ctx, r.patience)
	defer cancel()
	out, err := r.git(asking, gitDir, args...)
	if err != nil && asking.Err() != nil && ctx.Err() == nil {
		return Listing{}, &gitError{command: args[0], said: "the operation timed out"}
	} else if err != nil {
		return Listing{}, err
	}
	// Git matches names by their ends, so only whole names are looked up.
	refs, listing := map[string]domain.Commit{}, Listing{Branches: map[string]domain.Commit{}}
	for line := range strings.Lines(out) {
		value, ref, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
		if target, symbolic := strings.CutPrefix(value, "ref: "+heads); symbolic && ref == "HEAD" {
			listing.Default = target
		} else if isObjectName(value) {
			refs[ref] = domain.Commit(value)
		}
	}
	if refs["HEAD"] == "" {
		listing.Default = ""
	} else if listing.Default != "" {
		listing.Branches[listing.Default] = refs["HEAD"]
	}
	for _, branch := range branches {
		if commit := refs[heads+branch]; commit != "" {
			listing.Branches[branch] = commit
		}
	}
	return listing, nil
}

// Tip is a remote's branch, as it was fetched.
type Tip struct {
	Branch string
	Commit domain.Commit
}

// Fetch brings a branch into gitDir: the default branch, when none is named. It
// refuses with NotFound when the remote has no such branch.
func (r *Remote) Fetch(ctx context.Context, gitDir, branch string) (Tip, error) {
	var named []string
	if branch != "" {
		named = append(named, branch)
	}
	listing, err := r.List(ctx, gitDir, named...)
	if err != nil {
		return Tip{}, err
	}
	if branch == "" {
		branch = listing.Default
	}
	tip := Tip{Branch: branch, Commit: listing.Branches[branch]}
	switch {
	case branch == "":
		return tip, domain.Refuse(domain.NotFound, "The remote has no default branch.").Then("Push a first commit to the branch that its HEAD names.")
	case tip.Commit == "":
		return tip, domain.Refuse(domain.NotFound, "The remote has no branch %q.", branch).Then("Check whether it was renamed or deleted.")
	}
	if err := checkBranch(branch); err != nil {
		return tip, err
	}
	// Objects arrive in whole packs, so a commit that is here has its history.
	if _, err := r.git(ctx, gitDir, "cat-file", "-e", string(tip.Commit)); err == nil {
		return tip, nil
	}
	// With a new ref each time, no fetch waits for another or for the lock of a killed one.
	ref := "refs/fetched/" + rand.Text()
	if _, err := r.git(ctx, gitDir, "fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", name, heads+branch+":"+ref); err != nil {
		return tip, err
	}
	out, err := r.git(ctx, gitDir, "rev-parse", "--verify", ref+"^{commit}")
	tip.Commit = domain.Commit(strings.TrimSpace(out))
	return tip, err
}

// Rejected is a push that git or the remote turned down. Nothing was written.
type Rejected struct {
	// Said is the summary, and what the remote printed.
	Said string
}

func (r *Rejected) Error() string { return "the push was rejected: " + r.Said }

// Push moves a branch forward to a commit, or creates it there. It cannot force
// and cannot delete: the one refspec is a full object name and a branch, and
// none of the user's settings for pushing applies. After an error that is not a
// *Rejected, the push may or may not have happened.
func (r *Remote) Push(ctx context.Context, gitDir string, commit domain.Commit, branch string) error {
	if !isObjectName(string(commit)) {
		return domain.Refuse(domain.Invalid, "%q is not the full name of a commit.", commit).Then("Give the name that git rev-parse prints.")
	}
	if err := checkBranch(branch); err != nil {
		return err
	}
	out, err := r.git(ctx, gitDir, "push", "--porcelain", name, string(commit)+":"+heads+branch)
	failure, failed := err.(*gitError) //nolint:errorlint // git returns it unwrapped
	for line := range strings.Lines(out) {
		fields := strings.Split(strings.TrimSpace(line), "\t")
		if failed && len(fields) == 3 && fields[0] == "!" && strings.Contains(fields[2], "rejected]") {
			return &Rejected{Said: strings.TrimSpace(fmt.Sprintf("%s %s", r.clean(fields[2]), failure.remote))}
		}
	}
	return err
}

// isObjectName refuses the name that is all zeros, with which a push deletes.
func isObjectName(text string) bool {
	raw, err := hex.DecodeString(text)
	return err == nil && (len(raw) == 20 || len(raw) == 32) && strings.Trim(text, "0") != ""
}

// checkBranch keeps out of a refspec whatever has a meaning there. Git judges the rest.
func checkBranch(branch string) error {
	if branch == "" || strings.ContainsAny(branch, ":*?[\\^~ ") || domain.OneLine(branch) != branch {
		return domain.Refuse(domain.Invalid, "%q cannot be the name of a branch.", branch).Then("Use letters, digits, dashes and single slashes.")
	}
	return nil
}
