package config

import (
	"encoding/json"
	"slices"

	"chassis/domain/document"
)

// Detector is a command that finds defects.
type Detector struct {
	// Name is part of its defects' fingerprints. It defaults to the command.
	Name, Run string
	// Format is empty when it is to be recognised. Report is a pattern of the files that hold the results.
	Format, Report string
}

const maxDetectors = 50

var (
	detectorKeys    = []string{"name", "run", "format", "report"}
	detectorFormats = []string{"sarif", "junit", "go-test", "go-vet", "lines"}
)

// ParseDetectors reads a value with the shape of the key detectors. The error is Problems.
func ParseDetectors(what string, value any) ([]Detector, error) {
	text, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	r := &reader{}
	detectors := r.detectors(r.YAML(what, text))
	return detectors, r.Err()
}

func (r *reader) detectors(n *document.Node) []Detector {
	var detectors []Detector
	for i, item := range r.Items(n) {
		var d Detector
		if item.Is(document.Map) {
			fields := r.Fields(item, "A detector", detectorKeys)
			d = Detector{
				Name: r.String(fields.Get("name"), "name"), Run: r.Filled(r.Need(fields, "This detector", "run", "go vet ./..."), "run"),
				Format: r.Choice(fields.Get("format"), "format", detectorFormats), Report: r.reportPattern(fields.Get("report")),
			}
		} else {
			d.Run = r.Filled(item, "A detector")
		}
		if d.Name == "" {
			d.Name = d.Run
		}
		if d.Name != "" && slices.ContainsFunc(detectors, func(other Detector) bool { return other.Name == d.Name }) {
			r.Problem(item, "Two detectors are named %s.", document.Quote(d.Name)).Then("Give each a name of its own.")
		}
		if i == maxDetectors {
			r.Problem(item, "There are more than %d detectors.", maxDetectors).Then("Join some in one command.")
			break
		}
		detectors = append(detectors, d)
	}
	return detectors
}

func (r *reader) reportPattern(n *document.Node) string {
	patterns := r.patterns(n, "A report's path")
	if len(patterns) > 1 {
		r.Problem(n, "A report's path is one pattern, not a list.").Then(`Write it as in "reports/*.xml".`)
	}
	if len(patterns) == 0 {
		return ""
	}
	return patterns[0]
}

// detectorsValue returns what expressions see as config.detectors.
func detectorsValue(detectors []Detector) []any {
	items := make([]any, len(detectors))
	for i, d := range detectors {
		item := map[string]any{"name": d.Name, "run": d.Run}
		if d.Format != "" {
			item["format"] = d.Format
		}
		if d.Report != "" {
			item["report"] = d.Report
		}
		items[i] = item
	}
	return items
}
