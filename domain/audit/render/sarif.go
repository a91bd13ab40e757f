package render

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"chassis/domain/audit"
)

// The parts of SARIF 2.1.0 that a report uses.
type (
	sarifText struct {
		Text string `json:"text"`
	}
	sarifRule struct {
		ID         string         `json:"id"`
		Short      sarifText      `json:"shortDescription"`
		Properties map[string]any `json:"properties"`
	}
	sarifRegion struct {
		StartLine int `json:"startLine"`
		EndLine   int `json:"endLine"`
	}
	sarifLocation struct {
		ID       int `json:"id"`
		Physical struct {
			Artifact struct {
				URI string `json:"uri"`
			} `json:"artifactLocation"`
			Region sarifRegion `json:"region"`
		} `json:"physicalLocation"`
	}
	sarifResult struct {
		RuleID       string            `json:"ruleId"`
		Level        string            `json:"level"`
		Message      sarifText         `json:"message"`
		Locations    []sarifLocation   `json:"locations"`
		Related      []sarifLocation   `json:"relatedLocations,omitempty"`
		Fingerprints map[string]string `json:"partialFingerprints"`
		Properties   map[string]string `json:"properties"`
	}
)

// driftFile stands for the database, because scanning tools drop a result that has no file.
const driftFile = ".chassis/config.yaml"

// SARIF describes the baseline, where the citations resolve. A closed finding is
// therefore still a result: its repair is on a branch. Dismissed ones are left out.
func SARIF(r audit.Report) ([]byte, error) {
	rules, results := []sarifRule{}, []sarifResult{}
	for _, f := range slices.Concat(r.With(audit.Open), r.With(audit.Closed)) {
		result := resultOf(f, r.Branch)
		results = append(results, result)
		if !slices.ContainsFunc(rules, func(rule sarifRule) bool { return rule.ID == result.RuleID }) {
			rules = append(rules, sarifRule{
				ID: result.RuleID, Short: sarifText{fmt.Sprintf("A %s finding of the lens %s", f.Severity, f.Lens)},
				Properties: map[string]any{"tags": []string{f.Lens}},
			})
		}
	}
	return json.MarshalIndent(map[string]any{
		"version": "2.1.0", "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
		"runs": []map[string]any{{
			"tool":              map[string]any{"driver": map[string]any{"name": "Chassis", "rules": rules}},
			"automationDetails": map[string]string{"id": r.Profile + "/" + r.Run},
			// A tool takes the absence of a result for a fix, which holds only for a whole audit.
			"invocations": []map[string]bool{{"executionSuccessful": len(r.NotReturned)+len(r.Scorecard.NotReached) == 0}},
			"properties":  map[string]any{"baseline": r.Baseline, "clean_run": r.Scorecard.CleanRun, "scripted": r.Scripted},
			"results":     results,
		}},
	}, "", "  ")
}

// inMessage keeps a worker's words from being read as SARIF's links and placeholders.
var inMessage = strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`, "{", "{{", "}", "}}")

func resultOf(f audit.Finding, branch string) sarifResult {
	message := f.Title + "\n\n" + f.Description
	if f.Status == audit.Closed && branch != "" {
		message += "\n\nA proven repair is on the branch " + branch + "."
	}
	levels := map[audit.Severity]string{audit.Critical: "error", audit.High: "error", audit.Medium: "warning"}
	result := sarifResult{
		RuleID: f.Lens + "/" + string(f.Severity), Level: cmp.Or(levels[f.Severity], "note"), Message: sarifText{inMessage.Replace(message)},
		Fingerprints: map[string]string{"chassis/v1": f.Fingerprint},
		Properties:   map[string]string{"id": f.ID, "severity": string(f.Severity), "verdict": string(f.Verdict), "status": string(f.Status)},
	}
	citations := f.Citations
	if len(citations) == 0 {
		citations = []audit.Citation{{File: driftFile, Lines: []int{1}}}
	}
	for i, c := range citations {
		at := sarifLocation{ID: i + 1}
		at.Physical.Artifact.URI, at.Physical.Region = uri(c.File), sarifRegion{c.Lines[0], c.Lines[len(c.Lines)-1]}
		result.Related = append(result.Related, at)
	}
	result.Locations, result.Related = result.Related[:1], result.Related[1:]
	return result
}

func uri(file string) string {
	return (&url.URL{Path: file}).String()
}
