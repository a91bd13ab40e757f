package runner

import (
	"context"
	"encoding/json"
	"fmt"
	"math"

	"chassis/domain"
	"chassis/domain/audit"
	"chassis/domain/audit/standing"
	"chassis/domain/runlog"
	"chassis/runner/feed"
)

func checkAudits(run Run) error {
	if standing.Audits(run.Profile) {
		return nil
	}
	return domain.Refuse(domain.NotFound, "The run %s has no findings and no report of them, because its profile %s is no audit.", run.State.Run, run.Profile.Name).
		Then("Its page, and chassis show, say how it stands.")
}

// Audit says how a run's audit stands.
func (r *Runner) Audit(ctx context.Context, run Run) (standing.Audit, error) {
	if err := checkAudits(run); err != nil {
		return standing.Audit{}, err
	}
	return standing.Read(run.Profile, run.State, func(digest domain.Digest, into any) error {
		content, err := r.db.Evidence(ctx, digest)
		if err != nil {
			return err
		}
		return json.Unmarshal(content, into)
	})
}

// ReportFile is the report of an audit or of a fix pass, in one format.
type ReportFile struct {
	Name, ContentType string
	Content           []byte
}

var reportFormats = map[string]struct{ artifact, extension, contentType string }{
	"markdown": {audit.MarkdownArtifact, ".md", "text/markdown; charset=utf-8"},
	"sarif":    {audit.SARIFArtifact, ".sarif", "application/sarif+json"},
	"json":     {audit.FindingsArtifact, ".json", "application/json"},
}

// Report returns the exact bytes of the report that a run wrote.
func (r *Runner) Report(ctx context.Context, id, format string) (ReportFile, error) {
	f, known := reportFormats[format]
	if !known {
		return ReportFile{}, domain.Refuse(domain.Invalid, "%q is not a format of the report.", domain.Clip(format, 80)).Then("Use markdown, sarif or json.")
	}
	run, err := r.Load(ctx, id)
	switch {
	case err != nil:
	case standing.Audits(run.Profile) || !standing.EndsAPass(run.Profile):
		err = checkAudits(run)
	case f.artifact != audit.MarkdownArtifact:
		err = domain.Refuse(domain.Invalid, "The report of a fix pass is in Markdown only.").Then("Leave out the format, or use chassis defect list --json.")
	}
	if err != nil {
		return ReportFile{}, err
	}
	digest := standing.Artifact(run.Profile, run.State, f.artifact)
	if digest == "" {
		reason := "The run %s has not written its report yet."
		if run.State.Closed() {
			reason = "The run %s closed before it wrote a report."
		}
		return ReportFile{}, domain.Refuse(domain.NotFound, reason, id).Then("Its page, and chassis show, have the findings so far.")
	}
	content, err := r.db.Evidence(ctx, digest)
	return ReportFile{Name: run.State.Run + f.extension, ContentType: f.contentType, Content: content}, err
}

// maxMakers bounds the entries that are read to find who made a commit.
const maxMakers = 20

// MakerOf returns the entry that ended the dispatch which made a commit, or nil.
func (r *Runner) MakerOf(ctx context.Context, id string, commit domain.Commit) (*runlog.Entry, error) {
	rows, err := r.db.EntriesHolding(ctx, id, math.MaxInt64, maxMakers, [][]byte{fmt.Appendf(nil, `"commit":%q,"tree"`, commit), []byte(`"work_kind":"dispatch"`)})
	if err != nil {
		return nil, err
	}
	entries, err := feed.Open(rows)
	for _, e := range entries {
		if e.Kind == runlog.WorkFinished && e.Event.Report.Commit == commit && e.Event.Report.Diff != "" {
			return &e.Entry, nil
		}
	}
	return nil, err
}
