package runner

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"chassis/domain"
	"chassis/domain/runlog"
	"chassis/domain/state"
	"chassis/runner/perform"
)

// Submission returns a handoff's result.
type Submission struct {
	Run string
	// Folder holds result.json and the artifacts.
	Folder string
	// Work says which handoff. It may be zero when only one is open, or when Folder is a handoff's own.
	Work int
	By   string
	// Conversation is empty when a person submits. Escalates sends its question to a person.
	Conversation string
	Escalates    bool
	// Contents is written into the handoff's own folder first. With no Folder, its output folder is read.
	Contents perform.Contents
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
	v, report, err := r.collect(ctx, run, s)
	if err != nil {
		return run, nil, err
	}
	run, log, err := r.amend(ctx, s.Run, runlog.Event{
		Kind: runlog.WorkFinished, By: s.By, Work: v.Work.ID, Report: &report,
		Conversation: runlog.Conversation{ID: s.Conversation, Escalates: s.Escalates},
	})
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

// collect reads a submission. Nothing is written or read for someone who may not submit.
func (r *Runner) collect(ctx context.Context, run Run, s Submission) (v *state.Visit, report runlog.Report, err error) {
	if s.Folder != "" {
		s.Folder, err = filepath.Abs(s.Folder)
	}
	if err == nil {
		v, err = handoffFor(run, s.Work, s.Folder)
	}
	if err == nil {
		// The folder may be in use by the installation that a backup came from.
		err = r.checkReleased(ctx)
	}
	if err == nil {
		err = run.State.CheckSubmitter(s.Conversation, v)
	}
	if err == nil {
		err = r.performer.Fill(ctx, run.Definition, run.State, v, s.Contents)
	}
	if err != nil {
		return nil, report, err
	}
	out := state.HandoffIn(v.Work.Launch.Handoff).Out
	if s.Contents.Result != nil {
		defer perform.DropResult(out)
	}
	report, err = r.performer.Collect(ctx, run.Definition, run.State, v, cmp.Or(s.Folder, out))
	return v, report, err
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
	if work != 0 && !run.State.Closed() {
		return nil, domain.Refuse(domain.Stale, "Work %d of the run %s is no open handoff: it was submitted already, or the run has moved on.", work, run.State.Run).
			Then("Open now: %s.", cmp.Or(strings.Join(names, ", "), "none"))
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
