package web

import (
	"context"
	"net/http"
	"slices"

	"github.com/labstack/echo/v4"

	"chassis/domain"
	"chassis/domain/runlog"
	"chassis/domain/state"
	"chassis/runner"
	"chassis/views"
)

const (
	recentDecisions = 6
	maxWords        = 4000
)

// GET /e/:id
func (s *Server) forkScreen(c echo.Context) (screen, error) {
	id := param(c, "id")
	runID, _ := state.RunOfFork(id)
	var fixed *views.ForkPage
	return screen{run: runID, load: func(ctx context.Context, _ int64) (content, error) {
		run, fork, err := s.runner.Question(ctx, id)
		if err != nil {
			return nil, err
		}
		if fixed == nil {
			fixed = s.describeQuestion(ctx, run, fork)
		}
		return s.forkPage(ctx, run, fork, *fixed)
	}}, nil
}

// POST /e/:id shows the page again when the answer is refused, with the reason and the note.
func (s *Server) answer(c echo.Context) error {
	ctx, id, note := c.Request().Context(), param(c, "id"), typedText(c, "note")
	_, fork, err := s.runner.Question(ctx, id)
	if err != nil {
		return err
	}
	user, choice := callerOf(c).User, views.ChoiceOf(fork, field(c, "choice"))
	_, err = s.runner.Answer(ctx, user, runner.Answer{
		Fork: id, Choice: choice, Digest: domain.Digest(field(c, "digest")), Note: note, Confirm: s.confirming(c, field(c, "password")),
	})
	if err == nil {
		return c.Redirect(http.StatusSeeOther, views.ForkPath(id))
	}
	refusal := refusalIn(err)
	if refusal == nil {
		return err
	}
	run, fork, err := s.runner.Question(ctx, id)
	if err != nil {
		return err
	}
	if refusal.Code == domain.AlreadyAnswered && fork.Person == user.Name && fork.Choice == choice && fork.Note == note {
		// The same button was pressed twice.
		return c.Redirect(http.StatusSeeOther, views.ForkPath(id))
	}
	page, err := s.forkPage(ctx, run, fork, *s.describeQuestion(ctx, run, fork))
	if err != nil {
		return err
	}
	page.Refusal, page.Note = refusal, note
	if fork.Status == state.Open && (refusal.Code == domain.Unconfirmed || refusal.Code == domain.RateLimited) {
		return s.askToConfirm(c, page, choice)
	}
	return render(c, statusOf(refusal), page)
}

// describeQuestion reads what stays the same for a question's whole life.
func (s *Server) describeQuestion(ctx context.Context, run runner.Run, fork *state.Fork) *views.ForkPage {
	page := &views.ForkPage{Worker: s.words(ctx, fork.Words), Changes: s.diffExcerpt(ctx, run, fork.Commit, fork.ID), Reach: map[string]views.Reach{}}
	s.citedClaims(ctx, run, fork.Cites, page)
	for _, choice := range fork.Choices {
		if choice.Widens == nil || len(choice.Widens.Write) == 0 || fork.Status != state.Open {
			continue
		}
		// A count that cannot be had must not keep a person from answering.
		if reach, err := s.runner.Reach(ctx, run, choice.Widens.Write); err == nil {
			page.Reach[choice.Name] = views.Reach(reach)
		} else {
			s.problem(ctx, err)
		}
	}
	return page
}

func (s *Server) forkPage(ctx context.Context, run runner.Run, fork *state.Fork, page views.ForkPage) (views.ForkPage, error) {
	entries, err := s.runner.History(ctx, run.State.Run, runner.HistoryFilter{Before: run.State.Seq + 1, Limit: 10 * recentDecisions})
	entries = slices.DeleteFunc(entries, func(e runlog.Sealed) bool { return e.DecidedBy == "" && len(e.Reasons) == 0 })
	page.Run, page.Fork, page.Advice = viewOf(run), fork, s.words(ctx, fork.Advice)
	page.Recent = entries[max(len(entries)-recentDecisions, 0):]
	return page, err
}

func (s *Server) words(ctx context.Context, result domain.Digest) views.Words {
	var members map[string]any
	s.readDocument(ctx, result, &members)
	reason, _ := members["reason"].(string)
	question, _ := members["question"].(string)
	return views.Words{Reason: domain.Clip(reason, maxWords), Question: domain.Clip(question, maxWords)}
}
