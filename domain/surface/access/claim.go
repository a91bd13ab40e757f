package access

import (
	"cmp"
	"strings"
	"sync"

	"chassis/domain/surface"
)

// Claim is a finding's statement that a role can use a privilege on an object.
type Claim struct {
	Role      string `json:"role"`
	Privilege string `json:"privilege"`
	Object    string `json:"object"`
}

// Verdict is what the surfaces make of a claim.
type Verdict string

// The verdicts. A finding keeps its severity under the first two.
const (
	Confirmed      Verdict = "confirmed"
	NotYetDeployed Verdict = "not_yet_deployed"
	Downgraded     Verdict = "downgraded"
	Refuted        Verdict = "refuted"
	Unknown        Verdict = "unknown"
)

// Judgement is a verdict with its grounds.
type Judgement struct {
	Claim    Claim   `json:"claim"`
	Verdict  Verdict `json:"verdict"`
	Sentence string  `json:"sentence"`
	// ProductionFact is what production says against a downgraded claim.
	ProductionFact string `json:"production_fact,omitempty"`
	// An answer is nil when its surface is missing or the claim is malformed.
	Clone      *Answer `json:"clone,omitempty"`
	Production *Answer `json:"production,omitempty"`
}

// CheckClaim judges a claim by what the role reaches, and not by Allowed alone:
// a grant that row security empties proves nothing, and a way through a view does.
// Either snapshot may be nil.
func CheckClaim(clone, production *surface.Snapshot, claim Claim) Judgement {
	return CheckClaims(clone, production, []Claim{claim})[0]
}

// CheckClaims is CheckClaim for many, and indexes each snapshot once.
func CheckClaims(clone, production *surface.Snapshot, claims []Claim) []Judgement {
	var askers [2]*Asker
	for i, s := range []*surface.Snapshot{clone, production} {
		if s != nil {
			askers[i] = NewAsker(s)
		}
	}
	deployed := sync.OnceValue(func() *index { return newIndex(corroborated(clone, askers[1].full), true) })
	judgements := make([]Judgement, len(claims))
	for i, claim := range claims {
		judgements[i] = Judgement{Claim: claim, Verdict: Unknown, Sentence: "Production was not captured, so the claim is neither confirmed nor refuted."}
		if err := judgements[i].judge(askers[0], askers[1], deployed); err != nil {
			judgements[i].Sentence = "The claim cannot be checked. " + err.Error()
		}
	}
	return judgements
}

// judge takes deployed for the clone as it would be with only the set-up that production shares.
func (j *Judgement) judge(clone, production *Asker, deployed func() *index) error {
	q, err := parseQuestion(j.Claim.Role, j.Claim.Privilege, j.Claim.Object)
	if err != nil || clone == nil && production == nil {
		return err
	}
	objects, err := q.objectsIn(cmp.Or(clone, production).full, cmp.Or(production, clone).full)
	if err != nil {
		return err
	}
	if clone != nil {
		j.Clone = new(clone.answer(q, objects[0]))
	}
	if production == nil {
		return nil
	}
	j.Production = new(production.answer(q, objects[1]))
	var committed Answer
	if clone != nil && j.Clone.Reaches() && !supplied(clone.full, objects[0], *j.Clone, *j.Production) {
		committed = deployed().reach(j.Clone.Role, objects[0], q.privilegesOn(objects[0]))
	}
	switch p := j.Production; {
	case committed.reachesItself() && !p.reachesItself(), committed.Reaches() && !p.Reaches():
		j.Verdict, j.Sentence = NotYetDeployed, "A committed migration allows this, and production does not yet: "+j.Clone.Sentence
		if j.Clone.CloneOnly {
			j.Sentence += " It takes some of the clone's set-up, which production has too."
		}
	case p.Reaches():
		j.Verdict, j.Sentence = Confirmed, "In production, "+p.Sentence
	case clone == nil:
		j.Sentence = "Production does not allow this, and there is no clone to say whether a migration will."
	case j.Clone.Reaches():
		j.Verdict, j.Sentence = Downgraded, "Only the clone's set-up allows this: neither the migrations nor production do."
		j.ProductionFact = fact(*p)
	default:
		j.Verdict, j.Sentence = Refuted, "Neither surface allows this. "+fact(*p)
	}
	return nil
}

// supplied reports whether the role or the object is one that the set-up made and production lacks.
func supplied(x *index, o object, clone, production Answer) bool {
	role := x.Role(clone.Role)
	return production.Missing == "role" && (role.CloneOnly || role.Name == x.Bootstrap) || production.Missing == "object" && o.cloneOnly
}

func fact(production Answer) string {
	switch production.Missing {
	case "role":
		return "Production has no role " + roleName(production.Role) + "."
	case "object":
		return "Production has no object " + production.Object + "."
	}
	return strings.TrimSpace("In production, " + production.Sentence + " " + production.obstacle)
}
