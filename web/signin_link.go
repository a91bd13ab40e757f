package web

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"chassis/domain"
	"chassis/views"
)

// GET /signin/:token spends nothing, because link previews fetch it too.
func (s *Server) showSignInLink(c echo.Context) error {
	present := callerOf(c).Name
	user, err := s.db.CheckSignInLink(c.Request().Context(), param(c, "token"))
	if present != "" && domain.IsRefusal(err, domain.Unauthenticated) {
		return c.Redirect(http.StatusSeeOther, localPath(c.QueryParam("next")))
	}
	if err != nil {
		return err
	}
	if err := s.ensureCookie(c); err != nil {
		return err
	}
	// Someone who is signed in becomes another user only by pressing the button.
	return render(c, http.StatusOK, views.SignInLink{User: user, Automatic: present == "" || present == user.Name})
}

// POST /signin/:token
func (s *Server) spendSignInLink(c echo.Context) error {
	user, err := s.db.SpendSignInLink(c.Request().Context(), param(c, "token"))
	if err != nil {
		return err
	}
	return s.beginSession(c, user, c.QueryParam("next"))
}
