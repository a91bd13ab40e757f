package web

import (
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/skip2/go-qrcode"

	"chassis/runner/reach"
	"chassis/views"
)

// PairingLife is how long a pairing code works.
const PairingLife = 5 * time.Minute

// PairPath is the path in a pairing code. Its token is a one-time sign-in link's.
func PairPath(token string) string { return "/pair/" + url.PathEscape(token) }

func (s *Server) address(c echo.Context) reach.Address { return reach.Address(s.base(c)) }

// POST /settings/devices/pair shows the code in its reply, so that no address in the history leads to it.
func (s *Server) offerPairing(c echo.Context) error {
	if err := s.needConfirmedSession(c); err != nil {
		return s.backToDevices(c, err, "")
	}
	token, err := s.db.CreateSignInLink(c.Request().Context(), callerOf(c).Name, PairingLife)
	if err != nil {
		return err
	}
	link := s.base(c) + PairPath(token)
	code, err := qrcode.New(link, qrcode.Medium)
	if err != nil {
		return fmt.Errorf("draw the pairing code: %w", err)
	}
	return render(c, http.StatusOK, views.PairingCode{Link: link, Modules: code.Bitmap(), Life: PairingLife, Shortfall: s.address(c).Shortfall()})
}

// GET /pair/:token spends nothing and presses no button: a scanner's own preview must not become the paired browser.
func (s *Server) showPairing(c echo.Context) error {
	user, err := s.db.CheckSignInLink(c.Request().Context(), param(c, "token"))
	if err != nil {
		return err
	}
	if err := s.ensureCookie(c); err != nil {
		return err
	}
	return render(c, http.StatusOK, views.Pairing{User: user})
}

// POST /pair/:token
func (s *Server) completePairing(c echo.Context) error {
	user, err := s.db.SpendSignInLink(c.Request().Context(), param(c, "token"))
	if err != nil {
		return err
	}
	return s.beginSession(c, user, views.DevicesPath+"?done=paired")
}
