package web

import (
	"context"
	"net/http"

	"github.com/labstack/echo/v4"

	"chassis/domain"
	"chassis/runner"
	"chassis/views"
)

// steer is one thing that a member can do to an open run.
type steer func(ctx context.Context, run, by, note string) (runner.Run, error)

// steering names each, as its routes end.
func (s *Server) steering() map[string]steer {
	noteless := func(act func(context.Context, string, string) (runner.Run, error)) steer {
		return func(ctx context.Context, run, by, note string) (runner.Run, error) {
			if note != "" {
				return runner.Run{}, domain.Refuse(domain.Invalid, "Only a cancellation takes a note.").Then("Leave it out.")
			}
			return act(ctx, run, by)
		}
	}
	return map[string]steer{
		"pause":  noteless(s.runner.Pause),
		"resume": noteless(s.runner.Resume),
		"cancel": s.runner.Cancel,
	}
}

// POST /runs/:id/pause, resume and cancel
func (s *Server) steerFromPage(act steer) echo.HandlerFunc {
	return func(c echo.Context) error {
		id := param(c, "id")
		// Stale says that someone did the same a moment ago, which the run's page shows.
		if _, err := act(c.Request().Context(), id, callerOf(c).Name, typedText(c, "note")); err != nil && !domain.IsRefusal(err, domain.Stale) {
			return err
		}
		return c.Redirect(http.StatusSeeOther, views.RunPath(id))
	}
}

// POST /api/v1/runs/:id/pause, resume and cancel
func (s *Server) steerFromAPI(act steer) echo.HandlerFunc {
	return func(c echo.Context) error {
		var body struct {
			Note string `json:"note"`
		}
		if err := readJSON(c, &body); err != nil {
			return err
		}
		run, err := act(c.Request().Context(), param(c, "id"), callerOf(c).Name, body.Note)
		if err != nil {
			return err
		}
		return s.replyWithRun(c, http.StatusOK, run)
	}
}
