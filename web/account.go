package web

import (
	"context"
	"net/http"

	"github.com/labstack/echo/v4"

	"chassis/domain"
	"chassis/storage"
	"chassis/views"
)

// GET /account
func (s *Server) showAccount(c echo.Context) error { return s.renderAccount(c, nil) }

func (s *Server) renderAccount(c echo.Context, refusal *domain.Refusal) error {
	ctx, who := c.Request().Context(), callerOf(c)
	sessions, err := s.db.Sessions(ctx, who.Name)
	if err != nil {
		return err
	}
	tokens, err := s.db.Tokens(ctx, who.Name)
	if err != nil {
		return err
	}
	page := views.Account{PasswordChanged: c.QueryParam("changed") == "password", Refusal: refusal}
	for _, session := range sessions {
		page.Sessions = append(page.Sessions, views.Credential{
			ID: session.ID, Device: session.Device, Current: session.ID == storage.SessionID(who.session),
			CreatedAt: session.CreatedAt, LastUsed: session.LastSeen,
		})
	}
	for _, token := range tokens {
		page.Tokens = append(page.Tokens, views.Credential{ID: token.ID, CreatedAt: token.CreatedAt, LastUsed: token.LastUsed})
	}
	return render(c, statusOf(refusal), page)
}

// POST /account/password signs the user's other devices out.
func (s *Server) changePassword(c echo.Context) error {
	user, err := s.checkPassword(c, callerOf(c).Name, field(c, "current"))
	if domain.IsRefusal(err, domain.Unauthenticated) {
		err = domain.Refuse(domain.Invalid, "The current password is wrong.").Then("Try again, or ask an admin for a new password.")
	}
	if err == nil {
		err = s.db.SetPassword(c.Request().Context(), user.Name, field(c, "password"))
	}
	if refusal := refusalIn(err); refusal != nil {
		return s.renderAccount(c, refusal)
	}
	if err != nil {
		return err
	}
	return s.beginSession(c, user, "/account?changed=password")
}

// POST /account/sessions/:id/revoke and /account/tokens/:id/revoke
func (s *Server) revoke(end func(ctx context.Context, user, id string) error) echo.HandlerFunc {
	return func(c echo.Context) error {
		if err := end(c.Request().Context(), callerOf(c).Name, param(c, "id")); err != nil {
			return err
		}
		return c.Redirect(http.StatusSeeOther, "/account")
	}
}
