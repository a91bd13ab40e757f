package delivery

import (
	"cmp"
	"fmt"
	"slices"

	"chassis/domain"
	"chassis/domain/contract"
	"chassis/domain/profile"
	"chassis/domain/runlog"
	"chassis/domain/state"
)

// integrationAuditor is the role of Chassis's own reading back and verifying.
const integrationAuditor = "integration_auditor"

// Of returns a run's ladder. It is nil when the profile neither reads a contract nor pushes.
func Of(p *profile.Profile, s *state.State) *state.Delivery {
	if !slices.ContainsFunc(p.Stages, func(stage *profile.Stage) bool {
		return uses(stage, profile.ContractRead, profile.Push, profile.PushBranch)
	}) {
		return nil
	}
	r := run{p, s}
	terms, bound := TermsOf(p, s)
	if !bound {
		terms.Disposition = contract.Disposition(s.Authority.Deliver)
	}
	d := &state.Delivery{Contract: terms.Ref, Version: terms.Version, Disposition: string(terms.Disposition), Headline: "no candidate"}
	if pull := r.action(profile.PullOpen); pull != nil {
		d.PullRequest = pull.Facts["url"]
	}
	verified := r.verified()
	d.Rungs = []state.Rung{r.produced(), verified, r.pending(verified), r.integrated(), r.closed(terms)}
	climbing := true
	for i := range d.Rungs {
		rung := &d.Rungs[i]
		if i > 1 && terms.Disposition == contract.CandidateOnly && !HasLeft(p, s) {
			rung.Status, rung.Says = state.NotAsked, "not asked for: the delivery is candidate_only"
		}
		if !climbing && rung.Status == state.Reached {
			rung.Status, rung.Says = state.NotReached, rung.Says+", but on evidence that is no longer current"
		}
		if climbing = rung.Status == state.Reached; climbing {
			d.State, d.Headline = new(rung.State), headlines[rung.State]
		}
		rung.Says = domain.OneLine(rung.Says)
	}
	switch {
	case !d.Reached(state.Integrated) && r.atHead(profile.ReadBack).is("contained"):
		d.Headline = r.branch() + " contains it, not verified there"
	case d.Reached(state.IntegrationPending) && r.mayHaveArrived():
		d.Headline = "verified, integration not confirmed"
	case d.Reached(state.Integrated) && !d.Reached(state.DeliveryClosed):
		d.Headline = r.branch() + " contains it"
	case !d.Reached(state.Integrated) && r.arrived() != nil:
		d.Headline += fmt.Sprintf("; commit %s reached %s earlier", r.arrived().Commit.Short(), r.branch())
	}
	d.Installation, d.InstallationSays = r.installation()
	return d
}

var headlines = map[state.DeliveryState]string{
	state.CandidateProduced:  "a candidate exists, not verified",
	state.CandidateVerified:  "verified, not integrated",
	state.IntegrationPending: "verified, not integrated",
	state.DeliveryClosed:     "integrated, and the issue is closed",
}

func (r run) branch() string { return cmp.Or(r.s.Origin, "the default branch") }

// rung describes a state by the evidence for or against it, which may be nil.
func rung(of state.DeliveryState, reached bool, by *proof, format string, args ...any) state.Rung {
	rung := state.Rung{State: of, Status: state.NotReached, Says: fmt.Sprintf(format, args...)}
	if reached {
		rung.Status = state.Reached
	}
	if by == nil {
		return rung
	}
	rung.Commit, rung.Stage, rung.Work, rung.Evidence = by.Commit, by.stage.ID, by.Work, by.Result
	switch stage := by.stage; {
	case uses(stage, profile.ReadBack, profile.Verify):
		rung.Role = integrationAuditor
	case stage.Use != nil:
		rung.Role = stage.Use.Adapter
	case stage.Fork != nil:
		rung.Role = string(domain.Approver)
	case stage.Agent != nil:
		rung.Role = stage.Agent.Role
	default:
		rung.Role = author(stage)
	}
	return rung
}

// author is the role that writes at a stage or within it, or "".
func author(stage *profile.Stage) string {
	if stage.Agent != nil && slices.Contains(stage.Agent.Tools, profile.ToolWrite) {
		return stage.Agent.Role
	}
	for _, nested := range stage.Body {
		if role := author(nested); role != "" {
			return role
		}
	}
	return ""
}

