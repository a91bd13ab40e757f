package finding

import (
	"encoding/json"
	"strings"
	"testing"

	"chassis/domain"
	"chassis/domain/surface"
	"chassis/domain/surface/access"
	"chassis/domain/surface/drift"
)

func bare() *surface.Snapshot {
	return &surface.Snapshot{
		Format: surface.Format, ServerVersion: 150000, Bootstrap: "postgres", Database: surface.Database{Name: "shop", Owner: "postgres"},
		Roles:     []surface.Role{{Name: "guest"}, {Name: "postgres", Superuser: true}},
		Schemas:   []surface.Schema{{Name: "public", Owner: "postgres"}},
		Relations: []surface.Relation{{Kind: surface.KindTable, Schema: "public", Name: "t", Owner: "postgres"}},
	}
}

func TestAnIncompleteCloneClearsNothing(t *testing.T) {
	claims, err := ParseClaims([]any{map[string]any{"id": int64(7), "role": "guest", "privilege": "select", "object": "t"}})
	if err != nil {
		t.Fatal(err)
	}
	for want, gaps := range map[string][]string{"same passed passed refuted 7": nil, "incomplete incomplete failed unknown 7": {"2.go was not applied."}} {
		clone := bare()
		MarkIncomplete(clone, gaps)
		compared, _ := Compare(clone, bare(), drift.Options{})
		linted, _ := CheckLints(clone, nil, nil)
		checked, _ := CheckClaims(clone, bare(), claims)
		claim := checked.Claims[0]
		if got := strings.Join([]string{compared.Outcome, linted.Outcome, checked.Outcome, string(claim.Verdict), claim.ID}, " "); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAnUnreadProductionRefutesNothing(t *testing.T) {
	production := bare()
	production.NotCompared = []surface.Gap{{Kind: surface.KindBuiltInRelation, Unreadable: true}}
	checked, _ := CheckClaims(bare(), production, []Claim{{"1", access.Claim{Role: "guest", Privilege: "select", Object: "t"}}})
	if claim := checked.Claims[0]; claim.Verdict != access.Unknown || !claim.KeepsSeverity {
		t.Errorf("got %+v", claim)
	}
}

func TestAMalformedClaimIsKeptAndUnknown(t *testing.T) {
	claims, err := ParseClaims([]any{"text", map[string]any{"role": []any{}}})
	result, _ := CheckClaims(bare(), bare(), claims)
	if err != nil || result.Outcome != Failed || result.Claims[1].ID != "2" || result.Claims[1].Verdict != access.Unknown || !result.Claims[0].KeepsSeverity {
		t.Errorf("got %+v, %v", result, err)
	}
	if _, err := ParseClaims("text"); err == nil {
		t.Error("text passed for a list")
	}
}

func TestRehearsalOutcome(t *testing.T) {
	some := domain.List[string]{"x"}
	for want, rehearsals := range map[string][]Rehearsal{
		Passed: {{}, {Claims: domain.List[RehearsedClaim]{{After: access.NoRows, Closed: true}}}},
		Failed: {
			{Failure: &Failure{}}, {Edited: some}, {Widened: domain.List[Change]{{}}, NotCarried: some},
			{Claims: domain.List[RehearsedClaim]{{After: access.Partly}, {}}},
		},
		Incomplete: {{NotCarried: some}, {Altered: domain.List[Change]{{}}}, {Claims: domain.List[RehearsedClaim]{{}}}, {Failure: &Failure{}, Incomplete: some}},
	} {
		for _, r := range rehearsals {
			if r.Decide(); r.Outcome != want {
				t.Errorf("%+v: want %s", r, want)
			}
		}
	}
}

func TestResultsHaveNoNull(t *testing.T) {
	for _, result := range []any{Build{}, Capture{}, Comparison{}, Lints{}, Claims{}, Rehearsal{}} {
		if content, err := json.Marshal(result); err != nil || strings.Contains(string(content), "null") || !strings.Contains(string(content), `"surfaces":{}`) {
			t.Errorf("got %s, %v", content, err)
		}
	}
}

func TestReportReadsBack(t *testing.T) {
	production := bare()
	production.Relations[0].ACL = surface.ACL{{Grantee: "guest", Privilege: surface.Select}}
	result, report := Compare(bare(), production, drift.Options{})
	content, _ := json.Marshal(report)
	read, err := ParseReport(content)
	if err != nil || result.Outcome != Drift || read.Drift.Differences[0].ID != result.Differences[0].ID {
		t.Errorf("got %+v, %v", read, err)
	}
}
