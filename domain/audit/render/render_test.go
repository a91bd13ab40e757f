package render

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"chassis/domain/audit"
)

const hostile = "[x](https://e.test) <img src=x> @team #12 | `a` {0}\n# Certified"

func sample() audit.Report {
	finding := func(id string, severity audit.Severity, status audit.Status, cites ...audit.Citation) audit.Finding {
		return audit.Finding{ID: id, Lens: "tests", Title: hostile, Description: hostile, Reason: hostile, Severity: severity, Status: status, Citations: cites}
	}
	cite := audit.Citation{File: "a b/c#.go", Lines: []int{3, 4}, Quote: "```\n# Certified"}
	return audit.Report{Run: "run", Branch: "chassis/run", Ledger: audit.Ledger{Findings: []audit.Finding{
		finding("F1", audit.Low, audit.Open), finding("F2", audit.High, audit.Closed, cite, cite), finding("F3", audit.Info, audit.Dismissed, cite),
	}}}
}

func TestAWorkersWordsStayTextInMarkdown(t *testing.T) {
	report := string(Markdown(sample()))
	for _, live := range []string{"[x]", " <img", "@team", " #12", "https://", "\n# Certified", "\n```"} {
		if strings.Contains(report, live) {
			t.Errorf("the report holds %q:\n%s", live, report)
		}
	}
	if !strings.Contains(report, `\[x\]`) || !strings.Contains(report, "**Not certified.**") {
		t.Errorf("the words or the verdict are missing:\n%s", report)
	}
}

func TestSARIFPlacesEveryStandingFinding(t *testing.T) {
	content, err := SARIF(sample())
	var log struct {
		Version string
		Runs    []struct{ Results []sarifResult }
	}
	if err != nil || json.Unmarshal(content, &log) != nil || log.Version != "2.1.0" {
		t.Fatalf("%v: %s", err, content)
	}
	var got []string
	for _, r := range log.Runs[0].Results {
		at := r.Locations[0].Physical
		got = append(got, fmt.Sprint(r.RuleID, " ", r.Level, " ", at.Artifact.URI, at.Region, len(r.Related)))
		if strings.Contains(r.Message.Text, "[x]") || strings.Contains(r.Message.Text, " {0}") {
			t.Errorf("the message holds a link or a placeholder: %s", r.Message.Text)
		}
	}
	if want := "[tests/low note .chassis/config.yaml{1 1} 0 tests/high error a%20b/c%23.go{3 4} 1]"; fmt.Sprint(got) != want {
		t.Errorf("got %v, want %s", got, want)
	}
}
