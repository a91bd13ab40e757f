package watchdog

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"chassis/domain"
	"chassis/domain/delivery"
	"chassis/domain/state"
)

var (
	noon   = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	ladder = []state.DeliveryState{state.CandidateProduced, state.CandidateVerified, state.IntegrationPending, state.Integrated, state.DeliveryClosed}
)

// story makes one run of each line, an hour apart. A line has the version, and words for what happened.
func story(lines ...string) (runs []Run) {
	for i, line := range lines {
		words := strings.Fields(line)
		started := noon.Add(time.Duration(i) * time.Hour)
		run := Run{Summary: state.Summary{
			ID: fmt.Sprint("r", i+1), Status: state.StatusClosed, StartedAt: started, UpdatedAt: started.Add(time.Minute),
			Delivery: &state.Delivery{Contract: "c.md", Version: domain.Digest(strings.Trim(words[0], "-"))},
		}}
		height, above := 1, state.NotReached
		for work, word := range words[1:] {
			outcome, item, _ := strings.Cut(word, ":")
			switch outcome {
			case "verified":
				height = 3
			case "kept":
				height, above = 2, state.NotAsked
			case "integrated":
				height = 4
			case "running":
				run.Status = state.StatusRunning
			case "asking":
				run.Status, run.WaitingOn = state.StatusWaiting, new(state.OnHuman)
			case "invalidated":
				run.Terminal = new(outcome)
			case "late":
				run.SawChange, run.UpdatedAt = true, noon.Add(9*time.Hour)
			case "able", "unable":
				run.Verdicts = append(run.Verdicts, delivery.Verdict{Kind: delivery.CapabilityAudit, Passed: outcome == "able", Work: work})
			default:
				run.Verdicts = append(run.Verdicts, delivery.Verdict{Kind: delivery.Audit, Outcome: outcome, Passed: outcome == "pass", Item: item, Work: work})
			}
		}
		for step, of := range ladder {
			rung := state.Rung{State: of, Status: above}
			if step < height {
				rung.Status = state.Reached
			}
			run.Delivery.Rungs = append(run.Delivery.Rungs, rung)
		}
		runs = append(runs, run)
	}
	return runs
}

func TestScan(t *testing.T) {
	for name, tc := range map[string]struct{ runs, want string }{
		"changes requested":           {"v1 request_changes", "r1 correction changes_requested"},
		"only the latest":             {"v1 request_changes; v1 request_changes", "r2 correction changes_requested"},
		"a run that got nowhere":      {"v1 request_changes; v1; -  invalidated", "r1 correction changes_requested"},
		"repaired by a later run":     {"v1 request_changes; v1 pass kept", ""},
		"delivered, then tried again": {"v1 pass integrated; v1 request_changes", ""},
		"another version":             {"v1 request_changes; v2", ""},
		"delivered, then edited":      {"v1 pass integrated; v2 request_changes", "r2 correction changes_requested"},
		"an older run saw the edit":   {"v2 request_changes late; v1 pass kept", "r1 correction changes_requested"},
		"a false premise":             {"v1 request_changes; v1 invalidate invalidated", ""},
		"another step's pass":         {"v1 request_changes:a pass:b", "r1 correction changes_requested"},
		"a pass of the whole":         {"v1 request_changes:a; v1 pass", ""},
		"capability":                  {"v1 unable", "r1 upkeep capability_missing"},
		"capability provided":         {"v1 unable; v1 able", ""},
		"capability shown by work":    {"v1 unable; v1 request_changes", "r2 correction changes_requested"},
		"capability repairs nothing":  {"v1 request_changes; v1 able", "r1 correction changes_requested"},
		"never integrated":            {"v1 request_changes; v1 pass verified", "r2 upkeep not_integrated"},
		"integrated later":            {"v1 pass verified; v1 pass integrated", ""},
		"being repaired":              {"v1 request_changes; v1 running", "r1 correction changes_requested, under way"},
		"stuck on a person":           {"v1 request_changes asking", "r1 correction changes_requested"},
		"awaiting approval for a day": {"v1 pass verified asking", "r1 upkeep not_integrated"},
		"awaiting approval for less":  {"v1; v1 pass verified asking", "r2 upkeep not_integrated, under way"},
	} {
		runs := story(strings.Split(tc.runs, ";")...)
		var summaries []state.Summary
		for _, run := range runs {
			summaries = append(summaries, run.Summary)
		}
		slices.Reverse(runs)
		var got []string
		for _, f := range Scan(runs, noon.Add(patience)) {
			if got = append(got, fmt.Sprint(f.Run, " ", f.Class, " ", f.Kind)); f.Underway {
				got = append(got, "under way")
			}
		}
		if strings.Join(got, ", ") != tc.want || Finished(summaries) && got != nil {
			t.Errorf("%s: got %q, finished %v", name, got, Finished(summaries))
		}
	}
}

func TestReconcile(t *testing.T) {
	named := func(ids string) (all []Finding) {
		for id := range strings.FieldsSeq(ids) {
			all = append(all, Finding{ID: id, Underway: strings.HasPrefix(id, "busy"), FoundAt: noon})
		}
		return all
	}
	found, open := named("new old dismissed busy busy-old"), named("old gone busy-old")
	report := Reconcile(found, open, []string{"dismissed"}, nil, noon.Add(time.Hour))
	if got := fmt.Sprint(report.Added, report.Resolved, len(report.Findings), report.Findings[2].ID); got != "[new] [gone] 3new" {
		t.Errorf("got %s", got)
	}
	if report := Reconcile(nil, open, nil, []string{"r1"}, noon); len(report.Resolved) != 0 || len(report.Findings) != 3 {
		t.Errorf("with a run that cannot be read: %+v", report)
	}
}
