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

// Submit judges a handoff's result like any other worker's. When that refuses
// it, the refusal is on record and its reasons are returned.
func (r *Runner) Submit(ctx context.Context, s Submission) (Run, []runlog.Reason, error) {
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
	for _, e := range log {
		if e.Kind == runlog.ResultRefused {
			return run, e.Reasons, nil
		}
	}
	if now := run.State.Visit(v.ID); now == nil || v.Work.Kind == runlog.Elevation {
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
		return nil, domain.Refuse(domain.Conflict, "The run %s is not waiting for a submission. %s", run.State.Run, run.Summary().Standing()).
			Then("chassis resume %s carries it on.", run.State.Run)
	}
	return nil, domain.Refuse(domain.Invalid, "The run %s has these handoffs open: %s.", run.State.Run, strings.Join(names, ", ")).
		Then("Say which one this is, with --work.")
}
