package delivery

import (
	"cmp"
	"maps"
	"slices"

	"chassis/domain"
	"chassis/domain/profile"
	"chassis/domain/runlog"
	"chassis/domain/state"
)

// capabilityAuditor is the role whose dispatches are capability audits. It passes with the outcome pass.
const capabilityAuditor = "capability_auditor"

// Kind says what a verdict is on.
type Kind string

// The kinds of verdict.
const (
	// Audit is of a commit, by a stage that has agent.certifies.
	Audit Kind = "audit"
	// CapabilityAudit is of the tools and access that the work needs.
	CapabilityAudit Kind = "capability_audit"
)

// Verdict is an auditor's accepted result.
type Verdict struct {
	Kind Kind
	// Contract and Version are those of the run's Terms.
	Contract string
	Version  domain.Digest
	Stage    string
	// Item is the list item that was audited, or "" for the whole.
	Item    string
	Outcome string
	Passed  bool
	Commit  domain.Commit
	// Seq is its place in the run's log.
	Seq  int64
	Work int
	// Result addresses JSON that decodes as a Report.
	Result domain.Digest
}

// Report is what the built-in profiles have their auditors return. All of it is the auditor's own words.
type Report struct {
	Summary  string `json:"summary"`
	Criteria []struct {
		Met      bool   `json:"met"`
		Evidence string `json:"evidence"`
	} `json:"criteria"`
	// Changes is what an audit requests, and Missing what a capability audit did not find.
	Changes []string `json:"changes"`
	Missing []string `json:"missing"`
}

// Verdicts returns each auditing stage's latest verdict, oldest first. Those
// given under an earlier version of the contract are void, and left out.
func Verdicts(p *profile.Profile, s *state.State) []Verdict {
	terms, _ := TermsOf(p, s)
	var verdicts []Verdict
	for id, track := range s.Tracks.All() {
		for _, name := range slices.Sorted(maps.Keys(track.Records)) {
			record, agent := track.Records[name], s.StageIn(p, id, name).Agent
			if agent == nil || agent.Certifies == "" && agent.Role != capabilityAuditor || record.Status != runlog.Verified || record.Seq < terms.seq {
				continue
			}
			v := Verdict{
				Kind: Audit, Contract: terms.Ref, Version: terms.Version, Stage: name, Item: track.Item.Label, Outcome: record.Outcome,
				Passed: record.Outcome == cmp.Or(agent.Certifies, "pass"), Commit: record.Commit, Seq: record.Seq, Work: record.Work, Result: record.Result,
			}
			if agent.Certifies == "" {
				v.Kind = CapabilityAudit
			}
			verdicts = append(verdicts, v)
		}
	}
	slices.SortFunc(verdicts, func(a, b Verdict) int { return cmp.Compare(a.Seq, b.Seq) })
	return verdicts
}
