package perform

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"chassis/domain"
	"chassis/domain/contract"
	"chassis/runner/tracker"
	"chassis/runner/transport"
	"chassis/storage"
)

// boundInput is the input that binds a run to an issue, when it names one.
const boundInput = "contract"

// onGitHub makes an actor's do of an action that uses an adapter. When GitHub is unavailable, the run waits.
func onGitHub[Arguments, Result any](do func(*job, context.Context, Arguments) (Result, error)) func(*job, context.Context, map[string]any) (any, error) {
	return typed(func(j *job, ctx context.Context, with Arguments) (Result, error) {
		result, err := do(j, ctx, with)
		return result, j.waitForGitHub(ctx, err)
	})
}

func (j *job) waitForGitHub(ctx context.Context, err error) error {
	if unavailable, ok := errors.AsType[*tracker.Unavailable](err); ok && ctx.Err() == nil {
		wait := unavailable.Failure
		wait.RetryAt = j.db.Now().Add(time.Until(wait.RetryAt))
		return &failure{wait}
	}
	return err
}

func (j *job) github(ctx context.Context) (*tracker.GitHub, error) {
	if transport.IsURL(j.State.Repository) {
		return tracker.Open(j.Environ, j.Def.Config.GitHub, j.State.Repository)
	}
	return tracker.OpenIn(ctx, j.Environ, j.Def.Config.GitHub, j.State.Repository)
}

func (j *job) writer() tracker.Writer { return tracker.Writer{DB: j.db, Run: j.State.Run} }

// posted is the text of a creation.
type posted struct {
	Title, Body string
	Resend      int
}

func (j *job) textOf(p posted) tracker.Text {
	redactor := j.redactor()
	return tracker.Text{Title: string(redactor.Redact([]byte(p.Title))), Body: string(redactor.Redact([]byte(p.Body))), Resend: p.Resend}
}

// written is the result of a write to GitHub.
type written struct {
	Outcome string `json:"outcome"`
	Reason  string `json:"reason"`
	Ref     string `json:"ref"`
	Number  int    `json:"number"`
	URL     string `json:"url"`
	// Commit is what a close or a pull request is for, and Version that of an issue's text.
	Commit  domain.Commit `json:"commit,omitempty"`
	Version domain.Digest `json:"version,omitempty"`
	// Sends and Marker come with the outcome unclear.
	Sends  int    `json:"sends,omitempty"`
	Marker string `json:"marker,omitempty"`
}

func writtenIssue(outcome string, issue tracker.Issue) written {
	return written{Outcome: outcome, Ref: issue.Ref.String(), Number: issue.Ref.Number, URL: issue.URL, Version: issue.Version()}
}

// notWritten gives the outcome of an error that trying again will not change.
func notWritten(err error) (written, error) {
	if unclear, ok := errors.AsType[*tracker.Unclear](err); ok {
		return written{Outcome: "unclear", Reason: unclear.Error(), Sends: unclear.Sends, Marker: unclear.Marker}, nil
	}
	// The database's outage is a refusal too, and says nothing of GitHub.
	if refusal, ok := errors.AsType[*domain.Refusal](err); ok && refusal.Code != domain.Unavailable {
		return written{Outcome: "refused", Reason: refusal.Error()}, nil
	}
	return written{}, err
}

type issueCreation struct {
	posted
	Repository, Key string
}

func (j *job) createIssue(ctx context.Context, with issueCreation) (written, error) {
	if with.Key == "" {
		return written{}, errors.New("with.key is empty, and so would stand for every issue")
	}
	g, err := j.github(ctx)
	var repository contract.Repository
	if err == nil && with.Repository != "" {
		repository, err = contract.ParseRepository(with.Repository)
	}
	if err != nil {
		return notWritten(err)
	}
	creator, err := g.Creator(j.writer(), repository, with.Key)
	if err != nil {
		return notWritten(err)
	}
	issue, err := creator.Create(ctx, j.textOf(with.posted))
	if err != nil {
		return notWritten(err)
	}
	return writtenIssue("created", issue), j.db.Bind(ctx, j.State.Run, storage.BoundIssue, issue.Ref.String())
}

// checkBound refuses any issue but the run's one: that which its input names, or else the first that it created.
func (j *job) checkBound(ctx context.Context, g *tracker.GitHub, asked contract.Ref) error {
	created, err := j.db.Bindings(ctx, j.State.Run, storage.BoundIssue)
	if err != nil {
		return err
	}
	if asked, err = g.Resolve(asked); err != nil {
		return err
	}
	input, _ := j.Def.Inputs[boundInput].(string)
	for _, text := range slices.Concat([]string{input}, created) {
		if bound, err := contract.ParseRef(text); err == nil && bound.IsIssue() {
			if bound, err = g.Resolve(bound); err == nil && bound == asked {
				return nil
			}
			break
		}
	}
	return domain.Refuse(domain.Forbidden, "%s is not this run's issue.", asked).
		Then("A run closes only the issue that its input %s names, or else the first that it created.", boundInput)
}

type issueClosing struct {
	Ref     string
	Commit  domain.Commit
	Version domain.Digest
}

func (j *job) closeIssue(ctx context.Context, with issueClosing) (written, error) {
	g, err := j.github(ctx)
	if err != nil {
		return notWritten(err)
	}
	ref, err := contract.ParseRef(with.Ref)
	if err == nil {
		err = j.checkBound(ctx, g, ref)
	}
	if err != nil {
		return notWritten(err)
	}
	closer, err := g.Closer(j.writer(), ref)
	if err != nil {
		return notWritten(err)
	}
	issue, err := closer.Close(ctx, with.Commit, with.Version)
	if err != nil {
		return notWritten(err)
	}
	result := writtenIssue("closed", issue)
	result.Commit = with.Commit
	return result, nil
}

type pullOpening struct {
	posted
	Branch string
	Commit domain.Commit
}

func (j *job) openPull(ctx context.Context, with pullOpening) (written, error) {
	g, err := j.github(ctx)
	if err != nil {
		return notWritten(err)
	}
	opener, err := g.Opener(j.writer(), with.Branch)
	if err != nil {
		return notWritten(err)
	}
	pull, err := opener.Open(ctx, with.Commit, j.textOf(with.posted))
	if err != nil {
		return notWritten(err)
	}
	result := written{Outcome: "opened", Number: pull.Number, URL: pull.URL, Commit: pull.Head}
	return result, j.db.Bind(ctx, j.State.Run, storage.BoundPull, strconv.Itoa(pull.Number))
}

type pullStanding struct {
	Outcome     tracker.PullState `json:"outcome"`
	Number      int               `json:"number"`
	URL         string            `json:"url"`
	Base        string            `json:"base"`
	Head        domain.Commit     `json:"head"`
	MergeCommit domain.Commit     `json:"merge_commit"`
}

func (j *job) readPull(ctx context.Context, with struct{ Number int }) (pullStanding, error) {
	opened, err := j.db.Bindings(ctx, j.State.Run, storage.BoundPull)
	if err != nil {
		return pullStanding{}, err
	} else if !slices.Contains(opened, strconv.Itoa(with.Number)) {
		return pullStanding{}, domain.Refuse(domain.Forbidden, "Pull request %d is not one that this run opened.", with.Number).Then("Give the number from pull_open.")
	}
	g, err := j.github(ctx)
	if err != nil {
		return pullStanding{}, err
	}
	pull, err := g.ReadPull(ctx, with.Number)
	return pullStanding{pull.State, pull.Number, pull.URL, pull.Base, pull.Head, pull.MergeCommit}, err
}
