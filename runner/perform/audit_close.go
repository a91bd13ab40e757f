package perform

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"

	"chassis/domain"
	"chassis/domain/audit"
	"chassis/domain/audit/render"
	"chassis/domain/profile"
	"chassis/domain/runlog"
	"chassis/domain/state"
	"chassis/runner/archive"
)

type reportArguments struct {
	audit.Report
	Given audit.Ledger `json:"ledger"`
}

// auditReport leaves the report in its three forms.
func (j *job) auditReport(ctx context.Context, a reportArguments) (domain.Verdict, error) {
	r, sum := a.Report, j.State.Summary(j.Def.Profile)
	r.SchemaVersion, r.Run, r.Profile, r.Baseline, r.Commit = audit.SchemaVersion, sum.ID, sum.Profile, sum.Baseline, sum.Commit
	r.Scripted, r.Unconfined, r.Dispatches, r.Cost = sum.Scripted, sum.Unconfined, sum.Dispatches, sum.Cost.String()
	r.Entries, r.Head, r.Ledger = sum.Seq, sum.Head, a.Given
	for _, gate := range j.Def.Profile.Gates {
		note, err := j.gateNote(ctx, gate)
		if err != nil {
			return domain.Verdict{}, err
		}
		if note.Status != string(runlog.Verified) && note.Status != string(runlog.Pending) {
			r.Gates = append(r.Gates, note)
		}
	}
	findings, jsonErr := json.Marshal(r)
	sarif, sarifErr := render.SARIF(r)
	return domain.Verdict{Outcome: domain.Passed}, errors.Join(jsonErr, sarifErr,
		j.leave(ctx, audit.FindingsArtifact, findings), j.leave(ctx, audit.SARIFArtifact, sarif), j.leave(ctx, audit.MarkdownArtifact, render.Markdown(r)))
}

// gateNote gathers what a gate's top-level stages had against passing.
func (j *job) gateNote(ctx context.Context, gate profile.Gate) (audit.GateNote, error) {
	status := j.State.GateStatus(gate)
	note := audit.GateNote{ID: gate.ID, Title: gate.Title, Status: string(status), Reasons: []string{}}
	for _, stage := range gate.Stages {
		record, _ := j.State.Find(state.Root, stage)
		if record == nil || record.Status != status && record.Outcome != domain.Failed || record.Status == runlog.Verified && record.Outcome != domain.Failed {
			continue
		}
		if status == runlog.Verified {
			note.Status = domain.Failed
		}
		var said struct {
			Problems, Incomplete []string
			Reason               string
			Failure              struct{ Message string }
		}
		if record.Result != "" {
			doc, err := j.evidence.In(ctx).Document(record.Result)
			if err != nil {
				return note, err
			}
			_ = json.Unmarshal(doc.Content, &said) // a result of another shape adds no reason
		}
		for _, reason := range slices.Concat(runlog.Sentences(record.Reasons), said.Problems, said.Incomplete, []string{said.Reason, said.Failure.Message}) {
			if reason != "" && !slices.Contains(note.Reasons, reason) {
				note.Reasons = append(note.Reasons, reason)
			}
		}
	}
	return note, nil
}

type corroborated struct {
	domain.Verdict
	// Word is CLEAN or NOT_CLEAN.
	Word    string        `json:"verdict"`
	Method  string        `json:"method"`
	Entries int64         `json:"entries"`
	Head    domain.Digest `json:"head"`
}

// auditArchive reads nothing but the archive.
func (j *job) auditArchive(ctx context.Context, a struct{ Archive domain.Digest }) (any, error) {
	if ours, err := j.madeHere(ctx, a.Archive, kindArchive); err != nil {
		return nil, err
	} else if !ours {
		return nil, domain.Refuse(domain.Invalid, "with.archive is not an archive that this run made.").Then("Write {expr: stages.ID.result.archive}.")
	}
	from, to := io.Pipe()
	defer from.Close()
	go func() { to.CloseWithError(j.db.CopyEvidence(ctx, a.Archive, to)) }()
	t := tracer{Trace: audit.Trace{Fixes: map[domain.Commit]audit.Fix{}}}
	replayed, err := archive.ReadFile(from, t.visit)
	if err != nil {
		return nil, err
	}
	var problems domain.Problems
	switch {
	case !replayed.OK:
		problems.Add("The archive does not replay. %s", replayed.Problem)
	case !t.scored || t.handedOver != t.last.State.Commit():
		problems.Add("The archive lacks the scorecard, or the handing over of the final commit.")
	default:
		t.Gates = map[string]runlog.GateStatus{}
		for _, gate := range t.last.Profile.Gates {
			t.Gates[gate.ID] = t.last.State.GateStatus(gate)
		}
		t.Corroborate(&problems)
	}
	result := corroborated{
		Verdict: problems.Verdict(), Word: "CLEAN", Entries: replayed.Entries, Head: replayed.Head,
		Method: "Corroboration from the archive alone, and not a rerun.",
	}
	if result.Outcome != domain.Passed {
		result.Word = "NOT_CLEAN"
	}
	return result, nil
}

// tracer gathers a trace from the entries of an archive.
type tracer struct {
	audit.Trace
	last       archive.Step
	scored     bool
	handedOver domain.Commit
}

func (t *tracer) visit(step archive.Step) error {
	read := func(digest domain.Digest, into any) error {
		content, err := step.Evidence(digest)
		if err == nil {
			_ = json.Unmarshal(content, into) // what is misshapen stays empty, and then agrees with nothing
		}
		return err
	}
	if t.last.State == nil && step.State != nil {
		if err := t.inheritFixes(step, read); err != nil {
			return err
		}
	}
	t.last = step
	var action string
	if stage := step.Profile.Stage(step.Stage); stage != nil && stage.Use != nil {
		action = stage.Use.Action
	}
	if step.Kind == runlog.WorkStarted && action == "audit_score" {
		t.Scoring = audit.Scoring{}
		return read(step.State.VisitOf(step.Work).Work.Values, &struct{ With *audit.Scoring }{&t.Scoring})
	}
	if step.Kind != runlog.WorkFinished || step.Event.Report.Result == "" {
		return nil
	}
	switch report := step.Event.Report; {
	case action == "audit_score":
		t.scored = true
		return read(report.Result, &struct{ Scorecard *audit.Scorecard }{&t.Recorded})
	case action == "hand_over":
		var result handedOver
		err := read(report.Result, &result)
		t.handedOver, t.Changed = result.Commit, result.Changed
		return err
	case step.WorkKind == runlog.Dispatch && report.Changes != "":
		return t.addFix(report.Commit, report.Result, report.Changes, read)
	}
	return nil
}

func (t *tracer) addFix(commit domain.Commit, result, changed domain.Digest, read func(domain.Digest, any) error) error {
	var fix audit.Fix
	var changes []domain.Change
	err := errors.Join(read(result, &fix.Manifest), read(changed, &changes))
	fix.Changed = pathsOf(changes)
	t.Fixes[commit] = fix
	return err
}

// inheritFixes takes the commits that a rerun starts with, whose dispatches are in the log of the run before it.
func (t *tracer) inheritFixes(start archive.Step, read func(domain.Digest, any) error) (err error) {
	for id, track := range start.State.Tracks.All() {
		for stage, r := range track.Records {
			if r.Inherited && r.Changes != "" && start.State.StageIn(start.Profile, id, stage).Agent != nil {
				err = errors.Join(err, t.addFix(r.Commit, r.Result, r.Changes, read))
			}
		}
	}
	return err
}
