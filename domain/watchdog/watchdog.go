// Package watchdog finds what runs have left unfinished. It reads their
// structured verdicts and delivery states, and never an auditor's prose.
package watchdog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"chassis/domain"
	"chassis/domain/delivery"
	"chassis/domain/profile"
	"chassis/domain/runlog"
	"chassis/domain/state"
)

// patience is how long an open run may hold a verified candidate before that is a finding.
const patience = 24 * time.Hour

// Run is what the rules read of one run.
type Run struct {
	state.Summary
	Verdicts []delivery.Verdict
	// SawChange says that its contract changed while it ran.
	SawChange bool
}

// since orders runs by when they last took up their contract.
func (r Run) since() time.Time {
	if r.SawChange {
		return r.UpdatedAt
	}
	return r.StartedAt
}

// moving reports whether the run goes on without anybody's help.
func (r Run) moving() bool {
	return r.Status == state.StatusRunning || r.WaitingOn != nil && (*r.WaitingOn == state.OnProvider || *r.WaitingOn == state.OnRemote)
}

// Subject is the same for all runs that work to one contract, and empty for a run that delivers nothing.
func Subject(sum state.Summary) string {
	switch d := sum.Delivery; {
	case d == nil:
		return ""
	case d.Contract == "":
		return fmt.Sprintf("run %q", sum.ID)
	case d.Contract == "plan":
		// A plan has no name, so only its text says which it is.
		return fmt.Sprintf("%q plan %s", sum.Repository, d.Version)
	default:
		return fmt.Sprintf("%q %q", sum.Repository, d.Contract)
	}
}

// Finished reports, from their summaries alone, that a subject's runs have nothing to find.
func Finished(runs []state.Summary) bool {
	return slices.ContainsFunc(runs, func(last state.Summary) bool {
		return last.Delivery.Reached(state.Integrated) && !slices.ContainsFunc(runs, func(other state.Summary) bool {
			return other.ID != last.ID && !other.UpdatedAt.Before(last.StartedAt)
		})
	})
}

// Scan returns what the runs of one subject leave unresolved.
func Scan(runs []Run, now time.Time) []Finding {
	runs = slices.SortedFunc(slices.Values(runs), func(a, b Run) int { return cmp.Or(a.since().Compare(b.since()), cmp.Compare(a.ID, b.ID)) })
	moving := slices.ContainsFunc(runs, Run.moving)
	runs = current(runs)
	if slices.ContainsFunc(runs, func(r Run) bool { return r.Delivery.Reached(state.Integrated) }) {
		return nil
	}
	var found []Finding
	for _, run := range runs {
		for _, v := range run.Verdicts {
			found = slices.DeleteFunc(found, func(f Finding) bool { return supersedes(v, f) })
			if !v.Passed {
				found = append(found, objection(run, v, moving))
			}
		}
		switch {
		case run.Terminal != nil && *run.Terminal == profile.Invalidated:
			// A false premise is not repaired.
			found = nil
		case run.Delivery.Reached(state.CandidateVerified):
			found = unintegrated(run, now)
		}
	}
	return found
}

// current keeps the runs that worked to the contract as it was last read. One that could not read it says nothing of that.
func current(runs []Run) []Run {
	var version domain.Digest
	for _, run := range runs {
		version = cmp.Or(run.Delivery.Version, version)
	}
	return slices.DeleteFunc(runs, func(r Run) bool { return r.Delivery.Version != version })
}

// supersedes reports whether a later verdict is on the same thing as a finding. An audit of the whole covers each item.
func supersedes(v delivery.Verdict, f Finding) bool {
	if f.Kind == CapabilityMissing {
		// Where work could be audited, the tools for it were there.
		return v.Kind == delivery.Audit || v.Item == f.Item
	}
	return f.Kind == ChangesRequested && v.Kind == delivery.Audit && (v.Item == "" || v.Item == f.Item)
}

func objection(run Run, v delivery.Verdict, moving bool) Finding {
	f := Finding{
		Kind: ChangesRequested, Class: Correction, Commit: v.Commit, Stage: v.Stage, Item: v.Item, Work: v.Work, Evidence: v.Result, Underway: moving,
		Says:   fmt.Sprintf("The audit of commit %s ended in %s, and no later audit has passed.", v.Commit.Short(), runlog.Words(v.Outcome)),
		Remedy: "Read what the auditor asks for. Then start a new run, or change the contract.",
	}
	if v.Kind == delivery.CapabilityAudit {
		f.Kind, f.Class = CapabilityMissing, Upkeep
		f.Says, f.Remedy = "The capability audit failed, so the work lacks a tool or some access.", "Provide what the auditor lists, and start a new run."
	}
	return f.of(run)
}

// unintegrated is the finding for a verified candidate, unless no delivery was asked for.
func unintegrated(run Run, now time.Time) []Finding {
	d := run.Delivery
	rung := func(of state.DeliveryState) state.Rung {
		return d.Rungs[slices.IndexFunc(d.Rungs, func(r state.Rung) bool { return r.State == of })]
	}
	audit, why := rung(state.CandidateVerified), rung(state.IntegrationPending)
	if why.Status == state.NotAsked {
		return nil
	}
	if integration := rung(state.Integrated); integration.Stage != "" {
		why = integration
	}
	return []Finding{Finding{
		Kind: NotIntegrated, Class: Upkeep, Commit: audit.Commit, Stage: audit.Stage, Work: audit.Work, Evidence: audit.Evidence,
		Says:     fmt.Sprintf("Commit %s is verified, not integrated (%s).", audit.Commit.Short(), strings.TrimSuffix(why.Says, ".")),
		Remedy:   "Remove what holds it up, and start a new run if this one has closed. If you merged it by hand, dismiss this.",
		Underway: run.Status != state.StatusClosed && now.Sub(run.StartedAt) < patience,
	}.of(run)}
}
