package web

import (
	"context"
	"net/http"

	"github.com/labstack/echo/v4"

	"chassis/domain"
	"chassis/static"
	"chassis/storage"
	"chassis/views"
)

// mounter adds a route with the least role that may use it.
type mounter = func(path string, role domain.Role, h echo.HandlerFunc)

// mountDevices lists the routes of the installable app, and of the ways to sign in on a device.
func (s *Server) mountDevices(get, post mounter) {
	// These must work without the database and whoever asks, so they have no guard.
	reading := []string{http.MethodGet, http.MethodHead}
	s.echo.Match(reading, static.ManifestPath, serveManifest)
	s.echo.Match(reading, static.ServiceWorkerPath, serveServiceWorker)
	s.echo.Match(reading, static.OfflinePath, showOffline)
	for _, asset := range static.OnDemand() {
		s.echo.Match(reading, asset.Path, serveAsset(asset))
	}

	get("/pair/:token", anyone, s.showPairing)
	post("/pair/:token", anyone, s.completePairing)
	post(apiPrefix+"/passkeys/challenge", anyone, s.challengePasskey)
	post(apiPrefix+"/passkeys/options", domain.Viewer, s.offerPasskey)

	const page = views.DevicesPath
	get(page, domain.Viewer, s.showDevices)
	post(page+"/confirm", domain.Viewer, s.confirmSession)
	post(page+"/pair", domain.Viewer, s.offerPairing)
	post(page+"/password", domain.Viewer, s.changePassword)
	post(page+"/passkeys", domain.Viewer, s.addPasskey)
	post(page+"/passkeys/:id/revoke", domain.Viewer, s.revoke(s.db.RemovePasskey))
	post(page+"/sessions/:id/revoke", domain.Viewer, s.revoke(s.db.RevokeDevice))
	post(page+"/push/:id/revoke", domain.Viewer, s.revoke(s.db.RevokeSubscription))
	post(page+"/push/:id/test", domain.Viewer, s.testPush)
	post(page+"/confirmation", domain.Admin, s.setConfirmation)
}

// GET /settings/devices
func (s *Server) showDevices(c echo.Context) error { return s.renderDevices(c, nil) }

// backToDevices ends one of the page's forms: with its refusal, or with a word for what was done.
func (s *Server) backToDevices(c echo.Context, err error, done string) error {
	switch refusal := refusalIn(err); {
	case refusal != nil && !callerOf(c).bearer:
		return s.renderDevices(c, refusal)
	case err != nil:
		return err
	case done != "":
		return c.Redirect(http.StatusSeeOther, views.DevicesPath+"?done="+done)
	}
	return c.Redirect(http.StatusSeeOther, views.DevicesPath)
}

func (s *Server) renderDevices(c echo.Context, refusal *domain.Refusal) error {
	ctx := c.Request().Context()
	page := views.Devices{Done: c.QueryParam("done"), Refusal: refusal, PasskeyOrigin: s.passkeyOrigin(c), Shortfall: s.address(c).Shortfall()}
	if err := s.listCredentials(c, &page); err != nil {
		return err
	}
	setting, err := s.db.Confirmation(ctx)
	if err != nil {
		return err
	}
	page.Confirmation = views.Confirmation(setting)
	if page.Confirmed, err = s.db.SessionConfirmed(ctx, callerOf(c).session, s.confirmedTime); err != nil {
		return err
	}
	if page.Push, err = s.pushDevices(c); err != nil {
		return err
	}
	if page.Proofs, err = s.proofs(c); err != nil {
		return err
	}
	return render(c, statusOf(refusal), page)
}

func (s *Server) listCredentials(c echo.Context, page *views.Devices) error {
	ctx, who := c.Request().Context(), callerOf(c)
	sessions, err := s.db.Sessions(ctx, who.Name)
	if err != nil {
		return err
	}
	for _, session := range sessions {
		page.Sessions = append(page.Sessions, views.Credential{
			ID: session.ID, Device: session.Device, Current: session.ID == storage.SessionID(who.session),
			CreatedAt: session.CreatedAt, LastUsed: session.LastSeen,
		})
	}
	passkeys, err := s.db.Passkeys(ctx, who.Name)
	if err != nil {
		return err
	}
	for _, p := range passkeys {
		listed := views.Credential{ID: p.ID, Device: p.Device, CreatedAt: p.CreatedAt, LastUsed: p.LastUsed}
		if p.Host != s.address(c).Host() {
			listed.Elsewhere = p.Host
		}
		page.Passkeys = append(page.Passkeys, listed)
	}
	return nil
}

// POST /settings/devices/password signs the user's other devices out.
func (s *Server) changePassword(c echo.Context) error {
	user, err := s.checkPassword(c, callerOf(c).Name, field(c, "current"))
	if domain.IsRefusal(err, domain.Unauthenticated) {
		err = domain.Refuse(domain.Invalid, "The current password is wrong.").Then("Try again, or ask an admin for a new password.")
	}
	if err == nil {
		err = s.db.SetPassword(c.Request().Context(), user.Name, field(c, "password"))
	}
	if err != nil {
		return s.backToDevices(c, err, "")
	}
	return s.beginSession(c, user, views.DevicesPath+"?done=password")
}

// POST /settings/devices/KIND/:id/revoke
func (s *Server) revoke(end func(ctx context.Context, user, id string) error) echo.HandlerFunc {
	return func(c echo.Context) error {
		return s.backToDevices(c, end(c.Request().Context(), callerOf(c).Name, param(c, "id")), "")
	}
}
