package perform

import (
	"context"
	"errors"
	"fmt"
	"regexp"

	"chassis/domain"
	"chassis/domain/state"
	"chassis/runner/transport"
	"chassis/runner/workspace"
)

// origin is a run's part of the mirror, with the remote of the user's repository.
type origin struct {
	*workspace.Repo
	remote *transport.Remote
}

// origin holds the commits that the work builds on.
func (j *job) origin(ctx context.Context) (o origin, err error) {
	if o.Repo, err = j.session.Repo(ctx, j.State.Baseline, j.work.Commit); err == nil {
		o.remote, _, err = j.originOf(ctx, j.State.Repository)
	}
	return o, err
}

func (o origin) fetch(ctx context.Context, branch string) (transport.Tip, error) {
	tip, err := o.remote.Fetch(ctx, o.Dir(), branch)
	return tip, waitForOrigin(err)
}

func waitForOrigin(err error) error {
	if transport.Unreachable(err) {
		return failed(domain.Outage, "The remote origin cannot be reached: %v", err)
	}
	return err
}

// fetchOrigin brings origin's branch into a mirror that lacks the baseline, which the user's repository may never have had.
func (s *Session) fetchOrigin(ctx context.Context) error {
	if transport.IsURL(s.start.Repository) {
		_, err := s.performer.Inspect(ctx, s.start.Repository, string(s.start.Baseline))
		return err
	}
	remote, _, err := s.performer.originOf(ctx, s.start.Repository)
	if err == nil {
		_, err = origin{s.repo, remote}.fetch(ctx, s.start.Origin)
	}
	return err
}

func (j *job) base() domain.Commit { return j.State.Track(state.Root).Base }

type pushResult struct {
	Outcome string        `json:"outcome"`
	Branch  string        `json:"branch"`
	Commit  domain.Commit `json:"commit"`
	// Reason is set unless it was pushed. Problems repeats it for the closing report.
	Reason   string   `json:"reason"`
	Problems []string `json:"problems"`
}

func (r pushResult) not(outcome, format string, args ...any) pushResult {
	r.Outcome, r.Reason = outcome, fmt.Sprintf(format, args...)
	r.Problems = []string{"It was not pushed: " + r.Reason + "."}
	return r
}

// lostRace matches what git says when another push came first.
var lostRace = regexp.MustCompile(`fetch first|non-fast-forward|cannot lock ref|failed to update ref|incorrect old value`)

// push moves origin's default branch forward to the head. It looks first, so that repeating it writes nothing.
func (j *job) push(ctx context.Context, _ struct{}) (none pushResult, err error) {
	o, err := j.origin(ctx)
	if err != nil {
		return none, err
	}
	head := j.work.Commit
	tip, err := o.fetch(ctx, j.State.Origin)
	if err != nil {
		return none, err
	}
	result := pushResult{Outcome: "pushed", Branch: tip.Branch, Commit: head, Problems: []string{}}
	there, thereErr := o.Contains(ctx, tip.Commit, head)
	based, basedErr := o.Contains(ctx, tip.Commit, j.base())
	ahead, aheadErr := o.Contains(ctx, head, tip.Commit)
	switch err := errors.Join(thereErr, basedErr, aheadErr); {
	case there || err != nil:
		return result, err
	case !based:
		// The push would carry commits that were never pushed, or were taken out, and that no audit covered.
		return result.not("refused", "%s does not hold commit %s, which the candidate builds on", tip.Branch, j.base().Short()), nil
	case !ahead:
		return result.not("moved", "%s has moved on to %s", tip.Branch, tip.Commit.Short()), nil
	}
	rejected, err := o.pushAndReadBack(ctx, head, tip.Branch)
	switch {
	case rejected == nil:
		return result, err
	case lostRace.MatchString(rejected.Said):
		return result.not("moved", "%s moved during the push", tip.Branch), nil
	}
	return result.not("refused", "origin refused it: %s", rejected.Said), nil
}

// pushBranch moves the run's own branch at origin forward to the head, or creates it.
func (j *job) pushBranch(ctx context.Context, _ struct{}) (none pushResult, err error) {
	o, err := j.origin(ctx)
	if err != nil {
		return none, err
	}
	result := pushResult{Outcome: "pushed", Branch: j.State.Branch(), Commit: j.work.Commit, Problems: []string{}}
	rejected, err := o.pushAndReadBack(ctx, result.Commit, result.Branch)
	if rejected != nil {
		result = result.not("refused", "origin refused it: %s", rejected.Said)
	}
	return result, err
}

