package perform

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"chassis/domain"
	"chassis/domain/reducer"
	"chassis/domain/runlog"
	"chassis/domain/state"
	"chassis/domain/task"
	"chassis/runner/workspace"
)

func (p *Performer) handoffs(run string) string { return filepath.Join(p.Home, "handoffs", run) }

// handOff lays out a task and a checkout for someone else. The folder belongs
// to the visit, so after a refusal their edits are still there to correct.
func (j *job) handOff(ctx context.Context) error {
	recording := j.record(ctx)
	folder := filepath.Join(j.handoffs(j.State.Run), fmt.Sprintf("%s-%d", j.Visit.Stage, j.Visit.ID))
	if j.work.Kind == runlog.Elevation {
		folder += "-operator"
	}
	h := state.HandoffIn(folder)
	if err := j.checkOutForHandoff(ctx, h.Checkout, recording.output); err != nil {
		return errors.Join(err, j.keepTranscript(ctx, recording))
	}
	content, prompt, err := j.writeHandoff(ctx, h)
	if err != nil {
		return err
	}
	// Chassis confines nothing that it does not start.
	launch := runlog.Launch{Sandbox: runlog.Unconfined, Provider: HandoffProvider, Handoff: folder}
	if err := j.keepTask(ctx, &launch, content, prompt); err != nil {
		return err
	}
	return cmp.Or(j.start(launch), errHandedOff)
}

func (j *job) writeHandoff(ctx context.Context, h state.Handoff) (content []byte, prompt string, err error) {
	t, content, err := j.describe(ctx)
	if err != nil {
		return nil, "", err
	}
	prompt = t.Prompt(task.Places{Checkout: h.Checkout, Out: h.Out, Task: h.Task, Kept: true})
	return content, prompt, errors.Join(os.MkdirAll(h.Out, 0o700), os.WriteFile(h.Task, content, 0o600), os.WriteFile(h.Prompt, []byte(prompt), 0o600))
}

// replaceLostHandoff lays a handoff of this home out again when its checkout is gone, and refuses to go on with it.
func (j *job) replaceLostHandoff(ctx context.Context) error {
	folder := j.work.Launch.Handoff
	h := state.HandoffIn(folder)
	if _, err := os.Lstat(h.Checkout); !errors.Is(err, os.ErrNotExist) || filepath.Dir(folder) != j.handoffs(j.State.Run) {
		return nil
	}
	if err := j.checkOutForHandoff(ctx, h.Checkout, io.Discard); err != nil {
		return err
	}
	if _, _, err := j.writeHandoff(ctx, h); err != nil {
		return err
	}
	return domain.Refuse(domain.NotFound, "The handoff's checkout was lost, and has been made afresh at %s.", h.Checkout).
		Then("Make your edits there, and submit again. No retry was spent.")
}

func (j *job) checkOutForHandoff(ctx context.Context, dir string, output io.Writer) error {
	repo, err := j.session.Repo(ctx, j.work.Commit, j.State.Baseline)
	if err != nil {
		return err
	}
	if _, err := repo.Reopen(dir, j.work.Commit); err == nil {
		return nil
	}
	j.remove(dir)
	if err := errors.Join(workspace.CheckDisk(j.Home, j.Def.Config.MinFreeDisk), os.MkdirAll(filepath.Dir(dir), 0o700)); err != nil {
		return err
	}
	checkout, err := repo.Checkout(ctx, j.work.Commit, dir)
	if err != nil {
		return err
	}
	copied, err := workspace.CopyIgnored(ctx, repo.SourceRoot(), dir, j.Def.Config.Copy)
	if err == nil && j.Def.Config.Setup != "" {
		var s *site
		if s, err = j.openSite(repo); err == nil {
			err = j.setUp(ctx, s, dir, output)
		}
	}
	if err == nil {
		err = checkout.Settle(ctx, copied...)
	}
	if err != nil {
		j.remove(dir)
	}
	return err
}

// Collect reads a submission: the result and artifacts in a folder, and the
// changes in the handoff's checkout. One that is not even readable is refused
// here, where it spends nothing.
func (p *Performer) Collect(ctx context.Context, def *reducer.Definition, s *state.State, v *state.Visit, folder string) (runlog.Report, error) {
	j := &job{Job: Job{Def: def, State: s, Visit: v}, Performer: p, session: p.Session(s.Start), work: v.Work}
	defer j.cleanUp()
	if err := j.replaceLostHandoff(ctx); err != nil {
		return runlog.Report{}, err
	}
	const remedy = "Nothing was submitted, and no retry was spent."
	content, err := workspace.ReadOutput(folder, resultFile, maxResult)
	if err != nil {
		return runlog.Report{}, domain.Refuse(domain.Invalid, "%s holds no usable %s. %v", folder, resultFile, err).Then(remedy)
	}
	if err := reducer.NewDocument(content).NotJSON; err != nil {
		return runlog.Report{}, domain.Refuse(domain.Invalid, "%s is not JSON: %v.", filepath.Join(folder, resultFile), err).Then(remedy)
	}
	repo, err := j.session.Repo(ctx, v.Work.Commit, s.Baseline)
	if err != nil {
		return runlog.Report{}, err
	}
	dir := state.HandoffIn(v.Work.Launch.Handoff).Checkout
	checkout, err := repo.Reopen(dir, v.Work.Commit)
	if err != nil {
		return runlog.Report{}, domain.Refuse(domain.NotFound, "The handoff's checkout %s cannot be opened: %v.", dir, err).
			Then("Submit on the machine, and with the CHASSIS_HOME, that made the handoff.")
	}
	err = errors.Join(j.collect(ctx, folder, nil), j.capture(ctx, checkout))
	j.report.DurationMS = p.db.Now().Sub(v.Since).Milliseconds()
	return j.report, err
}

// Submitted removes a handoff's folder. Its changes are in a commit by now.
func (p *Performer) Submitted(folder string) { p.remove(folder) }

// Forget removes what this node kept for a run that has closed. A handoff's
// checkout stays if it holds edits that were never submitted.
func (p *Performer) Forget(ctx context.Context, start runlog.Start) {
	p.remove(p.conversations(start.Run))
	entries, _ := os.ReadDir(p.handoffs(start.Run)) // most runs have none
	for _, entry := range entries {
		if folder := filepath.Join(p.handoffs(start.Run), entry.Name()); !p.edited(ctx, start, state.HandoffIn(folder)) {
			p.remove(folder)
		}
	}
	_ = os.Remove(p.handoffs(start.Run)) // only when it is empty
}

// edited reports true unless a handoff's checkout is known to be unchanged.
func (p *Performer) edited(ctx context.Context, start runlog.Start, h state.Handoff) bool {
	var t struct{ Commit domain.Commit }
	if content, err := os.ReadFile(h.Task); err != nil || json.Unmarshal(content, &t) != nil {
		return true
	}
	repo, err := p.Mirror(ctx, start.Repository, start.Run)
	if err != nil {
		return true
	}
	checkout, err := repo.Reopen(h.Checkout, t.Commit)
	if err != nil {
		return true
	}
	captured, err := checkout.Capture(ctx, workspace.CaptureOptions{Run: start.Run, Baseline: start.Baseline, Message: "Edits that were not submitted"})
	return err != nil || len(captured.Changes) > 0
}
