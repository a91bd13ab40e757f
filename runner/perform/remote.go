package perform

import (
	"context"
	"errors"
	"path/filepath"
	"time"

	"chassis/domain"
	"chassis/runner/transport"
	"chassis/runner/workspace"
)

// A run names its repository by a folder, or by a remote's URL. For a URL, each
// node has a clone of its own, which holds nothing that the remote did not give.

// remoteTimeout bounds a first fetch of a large repository.
const remoteTimeout = 30 * time.Minute

// folder returns where a repository is on this node, making its clone if need be.
func (p *Performer) folder(ctx context.Context, repository string) (string, error) {
	if !transport.IsURL(repository) {
		return repository, nil
	}
	dir := filepath.Join(p.Home, "remotes", string(domain.DigestOf([]byte(repository))[:24])+".git")
	return dir, workspace.MakeClone(dir, repository, func(gitDir string) (domain.Commit, error) {
		remote, err := transport.Origin(ctx, gitDir, p.Environ)
		if err != nil {
			return "", err
		}
		listing, err := remote.List(ctx, gitDir)
		if err == nil && listing.Default == "" {
			err = domain.Refuse(domain.NotFound, "The remote %s has no default branch.", repository).Then("Push a first commit to the branch that its HEAD names.")
		}
		return listing.Branches[listing.Default], err
	})
}

// originOf returns a repository's remote origin, and its folder on this node.
func (p *Performer) originOf(ctx context.Context, repository string) (*transport.Remote, string, error) {
	dir, err := p.folder(ctx, repository)
	if err != nil {
		return nil, "", err
	}
	remote, err := transport.Origin(ctx, dir, p.Environ)
	return remote, dir, err
}

// Inspect resolves ref in a repository. One that is named by its URL is fetched
// first, and ref is a branch or a commit's full name, or empty for the default branch.
func (p *Performer) Inspect(ctx context.Context, repository, ref string) (workspace.Source, error) {
	if !transport.IsURL(repository) {
		return workspace.Inspect(ctx, repository, ref)
	}
	if ref == "HEAD" {
		ref = ""
	}
	dir, commit, err := p.fetchRef(ctx, repository, ref)
	if err != nil {
		return workspace.Source{}, notFetched(ctx, repository, err)
	}
	source, err := workspace.Inspect(ctx, dir, string(commit))
	source.URL = repository
	return source, err
}

func (p *Performer) fetchRef(ctx context.Context, url, ref string) (dir string, commit domain.Commit, err error) {
	ctx, cancel := context.WithTimeout(ctx, remoteTimeout)
	defer cancel()
	remote, dir, err := p.originOf(ctx, url)
	if err != nil {
		return "", "", err
	}
	if !transport.IsCommit(ref) {
		tip, err := remote.Fetch(ctx, dir, ref)
		return dir, tip.Commit, err
	}
	// Any server gives a commit as part of the default branch's history.
	if _, err := remote.Fetch(ctx, dir, ""); err != nil {
		return "", "", err
	}
	return dir, domain.Commit(ref), remote.FetchCommit(ctx, dir, domain.Commit(ref))
}

// notFetched is Unavailable only for what may pass by itself.
func notFetched(ctx context.Context, url string, err error) error {
	if _, refused := errors.AsType[*domain.Refusal](err); refused || err == nil || ctx.Err() != nil {
		return err
	}
	if transport.Unreachable(err) || errors.Is(err, context.DeadlineExceeded) {
		return domain.Refuse(domain.Unavailable, "The remote %s cannot be reached: %v.", url, err).Then("Try again when the network and its server are up.")
	}
	return domain.Refuse(domain.Invalid, "The remote %s cannot be read: %v.", url, err).
		Then("See that git ls-remote works on it, without asking anything, for the account that runs Chassis.")
}

// BranchExists asks a repository, and never a clone of it, whether it has a branch. A remote's branch is then in the clone.
func (p *Performer) BranchExists(ctx context.Context, repository, branch string) (bool, error) {
	if !transport.IsURL(repository) {
		return workspace.BranchExists(ctx, repository, branch)
	}
	_, _, err := p.fetchRef(ctx, repository, branch)
	if domain.IsRefusal(err, domain.NotFound) {
		return false, nil
	}
	return err == nil, notFetched(ctx, repository, err)
}

// pushPatience is how long one attempt goes on pushing to a remote that cannot be reached.
const pushPatience = 2 * time.Minute

// pushResultBranch is the hand-over to a remote. Nobody can cancel a run that is ending, so its wait is bounded.
func (j *job) pushResultBranch(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, remoteTimeout)
	defer cancel()
	for began, pause := time.Now(), time.Second; ; pause *= 2 {
		result, err := j.pushBranch(ctx, struct{}{})
		if err == nil && result.Outcome != "pushed" {
			return domain.Refuse(domain.Conflict, "The branch %s was not pushed: %s.", result.Branch, result.Reason).
				Then("The run's commit is kept, and its page has the diff.")
		}
		if known, ok := errors.AsType[*failure](err); !ok || known.Kind != domain.Outage || time.Since(began) > pushPatience {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
}
