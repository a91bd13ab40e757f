package perform

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"chassis/domain"
	"chassis/domain/audit"
	"chassis/domain/checks"
	"chassis/domain/state"
	"chassis/domain/triage"
)

func (j *job) suppressions(ctx context.Context, with struct{ Base domain.Commit }) (checks.ChangesResult, error) {
	edits, _, err := j.edits(ctx, with.Base, func(string) bool { return true })
	return checks.Suppressions(edits), err
}

type recallArguments struct {
	Report domain.Digest
	From   string
	Ignore []string
	Limit  int
}

type recalled struct {
	domain.Verdict
	Agenda  domain.Digest `json:"agenda"`
	Defects []triage.Item `json:"defects"`
}

const maxTaken = 100

func (j *job) recallDefects(ctx context.Context, with recallArguments) (none recalled, err error) {
	if with.Limit < 1 || with.Limit > maxTaken {
		return none, domain.Refuse(domain.Invalid, "with.limit is %d.", with.Limit).Then("Give a whole number from 1 to %d.", maxTaken)
	}
	report, err := reportOf[checks.DefectReport](ctx, j, checks.DefectsEvidence, "report", with.Report)
	if err != nil {
		return none, err
	}
	values, err := j.db.RecallAll(ctx, j.State.Repository, triage.KeyPrefix)
	if err != nil {
		return none, err
	}
	pass := triage.Pass{Detected: report.Defects, Memory: triage.ParseEntries(values), Ignore: with.Ignore, Limit: with.Limit}
	f := &fixes{job: j, report: report, from: with.From, answers: map[[2]string]bool{}}
	if with.From != "" {
		if pass.Findings, f.audited, err = j.openFindings(ctx, with.From); err != nil {
			return none, err
		}
	}
	if pass.Spent, err = f.spent(ctx, pass); err != nil {
		return none, err
	}
	agenda := pass.Agenda()
	result := recalled{Verdict: checks.Conclude("new"), Defects: agenda.Taken}
	if len(agenda.Taken) == 0 {
		result.Outcome = triage.NothingNew
	}
	result.Agenda, err = j.attach(ctx, triage.AgendaEvidence, agenda)
	return result, err
}

// fixes asks the user's repository what became of remembered fixes.
type fixes struct {
	*job
	report checks.DefectReport
	// from is the audit whose findings the pass takes, and audited the commit that it read.
	from    string
	audited domain.Commit
	// answers keeps git from being asked again for each defect of one branch.
	answers map[[2]string]bool
}

func (f *fixes) ask(key [2]string, question func() (bool, error)) (answer bool, err error) {
	answer, known := f.answers[key]
	if !known {
		answer, err = question()
		f.answers[key] = answer
	}
	return answer, err
}

// spent finds the defects that are here although they were fixed, with a fix that no longer waits on its branch.
func (f *fixes) spent(ctx context.Context, pass triage.Pass) (map[string]bool, error) {
	repo, err := f.session.Repo(ctx)
	if err != nil {
		return nil, err
	}
	seenAt, spent := map[string]domain.Commit{}, map[string]bool{}
	for _, d := range pass.Detected {
		seenAt[d.Fingerprint] = cmp.Or(f.State.Parent, f.State.Baseline)
	}
	for _, finding := range pass.Findings {
		seenAt[finding.Fingerprint] = f.audited
	}
	for _, e := range pass.Memory {
		// An audit goes on listing its finding after the fix is merged, so only another audit can bring it back.
		if e.Status != triage.Fixed || e.From != "" && e.From == f.from {
			continue
		}
		waits, err := f.ask([2]string{e.Run}, func() (bool, error) { return f.BranchExists(ctx, f.State.Repository, state.BranchOf(e.Run)) })
		tip, here := seenAt[e.Fingerprint]
		if err == nil && !here {
			err = f.noteAbsent(ctx, e, waits)
		}
		for _, ends := range [][2]domain.Commit{{e.Base, e.Commit}, {e.Absent, e.Absent}} {
			if err == nil && here && waits && ends[1] != "" {
				var merged bool
				merged, err = f.ask([2]string{string(ends[1]), string(tip)}, func() (bool, error) { return repo.WasMerged(ctx, ends[0], ends[1], tip) })
				waits = !merged
			}
		}
		if err != nil {
			return nil, err
		}
		spent[e.Fingerprint] = here && !waits
	}
	return spent, nil
}

// noteAbsent records that a fixed defect is gone from this commit, however its fix got here.
func (f *fixes) noteAbsent(ctx context.Context, e triage.Entry, hasBranch bool) error {
	switch {
	case e.From != "" || f.State.Parent != "" || !slices.Contains(f.report.Detectors, e.Detector):
		return nil
	case !hasBranch:
		return f.db.Forget(ctx, f.State.Repository, e.Key())
	}
	e.Absent = f.State.Baseline
	return f.rememberDefect(ctx, e)
}

func (j *job) rememberDefect(ctx context.Context, e triage.Entry) error {
	value, err := json.Marshal(e)
	if err != nil {
		return err
	}
	return j.db.Remember(ctx, j.State.Repository, e.Key(), value, j.State.Run)
}

type rememberArguments struct {
	twoReports
	Agenda    domain.Digest
	Decisions map[string]triage.Decision
}

func (j *job) rememberDefects(ctx context.Context, with rememberArguments) (none triage.Result, err error) {
	agenda, err := reportOf[triage.Agenda](ctx, j, triage.AgendaEvidence, "agenda", with.Agenda)
	if err != nil {
		return none, err
	}
	end := triage.Ending{Run: j.State.Run, Branch: j.State.Branch(), Base: j.State.Baseline, Commit: j.work.Commit, Decisions: with.Decisions}
	if end.Before, end.After, err = bothReports[checks.DefectReport](ctx, j, checks.DefectsEvidence, with.twoReports); err != nil {
		return none, err
	}
	settled, err := agenda.Settle(end)
	if err != nil {
		return none, err
	}
	for _, e := range settled.Remember {
		if err := j.rememberDefect(ctx, e); err != nil {
			return none, err
		}
	}
	return settled.Result(), j.leave(ctx, audit.MarkdownArtifact, []byte(settled.Markdown(j.State.Run)))
}
