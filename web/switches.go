package web

import (
	"context"
	"net/http"

	"github.com/labstack/echo/v4"

	"chassis/domain"
	"chassis/storage"
	"chassis/views"
)

// GET /settings/switches
func (s *Server) showSwitches(c echo.Context) error { return s.renderSwitches(c, nil) }

func (s *Server) renderSwitches(c echo.Context, refusal *domain.Refusal) error {
	switches, err := s.db.SwitchesOff(c.Request().Context())
	if err != nil {
		return err
	}
	page := views.Switches{Refusal: refusal}
	for _, off := range switches {
		page.Off = append(page.Off, views.SwitchOff(off))
	}
	return render(c, statusOf(refusal), page)
}

func (s *Server) backToSwitches(c echo.Context, err error) error {
	return backTo(c, views.SwitchesPath, err, func(r *domain.Refusal) error { return s.renderSwitches(c, r) })
}

// toTheEnd lets a flip reach every run, also when the phone that sent it loses its connection.
func toTheEnd(c echo.Context) context.Context { return context.WithoutCancel(c.Request().Context()) }

// POST /settings/switches/off and on
func (s *Server) flip(off bool) echo.HandlerFunc {
	return func(c echo.Context) error {
		return s.backToSwitches(c, s.runner.Switch(toTheEnd(c), field(c, "name"), off, callerOf(c).Name))
	}
}

// POST /settings/switches/stop
func (s *Server) stopEverything(c echo.Context) error {
	return s.backToSwitches(c, s.runner.StopEverything(toTheEnd(c), callerOf(c).Name, field(c, "cancel") != ""))
}

// GET /api/v1/switches lists those that are off.
func (s *Server) listSwitches(c echo.Context) error {
	switches, err := s.db.SwitchesOff(c.Request().Context())
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, append([]storage.Switch{}, switches...))
}

// POST /api/v1/switches/:name/off and on
func (s *Server) flipFromAPI(off bool) echo.HandlerFunc {
	return func(c echo.Context) error {
		if err := s.runner.Switch(toTheEnd(c), param(c, "name"), off, callerOf(c).Name); err != nil {
			return err
		}
		return s.listSwitches(c)
	}
}

// POST /api/v1/stop
func (s *Server) stopEverythingFromAPI(c echo.Context) error {
	var body struct {
		Cancel bool `json:"cancel"`
	}
	if err := readJSON(c, &body); err != nil {
		return err
	}
	if err := s.runner.StopEverything(toTheEnd(c), callerOf(c).Name, body.Cancel); err != nil {
		return err
	}
	return s.listSwitches(c)
}
