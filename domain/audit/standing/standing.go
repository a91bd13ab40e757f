// Package standing works out how an audit stands, at any moment, from a run's state and evidence.
package standing

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"chassis/domain"
	"chassis/domain/audit"
	"chassis/domain/profile"
	"chassis/domain/runlog"
	"chassis/domain/state"
)

// The actions whose results are read.
const (
	prefix         = "audit_"
	planAction     = "audit_plan"
	clustersAction = "audit_clusters"
	manifestAction = "audit_manifest"
	scoreAction    = "audit_score"
	reportAction   = "audit_report"
	archiveAction  = "audit_archive"
	// passAction ends a fix pass, which is no audit and has a report in Markdown only.
	passAction = "remember_defects"
)

// Audit is as much as is known so far. What the run has not come to is nil.
type Audit struct {
	// Collected is false until there is a list of findings, which may then be empty.
	Collected bool `json:"collected"`
	audit.Ledger
	Coverage    *audit.Coverage     `json:"coverage"`
	NotReturned domain.List[string] `json:"not_returned"`
	Scorecard   *audit.Scorecard    `json:"scorecard"`
	PostAudit   *PostAudit          `json:"post_execution_audit"`
	// Clusters are those of the newest round, until the ledger has its repairs.
	Clusters []audit.Cluster `json:"-"`
}

// PostAudit is the post-execution audit's result.
type PostAudit struct {
	Verdict  string              `json:"verdict"`
	Problems domain.List[string] `json:"problems"`
}

// Clean reports whether the archive agrees with itself.
func (p PostAudit) Clean() bool { return p.Verdict == "CLEAN" }

// Audits reports whether a profile uses the actions of an audit.
func Audits(p *profile.Profile) bool {
	return slices.ContainsFunc(p.Stages, func(s *profile.Stage) bool { return strings.HasPrefix(actionOf(s), prefix) })
}

// EndsAPass reports whether a profile writes the report of a fix pass.
func EndsAPass(p *profile.Profile) bool {
	return slices.ContainsFunc(p.Stages, func(s *profile.Stage) bool { return actionOf(s) == passAction })
}

func actionOf(s *profile.Stage) string {
	if s.Use == nil {
		return ""
	}
	return s.Use.Action
}

// step is a top-level action of the audit that has a result.
type step struct {
	action string
	*state.Record
}

// steps come newest first.
func steps(p *profile.Profile, s *state.State) []step {
	var all []step
	for _, stage := range p.Stages {
		record := s.Track(state.Root).Records[stage.ID]
		if record != nil && record.Result != "" && record.Status != runlog.NotApplicable && strings.HasPrefix(actionOf(stage), prefix) {
			all = append(all, step{actionOf(stage), record})
		}
	}
	slices.SortFunc(all, func(a, b step) int { return cmp.Compare(b.Seq, a.Seq) })
	return all
}

// Version changes whenever Read would give something else.
func Version(p *profile.Profile, s *state.State) int64 {
	if all := steps(p, s); len(all) > 0 {
		return all[0].Seq
	}
	return 0
}

// Artifact addresses one of the report's files, or is empty until they are written.
func Artifact(p *profile.Profile, s *state.State, name string) domain.Digest {
	for _, step := range steps(p, s) {
		if step.action == reportAction {
			return step.Artifacts[name]
		}
	}
	for _, stage := range p.Stages {
		if record := s.Track(state.Root).Records[stage.ID]; record != nil && actionOf(stage) == passAction {
			return record.Artifacts[name]
		}
	}
	return ""
}

// Read gathers the newest of each part. Decode reads the JSON of some evidence.
func Read(p *profile.Profile, s *state.State, decode func(digest domain.Digest, into any) error) (Audit, error) {
	var a Audit
	for _, step := range steps(p, s) {
		if !a.lacks(step) {
			continue
		}
		var result struct {
			Ledger    *audit.Ledger
			Coverage  *audit.Coverage
			Scorecard *audit.Scorecard
			Clusters  []audit.Cluster
			PostAudit
		}
		if step.action == reportAction {
			var report audit.Report
			if err := decode(step.Artifacts[audit.FindingsArtifact], &report); err != nil {
				return Audit{}, err
			}
			a.NotReturned = report.NotReturned
			continue
		}
		if err := decode(step.Result, &result); err != nil {
			return Audit{}, err
		}
		switch step.action {
		case planAction:
			a.Coverage = result.Coverage
		case scoreAction:
			a.Scorecard = result.Scorecard
		case archiveAction:
			a.PostAudit = &result.PostAudit
		case clustersAction:
			a.Clusters = result.Clusters
		default:
			if result.Ledger != nil {
				a.Ledger, a.Collected = *result.Ledger, true
			}
		}
	}
	return a, nil
}

// lacks reports whether a step may add to what the newer ones gave.
func (a Audit) lacks(s step) bool {
	switch s.action {
	case scoreAction, archiveAction, reportAction:
		return true
	case planAction:
		return a.Coverage == nil
	}
	// The ledger of a result that was refused counts for nothing.
	return !a.Collected && s.Outcome != domain.Failed
}

func (a Audit) count(status audit.Status) (n int) {
	for _, f := range a.Findings {
		if f.Status == status {
			n++
		}
	}
	return n
}

// Ordered lists the open findings, then the closed, then the dismissed, each the gravest first.
func (a Audit) Ordered() []audit.Finding {
	return slices.Concat(a.With(audit.Open), a.With(audit.Closed), a.With(audit.Dismissed))
}

// Track returns the item that repairs one of Clusters, or nil until there is one.
func Track(p *profile.Profile, s *state.State, cluster string) *state.Track {
	clustered := Version(p, s)
	for _, list := range p.Stages {
		if !slices.ContainsFunc(list.Body, func(stage *profile.Stage) bool { return actionOf(stage) == manifestAction }) {
			continue
		}
		// A cluster of an earlier round may have had the same id.
		if track := s.Track(state.ItemTrack(state.Root, list.ID, cluster)); track != nil && (track.Item.Settled == 0 || track.Item.Settled > clustered) {
			return track
		}
	}
	return nil
}

// Tally counts the findings in a sentence.
func (a Audit) Tally() string {
	return fmt.Sprintf("%s: %d open, %d closed, %d dismissed.",
		domain.Plural(len(a.Findings), "finding"), a.count(audit.Open), a.count(audit.Closed), a.count(audit.Dismissed))
}
