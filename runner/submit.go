package runner

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"chassis/domain"
	"chassis/domain/runlog"
	"chassis/domain/state"
)

// Submission returns a handoff's result.
type Submission struct {
	Run string
	// Folder holds result.json and the artifacts.
	Folder string
	// Work says which handoff. It may be zero when only one is open, or when Folder is a handoff's own.
	Work int
	By   string
}

// Refused is why a submission did not count.
type Refused struct {
	Reasons []runlog.Reason
	// Again says that the task is to be handed off again.
	Again bool
}

// Submit judges a handoff's result like any other worker's. When that refuses
// it, the refusal is on record and is returned.
func (r *Runner) Submit(ctx context.Context, s Submission) (Run, *Refused, error) {
	run, err := r.Load(ctx, s.Run)
	if err != nil {
		return run, nil, err
	}
	folder, err := filepath.Abs(s.Folder)
	if err != nil {
		return run, nil, err
	}
	v, err := handoffFor(run, s.Work, folder)
	if err != nil {
		return run, nil, err
	}
	report, err := r.performer.Collect(ctx, run.Definition, run.State, v, folder)
	if err != nil {
		return run, nil, err
	}
	run, log, err := r.amend(ctx, s.Run, runlog.Event{Kind: runlog.WorkFinished, By: s.By, Work: v.Work.ID, Report: &report})
	if err != nil {
		return run, nil, err
	}
	now := run.State.Visit(v.ID)
	for _, e := range log {
		if e.Kind == runlog.ResultRefused {
			return run, &Refused{Reasons: e.Reasons, Again: now != nil && now.Phase != state.Asking}, nil
		}
	}
	if now == nil || v.Work.Kind == runlog.Elevation {
		r.performer.Submitted(v.Work.Launch.Handoff)
	}
	return run, nil, nil
}

func handoffFor(run Run, work int, folder string) (*state.Visit, error) {
	open := run.Summary().Handoffs
	var names []string
	for _, h := range open {
		if h.Work == work || work == 0 && (len(open) == 1 || h.Out == folder) {
			return run.State.VisitOf(h.Work), nil
		}
		names = append(names, fmt.Sprintf("%d (%s)", h.Work, runlog.Place(h.Stage, h.Item)))
	}
	if len(open) == 0 {
		refusal := domain.Refuse(domain.Conflict, "The run %s is not waiting for a submission. %s", run.State.Run, run.Summary().Standing())
		if run.State.Closed() {
			return nil, refusal.Then("To go on, start a new run.")
		}
		return nil, refusal.Then("chassis resume %s carries it on.", run.State.Run)
	}
	return nil, domain.Refuse(domain.Invalid, "The run %s has these handoffs open: %s.", run.State.Run, strings.Join(names, ", ")).
		Then("Say which one this is, with --work.")
}
