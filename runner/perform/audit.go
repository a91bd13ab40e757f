package perform

import (
	"context"
	"encoding/json"
	"maps"
	"path"
	"strings"

	"chassis/domain"
	"chassis/domain/audit"
	"chassis/domain/document"
	"chassis/runner/action"
	"chassis/runner/workspace"
)

// pure makes an actor's do of a rule that needs only its arguments.
func pure[Arguments, Result any](rule func(Arguments) Result) doer {
	return typed(func(_ *job, _ context.Context, a Arguments) (Result, error) { return rule(a), nil })
}

// fallible is pure for a rule that can refuse its arguments.
func fallible[Arguments, Result any](rule func(Arguments) (Result, error)) doer {
	return typed(func(_ *job, _ context.Context, a Arguments) (Result, error) { return rule(a) })
}

// onFiles is pure for a rule that also needs the files of the stage's commit.
func onFiles[Arguments, Result any](rule func(Arguments, []audit.File) Result) doer {
	return typed(func(j *job, ctx context.Context, a Arguments) (result Result, err error) {
		files, err := j.auditFiles(ctx, j.work.Commit)
		if err == nil {
			result = rule(a, files)
		}
		return result, err
	})
}

func (j *job) auditFiles(ctx context.Context, commit domain.Commit) ([]audit.File, error) {
	repo, err := j.session.Repo(ctx, commit)
	if err != nil {
		return nil, err
	}
	entries, err := repo.Files(ctx, commit)
	files := make([]audit.File, len(entries))
	for i, f := range entries {
		files[i] = audit.File{Path: f.Path, Bytes: f.Size, Regular: f.Regular()}
	}
	return files, err
}

// auditArguments holds those of the audit actions that take only a few.
type auditArguments struct {
	audit.Division
	Budget    int                  `json:"budget"`
	PackBytes int64                `json:"pack_bytes"`
	Returns   []audit.Investigated `json:"returns"`
	Ledger    audit.Ledger         `json:"ledger"`
	Limit     int                  `json:"limit"`
}

func (a auditArguments) inventory(files []audit.File) audit.Inventory {
	return audit.TakeInventory(files, a.Paths)
}

func (a auditArguments) plan(files []audit.File) audit.Plan {
	return a.Plan(files, a.Budget, a.PackBytes)
}

func (a auditArguments) counts() audit.Counted { return audit.CheckCounts(a.Returns) }

func (a auditArguments) agenda() audit.Agenda { return a.Ledger.Agenda(a.Limit) }

const maxLens = 64 << 10

type lensArguments struct {
	Lenses map[string]string `json:"lenses"`
	Only   []string          `json:"only"`
	Folder string            `json:"folder"`
}

// auditLenses adds the committed lenses of the repository to the profile's, and in place of any of the same name.
func (j *job) auditLenses(ctx context.Context, a lensArguments) (any, error) {
	repo, err := j.session.Repo(ctx, j.work.Commit)
	if err != nil {
		return nil, err
	}
	files, err := repo.Files(ctx, j.work.Commit)
	if err != nil {
		return nil, err
	}
	var own []workspace.File
	for _, f := range files {
		if a.Folder != "" && path.Dir(f.Path) == path.Clean(a.Folder) && path.Ext(f.Path) == ".md" && f.Regular() {
			own = append(own, f)
		}
	}
	all := map[string]string{}
	maps.Copy(all, a.Lenses)
	err = repo.ReadFiles(ctx, own, maxLens, func(f workspace.File, content []byte) (err error) {
		if all[strings.TrimSuffix(path.Base(f.Path), ".md")], err = document.Text(content); err != nil {
			return domain.Refuse(domain.Invalid, "The lens %s is not text: %v.", f.Path, err).Then("Save it as UTF-8.")
		}
		return nil
	})
	return audit.ChooseLenses(all, a.Only), err
}

func (j *job) auditCollect(ctx context.Context, c audit.Collection) (audit.Batched, error) {
	repo, err := j.session.Repo(ctx, j.work.Commit)
	if err != nil {
		return audit.Batched{}, err
	}
	return c.Collect(func(citations []audit.Citation) ([]string, error) {
		entries := make([]json.RawMessage, len(citations))
		for i, citation := range citations {
			entries[i], _ = json.Marshal(citation) // it holds only text and numbers
		}
		return action.CitationFaults(ctx, action.Request{Repo: repo, Commit: j.work.Commit}, entries)
	})
}

func (j *job) auditClusters(ctx context.Context, g audit.Grouping) (audit.Clustered, error) {
	baseline, err := j.auditFiles(ctx, j.State.Baseline)
	return g.Check(baseline, j.Def.Config.Database.Migrations), err
}

func (j *job) auditClassify(ctx context.Context, a auditArguments) (audit.Classified, error) {
	result, classification := a.Ledger.Classify()
	content, err := json.Marshal(classification)
	if err != nil {
		return result, err
	}
	return result, j.leave(ctx, "classification", content)
}

type scored struct {
	domain.Verdict
	Scorecard audit.Scorecard `json:"scorecard"`
}

func auditScore(s audit.Scoring) scored {
	result := scored{Scorecard: s.Score()}
	if result.Outcome, result.Problems = domain.Passed, result.Scorecard.Reasons; !result.Scorecard.CleanRun {
		result.Outcome = domain.Failed
	}
	return result
}
