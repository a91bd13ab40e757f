package web

import (
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"chassis/domain"
	"chassis/views"
)

// GET /setup/:token
func (s *Server) showSetup(c echo.Context) error {
	if err := s.db.CheckSetupLink(c.Request().Context(), param(c, "token")); err != nil {
		return err
	}
	if err := s.ensureCookie(c); err != nil {
		return err
	}
	return render(c, http.StatusOK, views.Setup{})
}

// POST /setup/:token
func (s *Server) completeSetup(c echo.Context) error {
	ctx, token, name := c.Request().Context(), param(c, "token"), strings.TrimSpace(field(c, "name"))
	// The link is checked first, so that a stranger cannot have passwords hashed.
	if err := s.db.CheckSetupLink(ctx, token); err != nil {
		return err
	}
	user, err := s.db.CompleteSetup(ctx, token, name, field(c, "password"))
	if domain.IsRefusal(err, domain.Invalid) {
		return render(c, http.StatusBadRequest, views.Setup{Name: domain.Clip(name, 64), Refusal: refusalIn(err)})
	}
	if err != nil {
		return err
	}
	return s.beginSession(c, user, c.QueryParam("next"))
}
