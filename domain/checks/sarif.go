package checks

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// The severities.
const (
	critical = "critical"
	high     = "high"
	medium   = "medium"
	low      = "low"
)

var severities = map[string]string{"error": high, "warning": medium, "note": low, "none": low}

type sarifProperties struct {
	// Tools write the score as text or as a number.
	Score json.RawMessage `json:"security-severity"`
}

type sarifRule struct {
	ID                   string
	DefaultConfiguration struct{ Level string }
	Properties           sarifProperties
}

type sarifArtifact struct {
	URI   string
	Index *int
}

type sarifResult struct {
	RuleID, Level, Kind, BaselineState string
	RuleIndex                          *int
	Rule                               struct{ ID string }
	Message                            struct{ Text, Markdown, ID string }
	Properties                         sarifProperties
	Suppressions                       []struct{ Status string }
	Locations                          []struct {
		PhysicalLocation struct {
			ArtifactLocation sarifArtifact
			Region           struct{ StartLine int }
		}
	}
}

type sarifRun struct {
	Tool        struct{ Driver struct{ Rules []sarifRule } }
	Invocations []struct{ ExecutionSuccessful *bool }
	Artifacts   []struct{ Location sarifArtifact }
	Results     []sarifResult
}

func (d *Detection) addSARIF(raw []byte) error {
	var log struct {
		Version string
		Runs    []sarifRun
	}
	if err := json.Unmarshal(raw, &log); err != nil {
		return fmt.Errorf("its SARIF is malformed (%w)", err)
	}
	if !strings.HasPrefix(log.Version, "2.") || len(log.Runs) == 0 {
		return errors.New("its output is not SARIF 2 with at least one run")
	}
	for _, run := range log.Runs {
		for _, invocation := range run.Invocations {
			if invocation.ExecutionSuccessful != nil && !*invocation.ExecutionSuccessful {
				return errors.New("its SARIF says that the tool did not finish")
			}
		}
		// In SARIF only an empty list says that nothing was found.
		if run.Results == nil {
			return errors.New("a run in its SARIF has no list of results")
		}
		for _, result := range run.Results {
			if result.stands() {
				d.add(run.defect(result))
			}
		}
	}
	return nil
}

func (r sarifResult) stands() bool {
	suppressed := slices.ContainsFunc(r.Suppressions, func(s struct{ Status string }) bool { return s.Status == "" || s.Status == "accepted" })
	return !suppressed && r.BaselineState != "absent" && !slices.Contains([]string{"pass", "notApplicable", "informational"}, r.Kind)
}

func at[T any](list []T, index *int) (item T) {
	if index != nil && *index >= 0 && *index < len(list) {
		return list[*index]
	}
	return item
}

func (run sarifRun) defect(r sarifResult) Defect {
	rules := run.Tool.Driver.Rules
	id := cmp.Or(r.RuleID, r.Rule.ID, at(rules, r.RuleIndex).ID)
	rule := at(rules, new(slices.IndexFunc(rules, func(rule sarifRule) bool { return rule.ID == id })))
	found := Defect{
		Rule: id, Message: cmp.Or(r.Message.Text, r.Message.Markdown, r.Message.ID, id),
		Severity: cmp.Or(r.Properties.severity(), rule.Properties.severity(), severities[cmp.Or(r.Level, rule.DefaultConfiguration.Level)], medium),
	}
	if len(r.Locations) > 0 {
		place := r.Locations[0].PhysicalLocation
		found.File = strings.TrimPrefix(cmp.Or(place.ArtifactLocation.URI, at(run.Artifacts, place.ArtifactLocation.Index).Location.URI), "file://")
		if file, err := url.PathUnescape(found.File); err == nil {
			found.File = file
		}
		found.Line = max(place.Region.StartLine, 0)
	}
	return found
}

// severity reads a score on the scale of CVSS.
func (p sarifProperties) severity() string {
	score, err := strconv.ParseFloat(strings.Trim(string(p.Score), `"`), 64)
	switch {
	case err != nil:
		return ""
	case score >= 9:
		return critical
	case score >= 7:
		return high
	case score >= 4:
		return medium
	}
	return low
}