func (r run) produced() state.Rung {
	head := r.s.Commit()
	by := r.latest(func(f proof) bool { return author(f.stage) != "" })
	audit, _ := r.audit()
	var produced state.Rung
	switch {
	case head != r.s.Track(state.Root).Base:
		produced = rung(state.CandidateProduced, true, by, "a candidate exists: commit %s", head.Short())
	case audit != nil || r.atHead(profile.Candidate) != nil:
		produced = rung(state.CandidateProduced, true, by, "a candidate exists: commit %s, with nothing changed", head.Short())
	default:
		return rung(state.CandidateProduced, false, nil, "no candidate exists")
	}
	produced.Commit = head
	return produced
}

func (r run) verified() state.Rung {
	audit, passed := r.audit()
	switch {
	case passed:
		return rung(state.CandidateVerified, true, audit, "commit %s passed its audit", audit.Commit.Short())
	case audit != nil:
		return rung(state.CandidateVerified, false, audit, "the audit of commit %s ended in %s", audit.Commit.Short(), audit.Outcome)
	}
	return rung(state.CandidateVerified, false, nil, "no current audit has passed")
}

func (r run) pending(verified state.Rung) state.Rung {
	const of = state.IntegrationPending
	if verified.Status != state.Reached {
		return rung(of, false, nil, "nothing may be delivered")
	}
	by := r.latest(func(f proof) bool {
		return r.current(f) && (asksApproval(f.stage) || uses(f.stage, profile.Push, profile.PushBranch, profile.PullOpen))
	})
	switch {
	case by == nil:
		verified.State, verified.Says = of, r.beforeAnyAnswer()
		return verified
	case by.stage.Fork != nil && by.is(state.Approve):
		return rung(of, true, by, "a person approved commit %s", by.Commit.Short())
	case by.stage.Fork != nil:
		return rung(of, true, by, "its delivery was denied")
	case by.is("pushed"):
		return rung(of, true, by, "it was pushed to %s", by.Facts["branch"])
	case by.is("opened"):
		return rung(of, true, by, "its pull request is %s", by.Facts["url"])
	case uses(by.stage, profile.PullOpen):
		return rung(of, true, by, "the opening of its pull request was %s: %s", by.Outcome, by.Facts["reason"])
	}
	return rung(of, true, by, "it was not pushed: %s", by.Facts["reason"])
}

func (r run) beforeAnyAnswer() string {
	for _, f := range slices.Backward(r.s.Forks) {
		if f.Kind == state.Declared && f.Commit == r.s.Commit() && asksApproval(r.p.Stage(f.Stage)) {
			return cmp.Or(map[state.ForkStatus]string{state.Open: "it awaits a person's approval", state.Expired: "the request for approval expired"}[f.Status],
				"it has no current approval")
		}
	}
	return "it is ready for delivery"
}

func (r run) integrated() state.Rung {
	const of = state.Integrated
	read, verified := r.integration()
	switch {
	case read == nil && (HasLeft(r.p, r.s) || r.mayHaveArrived()):
		return rung(of, false, nil, "it has not been read back from %s", r.branch())
	case !read.is("contained"):
		return rung(of, false, read, "not integrated into %s", r.branch())
	case verified == nil:
		return rung(of, false, read, "%s contains it, and has not been verified", r.branch())
	}
	says := "%s contains it, and passed verification at %s"
	if !verified.is(profile.Passed) {
		says = "%s contains it, but failed verification at %s"
	}
	integrated := rung(of, verified.is(profile.Passed), verified, says, r.branch(), domain.Commit(read.Facts["tip"]).Short())
	integrated.Commit = domain.Commit(read.Facts["commit"])
	return integrated
}

func (r run) closed(terms Terms) state.Rung {
	switch closing := r.atHead(profile.IssueClose); {
	case closing.is("closed"):
		return rung(state.DeliveryClosed, true, closing, "the issue is closed")
	case closing != nil:
		return rung(state.DeliveryClosed, false, closing, "the closing of the issue was %s: %s", runlog.Words(closing.Outcome), closing.Facts["reason"])
	case terms.inIssue() || terms.Ref == "":
		return rung(state.DeliveryClosed, false, nil, "the issue has not been closed by this run")
	}
	return state.Rung{State: state.DeliveryClosed, Status: state.NotAsked, Says: "there is no issue to close"}
}

func (r run) installation() (state.Installation, string) {
	switch check := r.atHead(profile.Installed); {
	case check == nil:
		return state.InstallationNotChecked, "installation not checked"
	case check.is("confirmed"):
		return state.InstallationConfirmed, "installed: commit " + domain.Commit(check.Facts["running"]).Short() + " is running"
	}
	return state.InstallationUnconfirmed, "installation checked, and not confirmed"
}
