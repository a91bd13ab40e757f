package audit

import "chassis/domain"

// The artifacts of the report.
const (
	FindingsArtifact = "findings"
	MarkdownArtifact = "report"
	SARIFArtifact    = "sarif"
)

// Report is the result of a run, as of the moment when its branch was handed over. Its JSON is a promise.
type Report struct {
	SchemaVersion int           `json:"schema_version"`
	Run           string        `json:"run"`
	Profile       string        `json:"profile"`
	Baseline      domain.Commit `json:"baseline"`
	Commit        domain.Commit `json:"commit"`
	// Branch is empty when nothing was changed, or the branch could not be handed over.
	Branch     string `json:"branch"`
	Scripted   bool   `json:"scripted"`
	Unconfined bool   `json:"unconfined"`
	Dispatches int    `json:"dispatches"`
	Cost       string `json:"cost"`
	// Entries and Head name the log as it stood.
	Entries int64         `json:"entries"`
	Head    domain.Digest `json:"head"`

	Paths         domain.List[string] `json:"paths"`
	Lenses        domain.List[string] `json:"lenses"`
	Scorecard     Scorecard           `json:"scorecard"`
	Coverage      Coverage            `json:"coverage"`
	NotReturned   domain.List[string] `json:"not_returned"`
	BaselineTests Suite               `json:"baseline_tests"`
	// Gates holds those that were not passed: unverified, failed or not applicable.
	Gates domain.List[GateNote] `json:"gates"`
	Ledger
}

// Suite is how the tests stood. It has no outcome when none is configured.
type Suite struct {
	Outcome string   `json:"outcome"`
	Failing []string `json:"failing,omitempty"`
}

// GateNote says why a gate was not passed.
type GateNote struct {
	ID      string   `json:"id"`
	Title   string   `json:"title"`
	Status  string   `json:"status"`
	Reasons []string `json:"reasons"`
}
