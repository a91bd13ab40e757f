package runner

import (
	"cmp"
	"context"

	"chassis/domain"
	"chassis/domain/reducer"
	"chassis/domain/runlog"
	"chassis/runner/workspace"
)

// Rerun asks for a new run from a closed one's gate.
type Rerun struct {
	// Gate defaults to the last that a run can start from. An ID that exists attaches to that run.
	Run, Gate, ID, By string
}

// maxRerunLog bounds the closed run's log, which the new run keeps as one piece of evidence.
const maxRerunLog = 32 << 20

// trail reads a run's log, and returns it too, an entry a line.
func (r *Runner) trail(ctx context.Context, run Run) (*reducer.Trail, []byte, error) {
	var log []byte
	trail := reducer.NewTrail(run.Definition, nil)
	err := r.Log(ctx, run.State.Run, 0, func(e runlog.Sealed) error {
		if log = append(append(log, runlog.Line(e.Body, e.Hash)...), '\n'); len(log) > maxRerunLog {
			return domain.Refuse(domain.TooLarge, "The log of %s is larger than %d MiB, which is too much to inherit from.", run.State.Run, maxRerunLog>>20).
				Then("Start a run afresh, from its branch.")
		}
		return trail.Next(e)
	})
	return trail, log, err
}

// Openings says of each gate that a closed run came to whether a new run can start from it.
func (r *Runner) Openings(ctx context.Context, run Run) ([]reducer.Opening, error) {
	trail, _, err := r.trail(ctx, run)
	if err != nil {
		return nil, err
	}
	return trail.Openings()
}

// PrepareRerun plans a run that has a closed one's definition, baseline and provider, and begins at one of its gates.
func (r *Runner) PrepareRerun(ctx context.Context, req Rerun) (*Plan, error) {
	if err := checkID(req.ID); err != nil {
		return nil, err
	}
	run, err := r.Load(ctx, req.Run)
	if err != nil {
		return nil, err
	}
	trail, log, err := r.trail(ctx, run)
	if err != nil {
		return nil, err
	}
	gate, err := trail.Choose(req.Gate)
	if err != nil {
		return nil, err
	}
	s := run.State
	p := &Plan{
		Request: Request{ID: req.ID, By: req.By, Provider: s.Provider, Worker: s.Worker, Follows: s.Run},
		source:  workspace.Source{Root: s.Repository, Commit: cmp.Or(s.Parent, s.Baseline)}, def: run.Definition, log: domain.NewBlob(log),
	}
	p.rerun = new(reducer.RerunOf(s.Start, "", gate, p.log.Digest))
	for i, digest := range []domain.Digest{s.Source, s.Config, s.Inputs} {
		content, err := r.evidence.In(ctx).Content(digest)
		if err != nil {
			return nil, err
		}
		p.frozen[i] = domain.NewBlob(content)
	}
	return p, nil
}
