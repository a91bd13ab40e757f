package web

import (
	"context"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"chassis/domain/state"
	"chassis/storage"
	"chassis/views"
)

const runsPerGroup = 25

// GET /
func (s *Server) overviewScreen(c echo.Context) (screen, error) {
	show, err := oneOf(c, "show", views.ShowNeedsYou, views.ShowRunning, views.ShowWaiting, views.ShowClosed)
	search, cursor := strings.TrimSpace(c.QueryParam("q")), ""
	if show != "" {
		cursor = c.QueryParam("cursor")
	}
	return screen{load: func(ctx context.Context, _ int64) (content, error) {
		return s.overview(ctx, views.Overview{Search: search, Show: show, Paged: cursor != ""}, cursor)
	}}, err
}

func (s *Server) overview(ctx context.Context, page views.Overview, cursor string) (content, error) {
	var asking, stranded []state.Summary
	for _, group := range []struct {
		name   string
		into   *views.Group
		status state.Status
		wait   state.Wait
	}{
		{views.ShowNeedsYou, &page.NeedsYou, state.StatusWaiting, state.OnHuman},
		{views.ShowRunning, &page.Running, state.StatusRunning, ""},
		{views.ShowWaiting, &page.Waiting, state.StatusWaiting, ""},
		{views.ShowClosed, &page.Closed, state.StatusClosed, ""},
	} {
		// A run that is paused, or busy with other items, can have a question open too.
		shown := page.Show == "" || page.Show == group.name
		searched := !page.Paged && (page.Show == views.ShowNeedsYou && group.status != state.StatusClosed ||
			page.Show == views.ShowWaiting && group.status == state.StatusRunning)
		if !shown && !searched {
			continue
		}
		runs, next, err := s.runner.List(ctx, storage.Filter{
			Status: string(group.status), WaitingOn: string(group.wait), Search: page.Search, Before: cursor, Limit: runsPerGroup,
		})
		if err != nil {
			return nil, err
		}
		if shown {
			*group.into = views.Group{Runs: runs, Next: next}
		}
		for _, sum := range runs {
			if sum.Escalation != nil && !waitsOnHuman(sum) {
				asking = append(asking, sum)
			}
			if waitsForNode(sum) {
				stranded = append(stranded, sum)
			}
		}
	}
	if page.Show == "" || page.Show == views.ShowNeedsYou {
		page.NeedsYou.Runs = append(page.NeedsYou.Runs, asking...)
	}
	if page.Show == "" || page.Show == views.ShowWaiting {
		page.Waiting.Runs = slices.Concat(stranded, page.Waiting.Runs)
	}
	if page.Show == "" {
		page.Running.Runs = slices.DeleteFunc(page.Running.Runs, waitsForNode)
		page.Waiting.Runs = slices.DeleteFunc(page.Waiting.Runs, waitsOnHuman)
	}
	var err error
	page.Findings, err = s.db.CountOpenFindings(ctx)
	return page, err
}

func waitsOnHuman(sum state.Summary) bool {
	return sum.WaitingOn != nil && *sum.WaitingOn == state.OnHuman
}

// waitsForNode reports whether a run is running by its status alone.
func waitsForNode(sum state.Summary) bool {
	return sum.Status == state.StatusRunning && len(sum.Stranded) > 0
}
