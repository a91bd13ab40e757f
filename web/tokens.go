package web

import (
	"github.com/labstack/echo/v4"

	"chassis/domain"
	"chassis/views"
)

// GET /settings/tokens
func (s *Server) showTokens(c echo.Context) error { return s.renderTokens(c, views.Tokens{}) }

// tokenOwner is whose tokens the caller may see and revoke. For an admin that is "", which is everyone.
func tokenOwner(c echo.Context) string {
	if who := callerOf(c); who.Role != domain.Admin {
		return who.Name
	}
	return ""
}

func (s *Server) renderTokens(c echo.Context, page views.Tokens) error {
	tokens, err := s.db.Tokens(c.Request().Context(), tokenOwner(c))
	if err != nil {
		return err
	}
	for _, token := range tokens {
		page.Tokens = append(page.Tokens, views.Token(token))
	}
	return render(c, statusOf(page.Refusal), page)
}

func (s *Server) backToTokens(c echo.Context, err error) error {
	return backTo(c, views.TokensPath, err, func(r *domain.Refusal) error { return s.renderTokens(c, views.Tokens{Refusal: r}) })
}

// POST /settings/tokens makes a token for the caller only, so that nobody acts under another's name.
func (s *Server) createToken(c echo.Context) error {
	if err := s.needConfirmedSession(c); err != nil {
		return s.backToTokens(c, err)
	}
	token, err := s.db.CreateToken(c.Request().Context(), callerOf(c).Name)
	if err != nil {
		return err
	}
	return s.renderTokens(c, views.Tokens{Created: token})
}

// POST /settings/tokens/:id/revoke
func (s *Server) revokeToken(c echo.Context) error {
	return s.backToTokens(c, s.db.RevokeToken(c.Request().Context(), tokenOwner(c), param(c, "id")))
}
