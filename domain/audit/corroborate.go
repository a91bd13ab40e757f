package audit

import (
	"encoding/json"
	"slices"

	"chassis/domain"
	"chassis/domain/runlog"
)

// Trace is what a replay of an archive gives.
type Trace struct {
	// Scoring is what the scorecard was computed from, and Recorded what the run made of it.
	Scoring  Scoring
	Recorded Scorecard
	Gates    map[string]runlog.GateStatus
	// Fixes holds the manifest and git's changed paths of each commit that a worker made.
	Fixes map[domain.Commit]Fix
	// Changed lists the paths that differ between the baseline and the branch that was handed over.
	Changed []string
}

// Corroborate holds the final diff against the manifests, and computes the
// scorecard again. It reruns nothing, so it shows that the record agrees with itself.
func (t Trace) Corroborate(problems *domain.Problems) {
	for id := range t.Scoring.Gates {
		t.Scoring.Gates[id] = t.Gates[id]
	}
	again, _ := json.Marshal(t.Scoring.Score()) // these hold only text and numbers
	recorded, _ := json.Marshal(t.Recorded)
	if string(again) != string(recorded) {
		problems.Add("The scorecard is not what the log gives.")
	}
	var ledger Ledger
	if json.Unmarshal(t.Scoring.Ledger, &ledger) != nil {
		problems.Add("The list of findings is misshapen.")
	}
	var listed []string
	for _, r := range ledger.Repairs {
		if r.Outcome != CompleteVerified {
			continue
		}
		fix, logged := t.Fixes[r.Commit]
		if !logged || len(without(fix.Changed, fix.Manifest.Files))+len(without(fix.Manifest.Files, fix.Changed)) > 0 {
			problems.Add("The log has no manifest that agrees with the commit of %s.", r.Cluster)
		}
		listed = append(listed, fix.Manifest.Files...)
	}
	for _, file := range without(t.Changed, listed) {
		problems.Add("The branch changes %s, which no verified manifest lists.", file)
	}
	for _, file := range without(listed, t.Changed) {
		problems.Add("A verified manifest lists %s, which the branch does not change.", file)
	}
	for _, f := range ledger.With(Closed) {
		r := ledger.repairOf(f)
		if r == nil || !slices.ContainsFunc(t.Fixes[r.Commit].Manifest.Findings, func(e Entry) bool { return e.ID == f.ID && e.Status == fixed }) {
			problems.Add("%s is closed, and no verified manifest fixes it.", f.ID)
		}
	}
}
