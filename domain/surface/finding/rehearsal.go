package finding

import (
	"fmt"
	"slices"

	"chassis/domain"
	"chassis/domain/surface"
	"chassis/domain/surface/access"
	"chassis/domain/surface/drift"
)

// maxChanges bounds the changes of access in a report.
const maxChanges = 5000

// Rehearsal is the result of surface_rehearse. Its Surfaces.Clone is the rehearsal clone at the end.
type Rehearsal struct {
	Head
	// Applied lists the new migrations. Edited lists the baseline's that were
	// changed or removed, which production will not run again.
	Applied domain.List[string] `json:"applied"`
	Edited  domain.List[string] `json:"edited"`
	Failure *Failure            `json:"failure,omitempty"`
	// NotCarried is production's authority drift that the rehearsal clone lacks.
	NotCarried domain.List[string] `json:"not_carried"`
	// Incomplete is whatever else keeps the rehearsal from standing for production.
	Incomplete domain.List[string] `json:"incomplete"`
	Notes      domain.List[string] `json:"notes"`

	Claims domain.List[RehearsedClaim] `json:"claims"`
	// Widened is what roles can newly do. Altered may go either way: a policy, a view or a routine was rewritten.
	Widened domain.List[Change] `json:"widened"`
	Altered domain.List[Change] `json:"altered"`
	// Mended holds the ids of production's differences that the new migrations wholly undo.
	Mended domain.List[string] `json:"mended"`
}

// Change is a change of access in the rehearsal.
type Change struct {
	Role      string            `json:"role"`
	Privilege surface.Privilege `json:"privilege"`
	Object    string            `json:"object"`
	Sentence  string            `json:"sentence"`
}

// RehearsedClaim says what the new migrations do to a claim.
type RehearsedClaim struct {
	Claim
	// Before and After are empty when the claim could not be checked.
	Before access.Reach `json:"before"`
	After  access.Reach `json:"after"`
	// Closed says that the role gets nowhere afterwards, and Proven that it also got somewhere before.
	Closed   bool   `json:"closed"`
	Proven   bool   `json:"proven"`
	Sentence string `json:"sentence"`
}

// Stages are the snapshots of a rehearsal.
type Stages struct {
	Production *surface.Snapshot
	// Baseline is the baseline's clone, Before the same with production's authority
	// drift, and After that with the new migrations.
	Baseline, Before, After *surface.Snapshot
	// Head is a clone of all the migrations with no drift. It is needed only if Undeployed says so.
	Head *surface.Snapshot
}

// Undeployed reports whether the baseline's migrations allow a claim that production
// does not yet. The drift hides such a claim, whether or not the new migrations close it.
func (s Stages) Undeployed(claims []Claim) bool {
	return slices.ContainsFunc(claims, func(claim Claim) bool { return undeployed(s.Baseline, s.Production, claim) })
}

func undeployed(clone, production *surface.Snapshot, claim Claim) bool {
	return access.CheckClaim(clone, production, claim.Claim).Verdict == access.NotYetDeployed
}

// Judge fills in what the new migrations did to access.
func (r *Rehearsal) Judge(s Stages, claims []Claim) {
	for change := range access.Changes(s.Before, s.After) {
		list := &r.Widened
		if change.Direction == access.Alters {
			list = &r.Altered
		}
		if change.Direction != access.Narrows && len(*list) < maxChanges {
			*list = append(*list, Change{change.Role, change.Privilege, change.Object, domain.Clip(change.Sentence(), maxSentence)})
		}
	}
	for _, claim := range claims {
		r.Claims = append(r.Claims, s.rehearse(claim))
	}
	r.Mended = s.mended()
}

// mended goes by what a difference is about, since undoing a part of it gives the rest another id.
func (s Stages) mended() (ids []string) {
	differences := func(from *surface.Snapshot) []drift.Difference {
		return drift.Compare(s.Baseline, from, drift.Options{}).Differences
	}
	carried, left := differences(s.Before), differences(s.After)
	for _, d := range differences(s.Production) {
		same := func(other drift.Difference) bool {
			return other.Kind == d.Kind && other.Object == d.Object && other.Attribute == d.Attribute
		}
		if slices.ContainsFunc(carried, same) && !slices.ContainsFunc(left, same) {
			ids = append(ids, d.ID)
		}
	}
	return ids
}

func (s Stages) rehearse(claim Claim) RehearsedClaim {
	was := access.CheckClaim(s.Before, s.Production, claim.Claim)
	after := access.CheckClaim(s.After, s.Production, claim.Claim).Clone
	before := was.Clone
	if before == nil || after == nil {
		return RehearsedClaim{Claim: claim, Sentence: "The claim is malformed or ambiguous, and cannot be checked."}
	}
	if was.Production.Reaches() && !before.Reaches() {
		return RehearsedClaim{Claim: claim, Sentence: "Production allows this, and the rehearsal clone could not be made to."}
	}
	if s.Head != nil && undeployed(s.Baseline, s.Production, claim) {
		before = access.CheckClaim(s.Baseline, s.Production, claim.Claim).Clone
		if head := access.CheckClaim(s.Head, s.Production, claim.Claim); head.Verdict == access.NotYetDeployed {
			after = head.Clone
		}
	}
	// A slip in a name must not pass for a door that is shut.
	if before.Missing != "" && after.Missing != "" {
		return RehearsedClaim{Claim: claim, Sentence: fmt.Sprintf("No surface has the claim's %s.", before.Missing)}
	}
	return RehearsedClaim{
		Claim: claim, Before: before.Reach, After: after.Reach, Closed: !after.Reaches(), Proven: before.Reaches() && !after.Reaches(),
		Sentence: domain.Clip("After the new migrations, "+after.Sentence, maxSentence),
	}
}

// Decide sets the outcome. What is known to be wrong fails; what cannot be known is incomplete, and never passes.
func (r *Rehearsal) Decide() {
	open := slices.ContainsFunc(r.Claims, func(c RehearsedClaim) bool { return c.After != "" && !c.Closed })
	unchecked := slices.ContainsFunc(r.Claims, func(c RehearsedClaim) bool { return c.After == "" })
	switch {
	case open || len(r.Widened) > 0 || len(r.Edited) > 0 || r.Failure != nil && len(r.Incomplete) == 0:
		r.Outcome = Failed
	case unchecked || len(r.Incomplete) > 0 || len(r.NotCarried) > 0 || len(r.Altered) > 0:
		r.Outcome = Incomplete
	default:
		r.Outcome = Passed
	}
}

// Brief returns the rehearsal with its lists cut to the size of a result.
func (r Rehearsal) Brief() Rehearsal {
	r.Applied, r.Edited, r.NotCarried = first(r.Applied), first(r.Edited), first(r.NotCarried)
	r.Widened, r.Altered, r.Mended = first(r.Widened), first(r.Altered), first(r.Mended)
	return r
}
