package reducer

import (
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"chassis/domain"
	"chassis/domain/profile"
	"chassis/domain/runlog"
	"chassis/domain/state"
)

var plainWord = regexp.MustCompile(`^[A-Za-z0-9_ -]{1,40}$`)

// parseResult reads a result.json, and returns its outcome if that is one of those allowed.
func (t *step) parseResult(report *runlog.Report, allowed []string) (map[string]any, string, []runlog.Reason) {
	if i := slices.IndexFunc(report.Problems, func(r runlog.Reason) bool { return r.Cause == runlog.ResultUnreadable }); i >= 0 {
		return nil, "", []runlog.Reason{report.Problems[i]}
	}
	if report.Result == "" {
		return nil, "", because(runlog.ResultUnreadable, "", "there is none")
	}
	doc := t.document(report.Result)
	if doc.NotJSON != nil {
		return nil, "", because(runlog.ResultUnreadable, "", doc.NotJSON.Error())
	}
	result, ok := doc.Value.(map[string]any)
	if !ok {
		return nil, "", because(runlog.ResultUnreadable, "", "it is JSON, but not an object")
	}
	outcome, _ := result["outcome"].(string)
	choices := strings.Join(allowed, ", ")
	switch {
	case outcome == "":
		return result, "", because(runlog.OutcomeMissing, "", choices)
	case slices.Contains(allowed, outcome):
		return result, outcome, nil
	case plainWord.MatchString(outcome):
		return result, "", because(runlog.OutcomeUndeclared, fmt.Sprintf("%q", outcome), choices)
	}
	return result, "", because(runlog.OutcomeUndeclared, "given", choices)
}

// fingerprint is the same for the same result, artifacts and tree, however the result is spaced.
func (t *step) fingerprint(report *runlog.Report, result map[string]any) domain.Digest {
	var content any = report.Result
	if result != nil {
		content = result
	}
	return t.digest(content, report.Artifacts, report.Problems, report.Tree)
}

// artifactProblems says which declared artifacts are missing or unusable. An
// outcome that gives up needs none, and one that a requirement reads is left to
// that requirement, which can tell when it is due.
func (t *step) artifactProblems(stage *profile.Stage, outcome string, report *runlog.Report) []runlog.Reason {
	var reasons []runlog.Reason
	for _, problem := range report.Problems {
		if problem.Cause == runlog.ArtifactUnreadable {
			reasons = append(reasons, problem)
		}
	}
	for _, a := range stage.Artifacts {
		digest, present := report.Artifacts[a.Name]
		switch {
		case present && path.Ext(a.Path) == ".json":
			if err := t.document(digest).NotJSON; err != nil {
				reasons = append(reasons, runlog.Because(runlog.ArtifactUnreadable, a.Path, err.Error()))
			}
		case present, t.givesUp(stage, outcome), requirementReads(stage, a.Name):
		case !slices.ContainsFunc(reasons, func(r runlog.Reason) bool { return r.Subject == a.Path }):
			reasons = append(reasons, runlog.Because(runlog.ArtifactMissing, a.Path, ""))
		}
	}
	return reasons
}

func (t *step) givesUp(stage *profile.Stage, outcome string) bool {
	edge, _ := stage.Edge(outcome)
	return stage.Kind == profile.KindRun && outcome == profile.Failed ||
		edge.To == profile.ItemFailed || t.p.IsTerminal(edge.To) && !t.p.Terminals[edge.To]
}

func requirementReads(stage *profile.Stage, artifact string) bool {
	return slices.ContainsFunc(stage.Require, func(r profile.Requirement) bool {
		return slices.Contains(r.Check.Uses().Artifacts, artifact)
	})
}

// unmet evaluates a stage's requirements against the work being judged.
func (t *step) unmet(v *state.Visit, judged *state.Record) []runlog.Reason {
	stage := t.stage(v)
	var reasons []runlog.Reason
	for i, requirement := range stage.Require {
		check := requirement.Check
		ok, err := check.Bool(t.vars(v, judged, check.Uses()))
		if ok && err == nil {
			continue
		}
		reason := runlog.Because(runlog.CheckFailed, check.Source(), "")
		if err != nil {
			reason = runlog.Because(runlog.NotEvaluable, check.Source(), err.Error()+lacking(stage, check.Uses().Artifacts, judged))
		} else if requirement.Message != "" {
			reason = runlog.Because(runlog.CheckFailed, requirement.Message, "")
		}
		reason.Check = i + 1
		reasons = append(reasons, reason)
	}
	return reasons
}

// lacking names the missing files behind a check that could not be evaluated.
func lacking(stage *profile.Stage, read []string, judged *state.Record) string {
	var text string
	for _, a := range stage.Artifacts {
		if slices.Contains(read, a.Name) && judged.Artifacts[a.Name] == "" {
			text += " (" + a.Path + " is missing from the output folder)"
		}
	}
	return text
}

// changes reads the list that git gave of the changed paths.
func (t *step) changes(digest domain.Digest) []domain.Change {
	if digest == "" {
		return nil
	}
	var changes []domain.Change
	if err := json.Unmarshal(t.document(digest).Content, &changes); err != nil {
		t.abort(fmt.Errorf("read the changed paths: %w", err))
	}
	return changes
}

// recordOf is the evidence that a report would become if it were accepted.
func recordOf(w *state.Work, report *runlog.Report, outcome string) *state.Record {
	return &state.Record{
		Status: runlog.Verified, Outcome: outcome, Commit: w.Commit, Work: w.ID, Exit: report.Exit,
		Result: report.Result, Artifacts: report.Artifacts, Output: report.Output,
	}
}
