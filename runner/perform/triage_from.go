package perform

import (
	"cmp"
	"context"
	"encoding/json"

	"chassis/domain"
	"chassis/domain/audit"
	"chassis/domain/reducer"
	"chassis/domain/state"
	"chassis/domain/triage"
)

// openFindings reads what a closed audit of this repository left open, and the commit that it audited.
func (j *job) openFindings(ctx context.Context, run string) ([]triage.Item, domain.Commit, error) {
	_, stored, err := j.db.Checkpoint(ctx, run)
	if err != nil {
		return nil, "", err
	}
	var audited state.State
	if err := json.Unmarshal(stored, &audited); err != nil {
		return nil, "", err
	}
	if audited.Repository != j.State.Repository {
		return nil, "", domain.Refuse(domain.Invalid, "The run %s is of another repository.", run).Then("Name an audit of this one.")
	}
	if !audited.Closed() {
		return nil, "", domain.Refuse(domain.Conflict, "The run %s has not closed.", run).Then("Wait for it, or name another.")
	}
	def, err := reducer.Thaw(audited.Start, j.evidence.In(ctx).Content)
	if err != nil {
		return nil, "", err
	}
	// A worker's artifact of that name is only its word.
	var latest *state.Record
	for id, record := range audited.Track(state.Root).Records {
		if def.Profile.Stage(id).Use != nil && record.Artifacts[audit.FindingsArtifact] != "" && (latest == nil || record.Seq > latest.Seq) {
			latest = record
		}
	}
	if latest == nil {
		return nil, "", domain.Refuse(domain.Invalid, "The run %s left no report of findings.", run).Then("Name an audit that reached its report.")
	}
	content, err := j.db.Evidence(ctx, latest.Artifacts[audit.FindingsArtifact])
	if err != nil {
		return nil, "", err
	}
	items, err := triage.OpenFindings(run, content)
	return items, cmp.Or(audited.Parent, audited.Baseline), err
}