// pushAndReadBack believes the branch and not the reply. It returns nothing at all when the branch holds the commit.
func (o origin) pushAndReadBack(ctx context.Context, commit domain.Commit, branch string) (*transport.Rejected, error) {
	pushErr := o.remote.Push(ctx, o.Dir(), commit, branch)
	tip, err := o.fetch(ctx, branch)
	there := false
	if err == nil {
		there, err = o.Contains(ctx, tip.Commit, commit)
	}
	if there || err != nil && !domain.IsRefusal(err, domain.NotFound) {
		return nil, err
	}
	if rejected, ok := errors.AsType[*transport.Rejected](pushErr); ok {
		return rejected, nil
	} else if pushErr != nil {
		return nil, waitForOrigin(pushErr)
	}
	return nil, fmt.Errorf("origin accepted the push, and yet %s does not hold commit %s", branch, commit.Short())
}

type rebaseResult struct {
	Outcome   string        `json:"outcome"`
	Onto      domain.Commit `json:"onto"`
	Conflicts []string      `json:"conflicts"`
	Problems  []string      `json:"problems"`
}

// rebase repeats the run's commits on the tip of origin's default branch.
func (j *job) rebase(ctx context.Context, _ struct{}) (none rebaseResult, err error) {
	o, err := j.origin(ctx)
	if err != nil {
		return none, err
	}
	tip, err := o.fetch(ctx, j.State.Origin)
	if err != nil {
		return none, err
	}
	result := rebaseResult{Outcome: "conflict", Onto: tip.Commit, Conflicts: []string{}, Problems: []string{}}
	if based, err := o.Contains(ctx, tip.Commit, j.base()); !based {
		result.Problems = []string{fmt.Sprintf("%s does not hold commit %s, which the candidate builds on.", tip.Branch, j.base().Short())}
		return result, err
	}
	rebased, err := o.Rebase(ctx, j.State.Run, j.work.Commit, tip.Commit)
	for _, path := range rebased.Conflicts {
		result.Conflicts = append(result.Conflicts, path)
		result.Problems = append(result.Problems, fmt.Sprintf("%s conflicts with what %s now holds.", path, tip.Branch))
	}
	if err != nil || len(rebased.Conflicts) > 0 {
		return result, err
	}
	result.Outcome = "rebased"
	captured := workspace.Captured{Commit: rebased.Commit}
	var errs [2]error
	captured.Changes, errs[0] = o.Changes(ctx, tip.Commit, rebased.Commit, j.State.Baseline)
	captured.Diff, errs[1] = o.Diff(ctx, tip.Commit, rebased.Commit, maxDiff)
	if err := errors.Join(errs[:]...); err != nil {
		return none, err
	}
	// The bundle also holds what origin gained, which the user's repository may lack.
	return result, j.keepCommit(ctx, o.Repo, captured, j.work.Commit, j.State.Baseline)
}

type readBackResult struct {
	Outcome string        `json:"outcome"`
	Branch  string        `json:"branch"`
	Tip     domain.Commit `json:"tip"`
	// Commit is the one on the branch that brought the candidate there.
	Commit   domain.Commit `json:"commit"`
	Problems []string      `json:"problems"`
}

type readBackArguments struct {
	MergeCommit domain.Commit `json:"merge_commit"`
}

// readBack asks origin, and git, whether the default branch holds the head: as it is, or as a merge squashed it.
func (j *job) readBack(ctx context.Context, with readBackArguments) (none readBackResult, err error) {
	o, err := j.origin(ctx)
	if err != nil {
		return none, err
	}
	tip, err := o.fetch(ctx, j.State.Origin)
	if err != nil {
		return none, err
	}
	head := j.work.Commit
	result := readBackResult{Outcome: "contained", Branch: tip.Branch, Tip: tip.Commit, Commit: head, Problems: []string{}}
	there, err := o.Contains(ctx, tip.Commit, head)
	if err == nil && !there && with.MergeCommit != "" {
		result.Commit = with.MergeCommit
		if there, err = o.Contains(ctx, tip.Commit, with.MergeCommit); there {
			there, err = o.Absorbs(ctx, j.State.Run, with.MergeCommit, head)
		}
	}
	if !there {
		result.Outcome, result.Commit = "absent", ""
		result.Problems = []string{fmt.Sprintf("%s, at %s, does not hold the changes of commit %s.", tip.Branch, tip.Commit.Short(), head.Short())}
	} else if tip.Commit != head {
		j.report.Bundle, err = j.KeepBundle(ctx, o.Repo, j.State.Run, tip.Commit, []domain.Commit{head, j.State.Baseline})
	}
	return result, err
}
