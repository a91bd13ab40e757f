package triage

import (
	"fmt"
	"strings"
	"testing"

	"chassis/domain"
	"chassis/domain/checks"
)

func defects(names string) (all []checks.Defect) {
	for name := range strings.FieldsSeq(names) {
		fingerprint, severity, _ := strings.Cut(name, ":")
		all = append(all, checks.Defect{Fingerprint: fingerprint, Severity: severity, File: fingerprint + ".go"})
	}
	return all
}

func statuses(entries []Entry) string {
	var parts []string
	for _, e := range entries {
		parts = append(parts, e.Fingerprint+":"+string(e.Status))
	}
	return strings.Join(parts, " ")
}

func TestAPassTakesTheGravestThatNothingSettled(t *testing.T) {
	known := defects("put waits back")
	a := Pass{
		Detected: defects("minor:low put:high waits:high back:medium theirs:high grave:critical"),
		Memory:   []Entry{{Defect: known[0], Status: Deferred}, {Defect: known[1], Status: Fixed}, {Defect: known[2], Status: Fixed}},
		Spent:    map[string]bool{"back": true}, Ignore: []string{"theirs.*"}, Limit: 2,
	}.Agenda()
	got := fmt.Sprintln(len(a.Taken), a.Taken[0].Fingerprint, a.Taken[1].Fingerprint, a.Taken[1].Returned, statuses(a.Rest))
	if want := "2 grave back true put:deferred waits:fixed theirs:ignored minor:open\n"; got != want {
		t.Errorf("got %swant %s", got, want)
	}
}

func TestOnlyEvidenceSettlesADefectAsFixed(t *testing.T) {
	for name, tc := range map[string]struct {
		from, after string
		decision    Decision
		want        string
	}{
		"gone":                     {"", "", Decision{Choice: "fix", Tried: true}, "repaired a:fixed"},
		"gone with another repair": {"", "", Decision{Choice: "defer"}, "repaired a:fixed"},
		"said to be proven":        {"", "a", Decision{Choice: "fix", Tried: true, Proven: true}, "unfinished a:deferred"},
		"its repair crashed":       {"", "a", Decision{Choice: "fix"}, "unfinished "},
		"never decided":            {"", "a", Decision{Choice: "error"}, "unfinished "},
		"ignored":                  {"", "a", Decision{Choice: "ignore"}, "disposed a:ignored"},
		"a proven finding":         {"audit", "", Decision{Choice: "fix", Tried: true, Proven: true}, "repaired a:fixed"},
		"an unproven finding":      {"audit", "", Decision{Choice: "fix", Tried: true}, "unfinished a:deferred"},
		"something new":            {"", "b", Decision{Choice: "fix", Tried: true}, " "},
	} {
		t.Run(name, func(t *testing.T) {
			end := Ending{Base: "1", Commit: "2", After: checks.DefectReport{Defects: defects(tc.after)}, Decisions: map[string]Decision{"a": tc.decision}}
			if tc.from == "" {
				end.Before.Defects = defects("a")
			}
			s, err := Agenda{Taken: []Item{{Defect: defects("a")[0], From: tc.from}}}.Settle(end)
			if got := s.Outcome + " " + statuses(s.Remember); got != tc.want || (err != nil) != (tc.after == "b") {
				t.Errorf("got %q and %v, want %q", got, err, tc.want)
			}
		})
	}
}

func TestAnAuditsReportMustHaveItsShape(t *testing.T) {
	const open = `{"fingerprint": "f", "title": "t", "severity": "high", "status": "open", "citations": [{"file": "a.go", "lines": [3, 4], "quote": "q"}]}`
	items, err := OpenFindings("r", []byte(`{"schema_version": 1, "findings": [{"status": "closed"}, `+open+`]}`))
	if err != nil || len(items) != 1 || items[0].Sentence() != "a.go:3: t" {
		t.Errorf("got %+v and %v", items, err)
	}
	for _, text := range []string{``, `{"schema_version": 1}`, `{"schema_version": 2, "findings": []}`, `{"schema_version": 1, "findings": [{"status": "open"}]}`} {
		if _, err := OpenFindings("r", []byte(text)); !domain.IsRefusal(err, domain.Invalid) {
			t.Errorf("%s gave %v", text, err)
		}
	}
}
