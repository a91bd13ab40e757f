package web

import (
	"encoding/json"
	"net/http"

	"github.com/labstack/echo/v4"

	"chassis/domain"
	"chassis/runner"
	"chassis/views"
)

func (s *Server) mountSchedules(get, post func(string, domain.Role, echo.HandlerFunc)) {
	const api = apiPrefix + "/schedules"
	get(views.SchedulesPath, domain.Viewer, s.showSchedules)
	get(views.NewSchedulePath, domain.Member, s.showNewSchedule)
	s.echo.POST(views.NewSchedulePath, s.addSchedule, s.guard(domain.Member, largeBody))
	post(views.SchedulesPath+"/:name/run", domain.Member, s.fireSchedule)
	get(api, domain.Viewer, s.listSchedules)
	s.echo.POST(api, s.addScheduleFromAPI, s.guard(domain.Member, largeBody))
	get(api+"/:name", domain.Viewer, s.readSchedule)
	post(api+"/:name/run", domain.Member, bodiless(s.fireScheduleFromAPI))

	for verb, change := range map[string]func(echo.Context) error{
		"pause": func(c echo.Context) error {
			return s.db.PauseSchedule(c.Request().Context(), param(c, "name"), callerOf(c).Name)
		},
		"resume": func(c echo.Context) error { return s.runner.ResumeSchedule(c.Request().Context(), param(c, "name")) },
		"remove": func(c echo.Context) error { return s.db.RemoveSchedule(c.Request().Context(), param(c, "name")) },
	} {
		post(views.SchedulesPath+"/:name/"+verb, domain.Member, func(c echo.Context) error {
			return s.backToSchedules(c, views.SchedulesPath, change(c))
		})
		post(api+"/:name/"+verb, domain.Member, bodiless(func(c echo.Context) error {
			if err := change(c); err != nil {
				return err
			}
			if verb == "remove" {
				return c.NoContent(http.StatusNoContent)
			}
			return s.readSchedule(c)
		}))
	}
}

// GET /settings/schedules
func (s *Server) showSchedules(c echo.Context) error { return s.renderSchedules(c, nil) }

func (s *Server) renderSchedules(c echo.Context, refusal *domain.Refusal) error {
	all, err := s.db.Schedules(c.Request().Context())
	if err != nil {
		return err
	}
	return render(c, statusOf(refusal), views.Schedules{All: all, Refusal: refusal})
}

func (s *Server) backToSchedules(c echo.Context, path string, err error) error {
	return backTo(c, path, err, func(r *domain.Refusal) error { return s.renderSchedules(c, r) })
}

// GET /settings/schedules/new
func (s *Server) showNewSchedule(c echo.Context) error {
	return s.renderNewSchedule(c, views.Start{Repository: c.QueryParam("repository")}, c.QueryParam("profile"))
}

func (s *Server) renderNewSchedule(c echo.Context, page views.Start, chosen string) error {
	page, err := s.withOffers(c, page, chosen)
	if err != nil {
		return err
	}
	return render(c, statusOf(page.Refusal), views.NewSchedule{Start: page})
}

// POST /settings/schedules/new gives a refused form back with all that was typed.
func (s *Server) addSchedule(c echo.Context) error {
	run, typed := typedRun(c)
	_, err := s.runner.AddSchedule(c.Request().Context(), runner.NewSchedule{Name: field(c, "name"), Cron: field(c, "cron"), Zone: field(c, "zone"), Run: run})
	return backTo(c, views.SchedulesPath, err, func(r *domain.Refusal) error {
		return s.renderNewSchedule(c, views.Start{Repository: run.Repository, Typed: typed, Refusal: r}, run.Profile)
	})
}

// POST /settings/schedules/:name/run
func (s *Server) fireSchedule(c echo.Context) error {
	run, err := s.runner.FireSchedule(c.Request().Context(), param(c, "name"), callerOf(c).Name)
	if err != nil {
		return s.backToSchedules(c, "", err)
	}
	return c.Redirect(http.StatusSeeOther, views.RunPath(run.State.Run))
}

// GET /api/v1/schedules
func (s *Server) listSchedules(c echo.Context) error {
	all, err := s.db.Schedules(c.Request().Context())
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, asList(all))
}

// GET /api/v1/schedules/:name
func (s *Server) readSchedule(c echo.Context) error {
	found, err := s.db.Schedule(c.Request().Context(), param(c, "name"))
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, found)
}

// POST /api/v1/schedules
func (s *Server) addScheduleFromAPI(c echo.Context) error {
	var body struct {
		Name       string                     `json:"name"`
		Cron       string                     `json:"cron"`
		Zone       string                     `json:"zone"`
		Repository string                     `json:"repository"`
		Profile    string                     `json:"profile"`
		Ref        string                     `json:"ref"`
		Provider   string                     `json:"provider"`
		Inputs     map[string]json.RawMessage `json:"inputs"`
	}
	if err := readJSON(c, &body); err != nil {
		return err
	}
	inputs, err := sentInputs(body.Inputs)
	if err != nil {
		return err
	}
	added, err := s.runner.AddSchedule(c.Request().Context(), runner.NewSchedule{Name: body.Name, Cron: body.Cron, Zone: body.Zone, Run: runner.Registered{
		Repository: body.Repository, Profile: body.Profile, Ref: body.Ref, Provider: body.Provider, By: callerOf(c).Name, Inputs: inputs,
	}})
	if err != nil {
		return err
	}
	c.Response().Header().Set("Location", s.base(c)+apiPrefix+"/schedules/"+added.Name)
	return c.JSON(http.StatusCreated, added)
}

// POST /api/v1/schedules/:name/run
func (s *Server) fireScheduleFromAPI(c echo.Context) error {
	run, err := s.runner.FireSchedule(c.Request().Context(), param(c, "name"), callerOf(c).Name)
	return s.replyWithNewRun(c, run, err)
}
