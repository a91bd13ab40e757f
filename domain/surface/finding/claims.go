package finding

import (
	"cmp"
	"strconv"

	"chassis/domain"
	"chassis/domain/surface"
	"chassis/domain/surface/access"
)

const (
	maxClaims = 500
	maxName   = 300
)

// Claim is what a finding says that a role can do.
type Claim struct {
	// ID is the finding's, or else the claim's place in its list, from 1.
	ID string `json:"id"`
	access.Claim
}

// ParseClaims reads a JSON list. Its entries may come from a worker, so a
// malformed one is kept, and is then found to be one that cannot be checked.
func ParseClaims(value any) ([]Claim, error) {
	entries, isList := value.([]any)
	if value != nil && !isList || len(entries) > maxClaims {
		return nil, domain.Refuse(domain.Invalid, "with.claims must be a list of at most %d claims.", maxClaims).Then("Give each a role, a privilege and an object.")
	}
	claims := make([]Claim, len(entries))
	for i, entry := range entries {
		fields, _ := entry.(map[string]any)
		text := func(key string) string {
			value, _ := fields[key].(string)
			if number, ok := fields[key].(int64); ok {
				value = strconv.FormatInt(number, 10)
			}
			return domain.Clip(value, maxName)
		}
		claims[i] = Claim{cmp.Or(text("id"), strconv.Itoa(i+1)), access.Claim{Role: text("role"), Privilege: text("privilege"), Object: text("object")}}
	}
	return claims, nil
}

// Claims is the result of surface_claims. It has passed when every claim could be checked, whatever the verdicts.
type Claims struct {
	Head
	Claims domain.List[CheckedClaim] `json:"claims"`
}

// CheckedClaim is a claim with its verdict. The report's judgements are in the same order.
type CheckedClaim struct {
	Claim
	Verdict access.Verdict `json:"verdict"`
	// KeepsSeverity is false only for a claim that is downgraded or refuted.
	KeepsSeverity  bool   `json:"keeps_severity"`
	Sentence       string `json:"sentence"`
	ProductionFact string `json:"production_fact"`
}

// CheckClaims judges claims against both surfaces.
func CheckClaims(clone, production *surface.Snapshot, claims []Claim) (Claims, Report) {
	bare := make([]access.Claim, len(claims))
	for i, claim := range claims {
		bare[i] = claim.Claim
	}
	judgements := access.CheckClaims(clone, production, bare)
	result := Claims{Head: Head{Outcome: Passed}}
	for i := range judgements {
		j := &judgements[i]
		dismissed := j.Verdict == access.Downgraded || j.Verdict == access.Refuted
		if dismissed && len(Gaps(clone)) > 0 {
			j.Verdict, j.Sentence, dismissed = access.Unknown, "Production does not allow this, and the clone is too incomplete to say whether a migration will.", false
		}
		if dismissed && len(Gaps(production)) > 0 {
			j.Verdict, j.Sentence, dismissed = access.Unknown, "Some of production's catalogs could not be read, so it may allow this.", false
		}
		if j.Verdict == access.Unknown {
			result.Outcome = Failed
		}
		result.Claims = append(result.Claims, CheckedClaim{
			Claim: claims[i], Verdict: j.Verdict, KeepsSeverity: !dismissed,
			Sentence: domain.Clip(j.Sentence, maxSentence), ProductionFact: domain.Clip(j.ProductionFact, maxSentence),
		})
	}
	return result, Report{Claims: judgements}
}
