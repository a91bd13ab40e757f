package web

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"chassis/domain"
	"chassis/domain/queue"
	"chassis/runner"
	"chassis/views"
)

// mountGoingOn adds the routes for notes, for new runs from a closed one, and for a run's archive.
func (s *Server) mountGoingOn(get, post func(string, domain.Role, echo.HandlerFunc)) {
	post("/runs/:id/notes", domain.Member, s.addNote)
	get("/runs/:id/rerun", domain.Viewer, func(c echo.Context) error { return s.renderRerun(c, nil) })
	post("/runs/:id/rerun", domain.Member, s.rerun)
	post("/runs/:id/continue", domain.Member, s.continueTasks)

	post(apiPrefix+"/runs/:id/notes", domain.Member, s.addNoteFromAPI)
	get(apiPrefix+"/runs/:id/rerun", domain.Viewer, s.listOpenings)
	post(apiPrefix+"/runs/:id/rerun", domain.Member, s.rerunFromAPI)
	post(apiPrefix+"/runs/:id/continue", domain.Member, s.continueFromAPI)
	get(apiPrefix+"/runs/:id/evidence/:digest", domain.Viewer, s.downloadEvidence)
	get(apiPrefix+"/runs/:id/export", domain.Viewer, s.exportRun)
	get(apiPrefix+"/runs/:id/verify", domain.Viewer, s.verifyRun)
}

// GET /runs/:id/rerun
func (s *Server) renderRerun(c echo.Context, refusal *domain.Refusal) error {
	ctx := c.Request().Context()
	run, err := s.runner.Load(ctx, param(c, "id"))
	if err != nil {
		return err
	}
	page := views.Rerun{Run: viewOf(run), Refusal: refusal, HasTasks: queue.StageOf(run.Profile) != nil}
	if page.Openings, err = s.runner.Openings(ctx, run); err != nil {
		return err
	}
	return render(c, statusOf(refusal), page)
}

// POST /runs/:id/rerun
func (s *Server) rerun(c echo.Context) error {
	run, err := s.runner.RerunRegistered(c.Request().Context(), runner.Rerun{Run: param(c, "id"), Gate: field(c, "gate"), By: callerOf(c).Name})
	return s.toNewRun(c, run, err)
}

// POST /runs/:id/continue
func (s *Server) continueTasks(c echo.Context) error {
	run, err := s.runner.ContinueRegistered(c.Request().Context(), param(c, "id"), "", callerOf(c).Name)
	return s.toNewRun(c, run, err)
}

func (s *Server) toNewRun(c echo.Context, run runner.Run, err error) error {
	if refusal := refusalIn(err); refusal != nil {
		return s.renderRerun(c, refusal)
	} else if err != nil {
		return err
	}
	return c.Redirect(http.StatusSeeOther, views.RunPath(run.State.Run))
}

// GET /api/v1/runs/:id/rerun
func (s *Server) listOpenings(c echo.Context) error {
	run, err := s.runner.Load(c.Request().Context(), param(c, "id"))
	if err != nil {
		return err
	}
	openings, err := s.runner.Openings(c.Request().Context(), run)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, openings)
}

// POST /api/v1/runs/:id/rerun
func (s *Server) rerunFromAPI(c echo.Context) error {
	var body struct {
		Gate string `json:"gate"`
		ID   string `json:"id"`
	}
	if err := readJSON(c, &body); err != nil {
		return err
	}
	run, err := s.runner.RerunRegistered(c.Request().Context(), runner.Rerun{Run: param(c, "id"), Gate: body.Gate, ID: body.ID, By: callerOf(c).Name})
	return s.replyWithNewRun(c, run, err)
}

// POST /api/v1/runs/:id/continue
func (s *Server) continueFromAPI(c echo.Context) error {
	var body struct {
		ID string `json:"id"`
	}
	if err := readJSON(c, &body); err != nil {
		return err
	}
	run, err := s.runner.ContinueRegistered(c.Request().Context(), param(c, "id"), body.ID, callerOf(c).Name)
	return s.replyWithNewRun(c, run, err)
}

func (s *Server) replyWithNewRun(c echo.Context, run runner.Run, err error) error {
	if err != nil {
		return err
	}
	c.Response().Header().Set("Location", s.base(c)+apiPrefix+views.RunPath(run.State.Run))
	return s.replyWithRun(c, http.StatusCreated, run)
}
