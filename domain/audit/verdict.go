package audit

import (
	"slices"
	"strings"

	"chassis/domain"
	"chassis/domain/surface/access"
	"chassis/domain/surface/finding"
)

// Judgement is the auditor's word on one finding.
type Judgement struct {
	ID          string        `json:"id"`
	Verdict     Verdict       `json:"verdict"`
	Reason      string        `json:"reason"`
	Severity    Severity      `json:"severity"`
	Unreachable bool          `json:"unreachable"`
	Access      *access.Claim `json:"access"`
}

// Judging is the auditors' verdicts, with the findings that they were given.
type Judging struct {
	Ledger  Ledger  `json:"ledger"`
	Batches []Batch `json:"batches"`
	Returns []Return[struct {
		Verdicts []Judgement `json:"verdicts"`
	}] `json:"returns"`
	// Restore confirms the findings that would be disputed.
	Restore bool `json:"restore"`
}

// Judged is a ledger with its verdicts.
type Judged struct {
	Check
	// Disputed holds the findings that were reported as critical or high, and dismissed.
	Disputed domain.List[Finding] `json:"disputed"`
	// Claims are the questions of access to put to the surfaces.
	Claims domain.List[finding.Claim] `json:"claims"`
	Ledger Ledger                     `json:"ledger"`
}

// maxClaims is as many as the surfaces answer at once. Any more stay unknown.
const maxClaims = 200

// Judge applies the verdicts. A batch with no return stays unaudited, and the result is then incomplete.
func (j Judging) Judge() (Judged, error) {
	if err := covered(j.Batches, len(j.Ledger.Findings)); err != nil {
		return Judged{}, err
	}
	var f faults
	out, whole := Judged{Ledger: j.Ledger.next()}, true
	for _, batch := range j.Batches {
		result, returned := resultOf(j.Returns, batch.Key)
		if whole = whole && returned; returned {
			judgeBatch(out.Ledger.Findings[batch.From:batch.To], result.Verdicts, func(format string, args ...any) { f.refuse(batch.Key, format, args...) })
		}
	}
	if out.Check = f.check(); f.keys != nil {
		return Judged{Check: out.Check}, nil
	}
	for i := range out.Ledger.Findings {
		each := &out.Ledger.Findings[i]
		switch {
		case each.Status != Dismissed || each.Reported.Rank() > High.Rank():
		case j.Restore:
			each.judge(Confirmed, each.Reported)
			each.Overruled = "The dismissal was disputed, and not upheld."
		default:
			out.Disputed = append(out.Disputed, *each)
		}
	}
	out.Claims = first(claimsOf(out.Ledger.Findings), maxClaims)
	if !whole {
		out.Outcome, out.Problems = incomplete, append(out.Problems, "Some findings were never audited.")
	} else if len(out.Disputed) > 0 {
		out.Outcome = disputed
	}
	return out, nil
}

func judgeBatch(given []Finding, verdicts []Judgement, fault func(string, ...any)) {
	var named []string
	for _, v := range verdicts {
		named = append(named, v.ID)
		i := slices.IndexFunc(given, func(f Finding) bool { return f.ID == v.ID })
		if i < 0 {
			continue
		}
		f, severity := &given[i], given[i].Reported
		if v.Verdict == Downgraded {
			severity = v.Severity
		}
		f.judge(v.Verdict, severity)
		f.Reason, f.Unreachable = domain.Clip(v.Reason, maxDescription), v.Unreachable
		if f.Source == FromDrift && v.Access != nil {
			f.Access = &Access{Claim: *v.Access}
		}
		switch {
		case !slices.Contains([]Verdict{Confirmed, Downgraded, Rejected}, v.Verdict) || strings.TrimSpace(v.Reason) == "":
			fault("The finding %s needs a verdict and a reason.", v.ID)
		case v.Verdict == Downgraded && v.Severity.Rank() <= f.Reported.Rank():
			fault("The finding %s is downgraded, so it needs a severity below %s.", v.ID, f.Reported)
		case f.Widens && f.Status == Dismissed:
			fault("The finding %s is measured drift that widens access, and cannot be dismissed.", v.ID)
		}
	}
	eachOnce(given, named, fault)
}

// claim has an id that is the same for the same question.
func (a Access) claim() finding.Claim {
	return finding.Claim{ID: fingerprint(a.Role, a.Privilege, a.Object), Claim: a.Claim}
}

func claimsOf(findings []Finding) []finding.Claim {
	var claims []finding.Claim
	for _, f := range findings {
		if f.Access != nil && !slices.Contains(claims, f.Access.claim()) {
			claims = append(claims, f.Access.claim())
		}
	}
	return claims
}

// Reaching is what the surfaces answered. Drift is given when production was read again.
type Reaching struct {
	Ledger Ledger                 `json:"ledger"`
	Claims []finding.CheckedClaim `json:"claims"`
	Drift  finding.Comparison     `json:"drift"`
}

// Revised is a ledger after one more step.
type Revised struct {
	domain.Verdict
	Ledger Ledger `json:"ledger"`
}

// Reach makes each verdict on access agree with production. It is incomplete when a question went unanswered.
func (r Reaching) Reach() Revised {
	var problems domain.Problems
	ledger := r.Ledger.next()
	for i := range ledger.Findings {
		f := &ledger.Findings[i]
		if f.Access == nil {
			continue
		}
		answer := finding.CheckedClaim{Verdict: access.Unknown, Sentence: "The question was not put."}
		if at := slices.IndexFunc(r.Claims, func(c finding.CheckedClaim) bool { return c.ID == f.Access.claim().ID }); at >= 0 {
			answer = r.Claims[at]
		}
		if answer.Verdict == access.Unknown {
			problems.Add("%s: %s", f.ID, answer.Sentence)
		}
		f.reach(answer)
	}
	for _, f := range driftFindings(r.Drift) {
		if !slices.ContainsFunc(ledger.Findings, func(known Finding) bool { return known.Fingerprint == f.Fingerprint && known.Widens == f.Widens }) {
			f.ID = findingID(len(ledger.Findings))
			ledger.Findings = append(ledger.Findings, f)
		}
	}
	out := Revised{Verdict: problems.Verdict(), Ledger: ledger}
	if len(out.Problems) > 0 {
		out.Outcome = incomplete
	}
	return out
}

func (f *Finding) reach(answer finding.CheckedClaim) {
	outOfReach := func(v access.Verdict) bool { return v == access.Downgraded || v == access.Refuted }
	setAsideHere := outOfReach(f.Access.Verdict) && f.Overruled != ""
	f.Access = &Access{Claim: f.Access.Claim, Verdict: answer.Verdict, Sentence: answer.Sentence, ProductionFact: answer.ProductionFact}
	switch {
	// Drift is a fact, whatever question the auditor chose for it.
	case f.Source == FromDrift || f.Status == Closed:
	case answer.Verdict == access.Downgraded && f.Status == Open:
		f.judge(Downgraded, Info)
		f.Overruled = "Only the clone's own set-up makes this reachable."
	case answer.Verdict == access.Refuted && f.Status == Open:
		f.judge(Rejected, f.Severity)
		f.Overruled = "The role can do this on neither surface."
	case !outOfReach(answer.Verdict) && (setAsideHere || f.Unreachable && f.Verdict != Confirmed):
		f.judge(Confirmed, f.Reported)
		f.Overruled = "The surfaces do not show that it is out of reach."
	}
}
