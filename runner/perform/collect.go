package perform

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"chassis/domain"
	"chassis/domain/document"
	"chassis/domain/runlog"
	"chassis/runner/workspace"
)

const resultFile = "result.json"

// The limits on what work leaves in its output folder.
const (
	maxResult    = 1 << 20
	maxArtifact  = 4 << 20
	maxArtifacts = 8 << 20
	// maxValues bounds the keys and values of the result and the JSON artifacts together,
	// because parsed, each takes tens of times the bytes that spell it.
	maxValues = 100_000
	// fewValues is not worth the copies that counting takes.
	fewValues = 100
)

// collect stores the result and the declared artifacts from an output folder.
// What cannot be read is reported as that, for the reducer to refuse.
func (j *job) collect(ctx context.Context, out string, answer []byte) error {
	redactor := j.redactor()
	result, err := workspace.ReadOutput(out, resultFile, maxResult)
	if domain.IsRefusal(err, domain.NotFound) && answer != nil {
		result, err = answer, nil
	}
	values := valueBudget(maxValues)
	if err == nil {
		err = values.spend(resultFile, result)
	}
	if err == nil {
		j.report.Result, err = j.keep(ctx, kindResult, redactor.Redact(result))
	}
	if err := j.unreadable(err, runlog.ResultUnreadable, resultFile); err != nil || j.work.Kind == runlog.Elevation {
		return err
	}
	if len(j.stage().Artifacts) == 0 {
		return nil
	}
	// Work takes turns here, so that memory does not grow with the number of dispatches that end together.
	j.collecting <- struct{}{}
	defer func() { <-j.collecting }()
	room := int64(maxArtifacts)
	for _, artifact := range j.stage().Artifacts {
		content, err := workspace.ReadOutput(out, artifact.Path, min(room, maxArtifact))
		if err == nil {
			err = values.spend(artifact.Path, content)
		}
		if err == nil {
			if room -= int64(len(content)); j.report.Artifacts == nil {
				j.report.Artifacts = map[string]domain.Digest{}
			}
			j.report.Artifacts[artifact.Name], err = j.keep(ctx, kindArtifact, redactor.Redact(content))
		}
		if err := j.unreadable(err, runlog.ArtifactUnreadable, artifact.Path); err != nil {
			return err
		}
	}
	return nil
}

// valueBudget is how many more JSON keys and values a piece of work may leave.
type valueBudget int

// spend counts them without building any. What is not JSON is never parsed, and costs nothing.
func (b *valueBudget) spend(name string, content []byte) error {
	marks := 0
	for _, mark := range []byte(",:[]{}") {
		marks += bytes.Count(content, []byte{mark})
	}
	if marks < fewValues {
		return nil
	}
	text, err := document.Text(content)
	if err != nil || !json.Valid([]byte(text)) {
		return nil //nolint:nilerr // bytes that are no text are no JSON either
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	for left := *b; left >= 0; left-- {
		if _, err := decoder.Token(); err != nil {
			*b = left
			return nil //nolint:nilerr // valid JSON ends only at its end
		}
	}
	return domain.Refuse(domain.TooLarge, "%q takes the output past %d JSON keys, values and brackets.", name, maxValues).
		Then("Make it smaller, or write JSON Lines, which are kept as text.")
}

// unreadable notes a refusal of what the work left, and returns any other error. A missing file is simply absent.
func (j *job) unreadable(err error, cause runlog.Cause, subject string) error {
	var refusal *domain.Refusal
	if !errors.As(err, &refusal) || refusal.Code == domain.Unavailable {
		return err
	}
	if refusal.Code != domain.NotFound || cause == runlog.ChangesUnreadable {
		j.report.Problems = append(j.report.Problems, runlog.Because(cause, subject, string(j.redactor().Redact([]byte(refusal.Error())))))
	}
	return nil
}

func (j *job) hasResult() bool {
	return j.report.Result != "" || len(j.report.Problems) > 0 && j.report.Problems[0].Cause == runlog.ResultUnreadable
}

// capturer is a checkout that work has been done in.
type capturer interface {
	Capture(context.Context, workspace.CaptureOptions) (workspace.Captured, error)
}

// capture commits what a worker changed, in the mirror, whether or not the change will be accepted.
func (j *job) capture(ctx context.Context, checkout capturer) error {
	repo, err := j.session.Repo(ctx)
	if err != nil {
		return err
	}
	place := runlog.Place(j.Visit.Stage, j.State.Track(j.Visit.Track).Item.Label)
	title := cmp.Or(j.commitTitle(), strings.TrimSpace(j.Def.Profile.Name+": "+domain.OneLine(place)))
	captured, err := checkout.Capture(ctx, workspace.CaptureOptions{
		Run: j.State.Run, Baseline: j.State.Baseline,
		Message: fmt.Sprintf("%s\n\nChassis-Run: %s\nChassis-Role: %s\nChassis-Attempt: %d\n", title, j.State.Run, j.work.Role, j.work.Attempt),
	})
	if err != nil {
		return j.unreadable(err, runlog.ChangesUnreadable, "")
	}
	return j.keepCommit(ctx, repo, captured, j.work.Commit)
}
