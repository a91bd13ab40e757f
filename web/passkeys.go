package web

import (
	"fmt"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"chassis/domain"
	"chassis/web/passkey"
)

// challengeBurst is how many passkey challenges an address may ask for at once. One a second follows.
const challengeBurst = 60

// ceremony ties a challenge to this browser, to the form that it is for, and to the choice in that form.
func (s *Server) ceremony(c echo.Context, action, choice string) (*passkey.Ceremony, error) {
	return passkey.For(s.db, s.address(c), fmt.Sprintf("%q", []string{callerOf(c).csrf, action, choice}))
}

// passkeyOrigin is the one address at which passkeys work, or empty if there is none.
func (s *Server) passkeyOrigin(c echo.Context) string {
	if _, err := s.ceremony(c, "", ""); err != nil {
		return ""
	}
	return s.base(c)
}

func (s *Server) limitChallenges(c echo.Context) error {
	if s.challenges.Take(network(c.RealIP()), time.Now()) > 0 {
		c.Response().Header().Set("Retry-After", "1")
		return domain.Refuse(domain.RateLimited, "There have been too many attempts with passkeys.").Then("Try again in a moment.")
	}
	return nil
}

// POST /api/v1/passkeys/challenge
func (s *Server) challengePasskey(c echo.Context) error {
	var form struct {
		Action string `json:"action"`
		Choice string `json:"choice"`
	}
	if err := readJSON(c, &form); err != nil {
		return err
	}
	ceremony, err := s.ceremony(c, form.Action, form.Choice)
	if err != nil {
		return err
	}
	if err := s.limitChallenges(c); err != nil {
		return err
	}
	options, err := ceremony.BeginUse(c.Request().Context(), callerOf(c).Name)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, options)
}

// checkPasskey returns the user whose passkey signed the posted form.
func (s *Server) checkPasskey(c echo.Context) (domain.User, error) {
	ceremony, err := s.ceremony(c, c.Request().URL.EscapedPath(), field(c, "choice"))
	if err != nil {
		return domain.User{}, err
	}
	return ceremony.FinishUse(c.Request().Context(), field(c, "passkey"))
}

// enrolment is the ceremony that creates a passkey, which only a confirmed session may have.
func (s *Server) enrolment(c echo.Context) (*passkey.Ceremony, error) {
	if err := s.needConfirmedSession(c); err != nil {
		return nil, err
	}
	return s.ceremony(c, "", "")
}

// POST /api/v1/passkeys/options
func (s *Server) offerPasskey(c echo.Context) error {
	ceremony, err := s.enrolment(c)
	if err != nil {
		return err
	}
	if err := s.limitChallenges(c); err != nil {
		return err
	}
	options, err := ceremony.BeginCreation(c.Request().Context(), callerOf(c).Name)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, options)
}

// POST /settings/devices/passkeys
func (s *Server) addPasskey(c echo.Context) error {
	ceremony, err := s.enrolment(c)
	if err == nil {
		err = ceremony.FinishCreation(c.Request().Context(), callerOf(c).Name, c.Request().UserAgent(), field(c, "passkey"))
	}
	return s.backToDevices(c, stillSignedIn(err, domain.Invalid), "passkey")
}
