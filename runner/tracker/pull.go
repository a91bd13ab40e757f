package tracker

import (
	"context"
	"net/url"

	"chassis/domain"
	"chassis/domain/contract"
	"chassis/storage"
)

// PullState is how a pull request stands.
type PullState string

// The states. A closed pull request was not merged.
const (
	PullOpen   PullState = "open"
	PullMerged PullState = "merged"
	PullClosed PullState = "closed"
)

// Pull is a pull request as it was read.
type Pull struct {
	Number int
	URL    string
	State  PullState
	// Base is the branch that it goes into.
	Base string
	// MergeCommit is empty until it is merged. It is then the merge, the squashed commit or the last rebased one.
	Head, MergeCommit domain.Commit
}

type pullJSON struct {
	Number      int
	State       string
	Merged      bool
	URL         string        `json:"html_url"`
	MergeCommit domain.Commit `json:"merge_commit_sha"`
	Head, Base  struct {
		Ref string
		SHA domain.Commit
	}
}

type branchJSON struct {
	Protected bool
	Commit    struct{ SHA domain.Commit }
}

func (g *GitHub) branch(ctx context.Context, r contract.Repository, name string) (branchJSON, error) {
	return get[branchJSON](ctx, g, g.address(r, "/branches/%s", url.PathEscape(name)))
}

// Protected reports whether GitHub says that a branch of the run's repository is protected.
func (g *GitHub) Protected(ctx context.Context, branch string) (bool, error) {
	repository, err := g.resolve(g.own)
	if err != nil {
		return false, err
	}
	got, err := g.branch(ctx, repository, branch)
	return got.Protected, err
}

// ReadPull reads a pull request of the run's repository.
func (g *GitHub) ReadPull(ctx context.Context, number int) (Pull, error) {
	repository, err := g.resolve(g.own)
	if err != nil {
		return Pull{}, err
	}
	got, err := get[pullJSON](ctx, g, g.address(repository, "/pulls/%d", number))
	pull := Pull{Number: number, URL: got.URL, State: PullOpen, Base: got.Base.Ref, Head: got.Head.SHA}
	// Before the merge, merge_commit_sha is that of a trial merge which no branch holds.
	if got.Merged {
		pull.State, pull.MergeCommit = PullMerged, got.MergeCommit
	} else if got.State == "closed" {
		pull.State = PullClosed
	}
	return pull, err
}

// Opener opens the one pull request from a branch into the default branch. It cannot merge.
type Opener struct {
	g          *GitHub
	by         Writer
	repository contract.Repository
	branch     string
}

// Opener returns the adapter for a branch of the run's repository.
func (g *GitHub) Opener(by Writer, branch string) (*Opener, error) {
	repository, err := g.resolve(g.own)
	if err != nil {
		return nil, err
	}
	return &Opener{g, by, repository, branch}, nil
}

// Open returns the pull request as it was read back, with the commit at its head. The error may be an *Unclear.
func (o *Opener) Open(ctx context.Context, commit domain.Commit, text Text) (Pull, error) {
	number, err := o.number(ctx, commit, text)
	if err != nil {
		return Pull{}, err
	}
	// A pull request's head follows a push after a moment.
	for attempt := 1; ; attempt++ {
		pull, err := o.g.ReadPull(ctx, number)
		switch {
		case err != nil || pull.Head == commit:
			return pull, err
		case pull.State == PullMerged:
			return pull, domain.Refuse(domain.Conflict, "Pull request %d was merged at %s, and lacks %s.", number, pull.Head.Short(), commit.Short()).
				Then("Start a new run for the rest.")
		case attempt > readAttempts+1:
			return pull, domain.Refuse(domain.Conflict, "Pull request %d is at %s, and not at %s.", number, pull.Head.Short(), commit.Short()).
				Then("Look at who else has pushed to its branch.")
		}
		if err := o.g.wait(ctx, attempt); err != nil {
			return pull, err
		}
	}
}

// number returns that of the branch's pull request, which it opens if there is none.
func (o *Opener) number(ctx context.Context, commit domain.Commit, text Text) (int, error) {
	if restored, err := o.by.DB.WasRestored(ctx, o.by.Run); err != nil {
		return 0, err
	} else if restored {
		// One that was opened after the backup may be at another commit, and merged or closed by now.
		if number, err := o.latest(ctx, func(pullJSON) bool { return true }); number != 0 || err != nil {
			return number, err
		}
	}
	number, err := o.g.once(ctx, creation{
		Writer: o.by, Text: text, key: o.g.key("pull", o.repository, o.branch), address: o.g.address(o.repository, "/pulls"),
		look:   func(ctx context.Context, _ storage.Intent) (int, error) { return o.look(ctx, commit) },
		fields: func(ctx context.Context) (map[string]string, error) { return o.fields(ctx, commit) },
	})
	// GitHub refuses a second pull request for a branch, and a person may have opened the first.
	if domain.IsRefusal(err, domain.Invalid) {
		if found, lookErr := o.look(ctx, commit); found != 0 || lookErr != nil {
			number, err = found, lookErr
		}
	}
	return number, err
}

func (o *Opener) fields(ctx context.Context, commit domain.Commit) (map[string]string, error) {
	branch, err := o.g.branch(ctx, o.repository, o.branch)
	if err != nil {
		return nil, err
	} else if branch.Commit.SHA != commit {
		return nil, domain.Refuse(domain.Conflict, "On GitHub, the branch %s is at %s, and not at %s.", domain.OneLine(o.branch), branch.Commit.SHA.Short(), commit.Short()).
			Then("Push the commit to it first.")
	}
	repository, err := get[struct {
		DefaultBranch string `json:"default_branch"`
	}](ctx, o.g, o.g.address(o.repository, ""))
	return map[string]string{"head": o.branch, "base": repository.DefaultBranch}, err
}

// look finds the latest pull request from the branch that is open, or that holds the commit.
func (o *Opener) look(ctx context.Context, commit domain.Commit) (int, error) {
	return o.latest(ctx, func(pull pullJSON) bool { return pull.State == "open" || pull.Head.SHA == commit })
}

func (o *Opener) latest(ctx context.Context, counts func(pullJSON) bool) (number int, err error) {
	query := url.Values{"state": {"all"}, "head": {o.repository.Owner + ":" + o.branch}}
	err = each(ctx, o.g, o.g.address(o.repository, "/pulls"), query, func(pull pullJSON) {
		if pull.Head.Ref == o.branch && counts(pull) {
			number = max(number, pull.Number)
		}
	})
	return number, err
}
