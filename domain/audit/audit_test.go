package audit

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"chassis/domain"
	"chassis/domain/runlog"
	"chassis/domain/surface/access"
	"chassis/domain/surface/finding"
)

func decoded[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func equal(t *testing.T, got, want any) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func says(t *testing.T, problems []string, want string) {
	t.Helper()
	if all := strings.Join(problems, " "); !strings.Contains(all, want) || want == "" && all != "" {
		t.Errorf("got %q, want %q", all, want)
	}
}

func raw(id string, severity Severity, file string) Finding {
	f := Finding{ID: id, Severity: severity, Reported: severity, Verdict: Unaudited, Status: Open, Reports: []Raw{{ID: id}}}
	f.Citations = []Citation{{File: file, Lines: []int{1, 1}}}
	return f
}

var guestReads = access.Claim{Role: "guest", Privilege: "SELECT", Object: "people"}

func TestThePlanGivesEveryAreaItsFirstLensBeforeAnySecond(t *testing.T) {
	files := []File{{"a/1.go", 5000, true}, {"a/2.go", 5000, true}, {"b/1.py", 10, true}, {"b/huge.py", 9000, true}, {"b/logo.png", 10, true}}
	d := Division{Paths: []string{"**"}, Areas: []Area{
		{ID: "a", Paths: []string{"a"}, Lenses: []string{"x", "y"}, Risk: 1}, {ID: "b", Paths: []string{"b/**"}, Lenses: []string{"x", "y"}, Risk: 5},
	}}
	plan := d.Plan(files, 4, 10_000)
	var keys []string
	for _, each := range plan.Investigations {
		keys = append(keys, each.Key)
	}
	equal(t, keys, "[b.x a.x.1 a.x.2 b.y]")
	c := plan.Coverage
	equal(t, []any{c.Files, c.Read, c.TooLargeFiles, c.SetAside, len(c.OverBudget())}, "[4 3 [b/huge.py] map[binary and media:1] 1]")
}

func TestExcludingMostOfTheSourceIsAGap(t *testing.T) {
	d := Division{Paths: []string{"**"}, Areas: []Area{{Paths: []string{"a.go"}}}, Excluded: []Exclusion{{Paths: []string{"**"}, Reason: "Dull."}}}
	says(t, d.CheckCoverage([]File{{"a.go", 1, true}, {"b.go", 1, true}, {"c.go", 1, true}}).Problems, "2 of the 3 source files are excluded")
}

func TestAnInvestigatorsArtifactIsHeldAgainstItsWord(t *testing.T) {
	const good = `{"title": "t", "description": "d", "severity": "low", "citations": [{"file": "a", "lines": [1], "quote": "q"}]}`
	for saved, want := range map[string]string{
		`{"findings": [` + good + `]}`: "",
		`{}`:                           "claims 1 low finding, and saved 0",
		`{"findings": "none"}`:         "misshapen",
		`{"findings": [` + strings.Replace(good, "low", "high", 1) + `]}`:      "claims 0 high findings, and saved 1",
		`{"findings": [` + strings.Replace(good, "low", "info", 1) + `]}`:      "must be critical",
		`{"findings": [` + strings.Replace(good, "citations", "see", 1) + `]}`: "1 to 10 citations",
	} {
		returns := decoded[[]Investigated](t, `[{"key": "k", "result": {"outcome": "found", "counts": {"low": 1}}, "saved": `+saved+`}]`)
		says(t, CheckCounts(returns).Problems, want)
	}
}

func TestMergingHidesNothing(t *testing.T) {
	claimed := raw("R4", Low, "a")
	claimed.Access = &Access{Claim: guestReads}
	m := decoded[Merging](t, `{"batches": [{"key": "1", "to": 4}], "returns": [{"key": "1", "result": {"groups": [["R1", "R2", "R3", "R4"]]}}]}`)
	m.Ledger.Findings = []Finding{raw("R1", Low, "a"), raw("R2", Critical, "a"), raw("R3", High, "b"), claimed}
	merged, err := m.Merge()
	var got []string
	for _, f := range merged.Ledger.Findings {
		got = append(got, fmt.Sprint(f.ID, f.Severity, len(f.Reports)))
	}
	equal(t, []any{got, merged.Outcome, err}, "[[F1critical2 F2high1 F3low1] passed <nil>]")
	m.Returns = nil
	merged, _ = m.Merge()
	equal(t, []any{merged.Outcome, len(merged.Ledger.Findings)}, "[incomplete 4]")
	m.Batches[0].To = 3
	if _, err := m.Merge(); !domain.IsRefusal(err, domain.Invalid) {
		t.Errorf("batches that leave a finding out gave %v", err)
	}
}

func TestVerdicts(t *testing.T) {
	for _, tc := range []struct {
		verdict       string
		widens        bool
		outcome, says string
	}{
		{`"verdict": "downgraded", "severity": "low"`, true, domain.Passed, ""},
		{`"verdict": "downgraded", "severity": "critical"`, false, domain.Failed, "a severity below high"},
		{`"verdict": "downgraded"`, false, domain.Failed, "a severity below high"},
		{`"verdict": "downgraded", "severity": "info"`, false, disputed, ""},
		{`"verdict": "rejected"`, false, disputed, ""},
		{`"verdict": "rejected"`, true, domain.Failed, "cannot be dismissed"},
	} {
		j := decoded[Judging](t, `{"batches": [{"key": "1", "to": 1}], "returns": [{"key": "1", "result": {"verdicts": [{"id": "F1", "reason": "So.", `+tc.verdict+`}]}}]}`)
		j.Ledger.Findings = []Finding{raw("F1", High, "a")}
		j.Ledger.Findings[0].Widens = tc.widens
		judged, _ := j.Judge()
		equal(t, judged.Outcome, tc.outcome)
		says(t, judged.Problems, tc.says)
	}
}

func TestProductionOverrulesTheAuditor(t *testing.T) {
	for _, tc := range []struct {
		auditor Verdict
		source  string
		answer  access.Verdict
		want    string
	}{
		{Confirmed, FromInvestigation, access.Downgraded, "downgraded info dismissed"},
		{Confirmed, FromInvestigation, access.Refuted, "rejected high dismissed"},
		{Confirmed, FromInvestigation, access.NotYetDeployed, "confirmed high open"},
		{Rejected, FromInvestigation, access.NotYetDeployed, "confirmed high open"},
		{Rejected, FromInvestigation, access.Confirmed, "confirmed high open"},
		{Rejected, FromInvestigation, access.Unknown, "confirmed high open"},
		{Confirmed, FromDrift, access.Refuted, "confirmed high open"},
	} {
		f := raw("F1", High, "a")
		f.Source, f.Access, f.Unreachable = tc.source, &Access{Claim: guestReads}, tc.auditor == Rejected
		f.judge(tc.auditor, High)
		answers := []finding.CheckedClaim{{Claim: f.Access.claim(), Verdict: tc.answer}}
		f = Reaching{Ledger: Ledger{Findings: []Finding{f}}, Claims: answers}.Reach().Ledger.Findings[0]
		equal(t, fmt.Sprintf("%s %s %s", f.Verdict, f.Severity, f.Status), tc.want)
	}
}

func TestClustersNamePlainFiles(t *testing.T) {
	baseline := []File{{"src/a.go", 1, true}, {"db/1.sql", 1, true}}
	for file, want := range map[string]string{
		"src/[id].ts": "", "db/2.sql": "", "db/1.sql": "a committed migration",
		"src/**": "plain name", "src": "plain name", "../a": "plain name", "./src/a.go": "plain name",
	} {
		g := Grouping{Findings: []Finding{raw("F1", Low, "a")}, Clusters: []Group{{ID: "c", Findings: []string{"F1"}, Paths: []string{file}}}}
		says(t, g.Check(baseline, "db").Problems, want)
	}
}

func TestAManifestAgreesWithItsDiff(t *testing.T) {
	const entry = `{"id": "F1", "status": "fixed", "proof": "tests", "tests": ["T"]}`
	for manifest, want := range map[string]string{
		`"files": ["a", "t"], "proof_files": ["t"], "findings": [` + entry + `]`:                "",
		`"files": ["t"], "proof_files": ["t"], "findings": [` + entry + `]`:                     "a was changed",
		`"files": ["a", "t"], "proof_files": ["old"], "findings": [` + entry + `]`:              "old, which was not changed",
		`"files": ["a", "t"], "proof_files": ["t"], "findings": [` + entry + `,` + entry + `]`:  "stands 2 times",
		`"files": ["a", "t"], "findings": [{"id": "F1", "status": "fixed", "proof": "access"}]`: "needs proof",
		`"files": ["a", "t"], "findings": [{"id": "F1", "status": "not_fixed"}]`:                "No finding is fixed",
	} {
		fix := Fix{Findings: []Finding{raw("F1", Low, "a")}, Manifest: decoded[Manifest](t, "{"+manifest+"}"), Changed: []string{"a", "t"}}
		says(t, fix.Check().Problems, want)
	}
}

func TestOneTestClosesOneFinding(t *testing.T) {
	for tests, want := range map[string]string{`"T"`: "F2 needs a test of its own", `"T", "V"`: ""} {
		fix := decoded[Fix](t, `{"findings": [{"id": "F1"}, {"id": "F2"}], "changed": ["t"], "manifest": {"files": ["t"], "proof_files": ["t"], "findings": [
			{"id": "F1", "status": "fixed", "proof": "tests", "tests": ["T", "U"]}, {"id": "F2", "status": "fixed", "proof": "tests", "tests": [`+tests+`]}]}}`)
		says(t, fix.Check().Problems, want)
	}
}

func TestDriftThatWidensIsAFindingWhoeverMadeTheObject(t *testing.T) {
	found := driftFindings(decoded[finding.Comparison](t, `{"total": 2, "widening": 1, "differences": [
		{"id": "a", "effect": "widens", "clone_only": true, "sentence": "Wider."}, {"id": "b", "effect": "narrows", "clone_only": true}]}`))
	if equal(t, len(found), 1); len(found) == 1 {
		equal(t, []any{found[0].Title, found[0].Severity}, "[Wider. high]")
	}
}

func TestALaterRoundLeavesTheEarlierProofsAlone(t *testing.T) {
	agenda := Ledger{Findings: []Finding{raw("F1", Low, "a")}, Repairs: []Repair{{Tests: []string{"pkg.T"}, ProofFiles: []string{"a_test.go"}}}}.Agenda(1)
	equal(t, agenda.ProofTests, "[pkg.T]")
	g := Grouping{ProofFiles: agenda.ProofFiles, Clusters: []Group{{ID: "c", Paths: []string{"a_test.go"}}}}
	says(t, g.Check(nil, "").Problems, "proves the repair of an earlier round")
}

func TestAProofThatFailsInTheCombinationClosesNothing(t *testing.T) {
	c := decoded[Closing](t, `{"clusters": [{"id": "c", "findings": [{"id": "F1"}]}], "repairs": [{"key": "c", "done": true, "changed": ["t"],
		"manifest": {"files": ["t"], "proof_files": ["t"], "findings": [{"id": "F1", "status": "fixed", "proof": "tests", "tests": ["T"]}]},
		"proofs": {"outcome": "passed", "proven": ["F1"], "tests": ["pkg.T"]}}]}`)
	c.Ledger.Findings = []Finding{raw("F1", Low, "a")}
	equal(t, c.Close().Ledger.Findings[0].Status, Closed)
	c.Failing = []string{"pkg.T"}
	equal(t, []any{c.Close().Outcome, c.Close().Ledger.Findings[0].Status}, "[failed open]")
}

func TestOnlyWholeEvidenceScoresClean(t *testing.T) {
	for want, spoil := range map[string]func(*Scoring){
		"":                          func(*Scoring) {},
		"did not pass its last":     func(s *Scoring) { s.Held = false },
		"unverified: 2.9, 2.10":     func(s *Scoring) { s.Gates["2.10"], s.Gates["2.9"] = runlog.Unverified, runlog.Unverified },
		"stopped before gate 4.1":   func(s *Scoring) { s.Gates["4.1"] = runlog.Pending },
		"findings is missing":       func(s *Scoring) { s.Ledger = []byte(`{}`) },
		"Still open: 1":             func(s *Scoring) { s.Ledger = []byte(`{"findings": [{"status": "closed"}]}`) },
		"classification is missing": func(s *Scoring) { s.Classification = []byte(`{"schema_version": 2, "findings": []}`) },
		"could be given 1":          func(s *Scoring) { s.Coverage = []byte(`{"files": 2, "too_large": 1}`) },
		"did not return":            func(s *Scoring) { s.NotReturned = []string{"a.x"} },
	} {
		s := decoded[Scoring](t, `{"gates": {"0.1": "verified"}, "held": true, "ledger": {"findings": []}, "coverage": {"files": 2},
			"classified": true, "classification": {"schema_version": 1, "findings": []}}`)
		spoil(&s)
		says(t, s.Score().Reasons, want)
		equal(t, s.Score().CleanRun, want == "")
	}
}

func TestTheAuditNoticesAScorecardThatTheLogDoesNotGive(t *testing.T) {
	s := decoded[Scoring](t, `{"gates": {"0.1": "verified"}, "held": true, "ledger": {"findings": []}, "coverage": {"files": 2}}`)
	var problems domain.Problems
	Trace{Scoring: s, Recorded: s.Score(), Gates: map[string]runlog.GateStatus{"0.1": runlog.Unverified}}.Corroborate(&problems)
	says(t, problems.Verdict().Problems, "not what the log gives")
}
