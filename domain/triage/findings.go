package triage

import (
	"encoding/json"
	"fmt"

	"chassis/domain"
	"chassis/domain/audit"
	"chassis/domain/checks"
)

const maxDetail = 6000

// OpenFindings reads an audit's report, and returns the findings that it left open.
func OpenFindings(run string, content []byte) ([]Item, error) {
	var report audit.Report
	if json.Unmarshal(content, &report) != nil || report.SchemaVersion != audit.SchemaVersion || report.Findings == nil {
		return nil, misshapen(run)
	}
	var items []Item
	for _, f := range report.Findings {
		if f.Status != audit.Open || f.Severity == audit.Info {
			continue
		}
		if f.Fingerprint == "" || f.Severity.Rank() < 0 {
			return nil, misshapen(run)
		}
		d := checks.Defect{
			Fingerprint: domain.Clip(domain.OneLine(f.Fingerprint), 64), Detector: "audit", Rule: "finding",
			Severity: string(f.Severity), Message: domain.Clip(domain.OneLine(f.Title), 400),
		}
		detail := f.Description
		for i, c := range f.Citations {
			if i == 0 && len(c.Lines) > 0 {
				d.File, d.Line = domain.Clip(domain.OneLine(c.File), 400), c.Lines[0]
			}
			detail += fmt.Sprintf("\n\n%s, lines %v:\n%s", c.File, c.Lines, c.Quote)
		}
		// Each has a fixer of its own, so that one proof cannot pass for several.
		items = append(items, Item{Defect: d, Group: d.Fingerprint, From: run, Detail: domain.Clip(detail, maxDetail)})
	}
	return items, nil
}

func misshapen(run string) error {
	return domain.Refuse(domain.Invalid, "The findings of the run %s are not a report of schema version 1.", run).Then("Name another audit.")
}
