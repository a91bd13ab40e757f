package finding

import (
	"encoding/json"
	"fmt"
	"slices"

	"chassis/domain"
	"chassis/domain/surface"
	"chassis/domain/surface/access"
	"chassis/domain/surface/drift"
)

// A result lists at most this much, and its report has the rest.
const (
	maxListed   = 200
	maxSentence = 1000
)

// Report is the evidence behind a result. It has the one part that its action fills.
type Report struct {
	Drift     *drift.Report      `json:"drift,omitempty"`
	Lints     []Lint             `json:"lints,omitempty"`
	Claims    []access.Judgement `json:"claims,omitempty"`
	Rehearsal *Rehearsal         `json:"rehearsal,omitempty"`
}

// ParseReport reads evidence of the kind ReportEvidence.
func ParseReport(content []byte) (Report, error) {
	var report Report
	if err := json.Unmarshal(content, &report); err != nil {
		return report, fmt.Errorf("read a report on the surfaces: %w", err)
	}
	return report, nil
}

func first[T any](all []T) []T { return all[:min(len(all), maxListed)] }

// Gaps says what a snapshot should have and does not. A nil one has none.
func Gaps(s *surface.Snapshot) []string {
	var reasons []string
	if s != nil {
		for _, gap := range s.NotCompared {
			if gap.Unreadable {
				reasons = append(reasons, gap.Reason)
			}
		}
	}
	return reasons
}

// Comparison is the result of surface_compare.
type Comparison struct {
	Head
	// Total counts the differences, and Widening those that widen access.
	Total       int                     `json:"total"`
	Widening    int                     `json:"widening"`
	Differences domain.List[Difference] `json:"differences"`
	Ignored     int                     `json:"ignored"`
	Accepted    int                     `json:"accepted"`
	// Incomplete says why there may be more differences, or some of these may be none.
	Incomplete domain.List[string] `json:"incomplete"`
}

// Difference is a drift.Difference without its definitions.
type Difference struct {
	ID        string              `json:"id"`
	Kind      surface.Kind        `json:"kind"`
	Object    string              `json:"object"`
	Effect    drift.Effect        `json:"effect"`
	Roles     domain.List[string] `json:"roles"`
	Authority bool                `json:"authority"`
	CloneOnly bool                `json:"clone_only"`
	Sentence  string              `json:"sentence"`
}

// Compare compares the surfaces. With no difference and a gap in either, the outcome is Incomplete and not Same.
func Compare(clone, production *surface.Snapshot, options drift.Options) (Comparison, Report) {
	report := drift.Compare(clone, production, options)
	result := Comparison{Total: len(report.Differences), Incomplete: slices.Concat(Gaps(clone), Gaps(production))}
	for _, d := range report.Differences {
		if d.Effect == drift.Widens {
			result.Widening++
		}
	}
	for _, d := range first(report.Differences) {
		result.Differences = append(result.Differences, Difference{
			ID: d.ID, Kind: d.Kind, Object: d.Object, Effect: d.Effect, Roles: d.Roles[:min(len(d.Roles), 20)],
			Authority: d.Authority, CloneOnly: d.CloneOnly, Sentence: domain.Clip(d.Sentence, maxSentence),
		})
	}
	for _, rule := range report.Ignored {
		result.Ignored += len(rule.Differences)
	}
	for _, acceptance := range report.Accepted {
		result.Accepted += len(acceptance.Differences)
	}
	switch {
	case result.Total > 0:
		result.Outcome = Drift
	case report.Incomplete():
		result.Outcome = Incomplete
	default:
		result.Outcome = Same
	}
	return result, Report{Drift: &report}
}

// Lints is the result of surface_lint.
type Lints struct {
	Head
	Total int               `json:"total"`
	Lints domain.List[Lint] `json:"lints"`
	// Incomplete says why there may be more.
	Incomplete domain.List[string] `json:"incomplete"`
}

// Lint is a likely mistake, with the surfaces that have it.
type Lint struct {
	access.Lint
	// On holds "production", "clone" or both.
	On []string `json:"on"`
}

// CheckLints lints both surfaces, of which one may be nil. With no lint and a gap in either, the outcome is Incomplete.
func CheckLints(clone, production *surface.Snapshot, exposedRoles []string) (Lints, Report) {
	var all []Lint
	seen := map[string]int{}
	for i, s := range []*surface.Snapshot{production, clone} {
		if s == nil {
			continue
		}
		for _, lint := range access.Lints(s, access.Options{ExposedRoles: exposedRoles}) {
			key := fmt.Sprintf("%q", []string{string(lint.Rule), lint.Object, lint.Policy, fmt.Sprint(lint.Roles)})
			if _, known := seen[key]; !known {
				seen[key], all = len(all), append(all, Lint{Lint: lint})
			}
			all[seen[key]].On = append(all[seen[key]].On, []string{"production", "clone"}[i])
		}
	}
	rank := func(l Lint) int {
		return slices.Index([]access.Severity{access.High, access.Medium, access.Low}, l.Severity)
	}
	slices.SortStableFunc(all, func(a, b Lint) int { return rank(a) - rank(b) })
	result := Lints{Total: len(all), Lints: first(all), Incomplete: slices.Concat(Gaps(clone), Gaps(production))}
	switch {
	case len(all) > 0:
		result.Outcome = Failed
	case len(result.Incomplete) > 0:
		result.Outcome = Incomplete
	default:
		result.Outcome = Passed
	}
	return result, Report{Lints: all}
}
