package delivery

import (
	"cmp"
	"errors"
	"fmt"

	"chassis/domain/contract"
	"chassis/domain/profile"
	"chassis/domain/state"
)

// Within reports whether the authority to deliver in one way covers another.
func Within(asked, held contract.Disposition) bool {
	return asked == held || asked == contract.CandidateOnly || asked == contract.HumanApprovalRequired && held == contract.DirectMainRequired
}

// Permit says why a run may not perform an action that writes outside Chassis,
// as a clause, or returns nil. Creating an issue delivers nothing, and is always permitted.
func Permit(p *profile.Profile, s *state.State, action string, with map[string]any) error {
	if action == profile.IssueCreate {
		return nil
	}
	r := run{p, s}
	how, err := r.disposition()
	if err != nil {
		return err
	}
	direct := how == contract.DirectMainRequired || how == contract.HumanApprovalRequired
	proposed := how == contract.PullRequestRequired
	if !map[string]bool{profile.Push: direct, profile.PushBranch: proposed, profile.PullOpen: proposed, profile.IssueClose: direct || proposed}[action] {
		return fmt.Errorf("the run's authority to deliver is %s", cmp.Or(how, "none"))
	}
	audit, passed := r.audit()
	switch {
	case !passed:
		return fmt.Errorf("commit %s has no current audit that passed", s.Commit().Short())
	case how == contract.HumanApprovalRequired && !r.approved(audit):
		return fmt.Errorf("no person has approved commit %s since its audit", s.Commit().Short())
	case action == profile.PullOpen && (with["commit"] != string(s.Commit()) || with["branch"] != s.Branch()):
		return errors.New("a pull request can only propose the run's head, from the run's branch")
	case action == profile.IssueClose:
		return r.permitClosing(with)
	}
	return nil
}

// disposition is the contract's, provided that the run's authority covers it.
func (r run) disposition() (contract.Disposition, error) {
	held := contract.Disposition(r.s.Authority.Deliver)
	terms, bound := TermsOf(r.p, r.s)
	switch {
	case !bound:
		return held, nil
	case !terms.Valid:
		return "", errors.New("the contract is invalid or withdrawn")
	case !Within(terms.Disposition, held):
		return "", fmt.Errorf("the contract asks for %s, and the run's authority to deliver is %s", terms.Disposition, cmp.Or(held, "none"))
	}
	return terms.Disposition, nil
}

func (r run) permitClosing(with map[string]any) error {
	read, verified := r.integration()
	terms, bound := TermsOf(r.p, r.s)
	switch {
	case !verified.is(profile.Passed):
		return fmt.Errorf("commit %s has not been read back from the remote and verified there", r.s.Commit().Short())
	case with["commit"] != read.Facts["commit"]:
		return errors.New("the commit that it would name is not the one that was read back")
	case bound && (with["ref"] != terms.Ref || with["version"] != string(terms.Version)):
		return errors.New("only the issue that holds the run's contract may be closed, at the version that was audited")
	}
	return nil
}
