package web

import (
	"context"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"chassis/domain"
	"chassis/domain/runlog"
	"chassis/runner"
	"chassis/views"
)

// confirmedTime is how long after signing in, or confirming, a session may add ways to sign in.
const confirmedTime = 10 * time.Minute

// confirming checks the passkey in the posted form, or else the password, against the caller.
func (s *Server) confirming(c echo.Context, password string) runner.Confirm {
	return func(context.Context) (runlog.Proof, error) {
		name := callerOf(c).Name
		switch {
		case field(c, "passkey") != "":
			user, err := s.checkPasskey(c)
			if err == nil && user.Name != name {
				err = domain.Refuse(domain.Unconfirmed, "That passkey is not one of %s's.", name).Then("Use your own, or your password.")
			}
			return runlog.Passkey, stillSignedIn(err, domain.Unconfirmed)
		case password != "":
			_, err := s.checkPassword(c, name, password)
			if domain.IsRefusal(err, domain.Unauthenticated) {
				err = domain.Refuse(domain.Unconfirmed, "The password is wrong.").Then("Try again.")
			}
			return runlog.Password, err
		}
		return "", nil
	}
}

// stillSignedIn gives a failed passkey another code, since Unauthenticated would lead to the sign-in page.
func stillSignedIn(err error, code domain.Code) error {
	if refusal := refusalIn(err); refusal != nil && refusal.Code == domain.Unauthenticated {
		return &domain.Refusal{Code: code, Reason: refusal.Reason, Remedy: refusal.Remedy}
	}
	return err
}

// proofs says what the caller can confirm with.
func (s *Server) proofs(c echo.Context) (proofs views.Proofs, err error) {
	passkeys, err := s.db.Passkeys(c.Request().Context(), callerOf(c).Name)
	for _, p := range passkeys {
		if p.Host == s.address(c).Host() {
			proofs.PasskeyOrigin = s.passkeyOrigin(c)
		}
	}
	return proofs, err
}

// askToConfirm shows the second step of an irreversible answer. Being asked is no error; failing is.
func (s *Server) askToConfirm(c echo.Context, page views.ForkPage, choice string) error {
	if callerOf(c).bearer {
		return page.Refusal
	}
	proofs, err := s.proofs(c)
	if err != nil {
		return err
	}
	if field(c, "password")+field(c, "passkey") == "" {
		page.Refusal = nil
	}
	return render(c, statusOf(page.Refusal), views.ConfirmAnswer{Question: page, Choice: choice, Digest: field(c, "digest"), Proofs: proofs})
}

// needConfirmedSession keeps a cookie or a token that was found lying about from becoming a lasting way in.
func (s *Server) needConfirmedSession(c echo.Context) error {
	who := callerOf(c)
	if who.bearer {
		return domain.Refuse(domain.Invalid, "A token cannot do this.").Then("Sign in with a browser.")
	}
	recent, err := s.db.SessionConfirmed(c.Request().Context(), who.session, s.confirmedTime)
	if err == nil && !recent {
		return domain.Refuse(domain.Unconfirmed, "You signed in a while ago.").Then("Confirm that it is you on the page Devices, and try again.")
	}
	return err
}

// POST /settings/devices/confirm
func (s *Server) confirmSession(c echo.Context) error {
	ctx := c.Request().Context()
	proof, err := s.confirming(c, field(c, "password"))(ctx)
	switch {
	case err != nil:
	case proof == "":
		err = domain.Refuse(domain.Invalid, "The form has no password.").Then("Type it, or use a passkey.")
	default:
		err = s.db.ConfirmSession(ctx, callerOf(c).session)
	}
	return s.backToDevices(c, err, "")
}

// POST /settings/devices/confirmation lets any admin's session tighten the setting, and only a confirmed one loosen it.
func (s *Server) setConfirmation(c echo.Context) (err error) {
	setting := field(c, "confirmation")
	switch setting {
	case "on":
	case "off":
		err = s.needConfirmedSession(c)
	default:
		err = domain.Refuse(domain.Invalid, "The setting cannot be %q.", domain.Clip(setting, 40)).Then("Use on or off.")
	}
	if err == nil {
		err = s.db.RequireConfirmation(c.Request().Context(), setting == "on", callerOf(c).Name)
	}
	if err != nil {
		return s.backToDevices(c, err, "")
	}
	return c.Redirect(http.StatusSeeOther, views.DevicesPath+"#confirmation")
}
