package web

import (
	"math"
	"net/http"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"chassis/domain"
	"chassis/storage"
	"chassis/views"
)

// How many wrong passwords in a row an account and an address may have.
const (
	accountBurst = 10
	addressBurst = 30
)

// GET /signin
func (s *Server) showSignIn(c echo.Context) error {
	next := localPath(c.QueryParam("next"))
	if callerOf(c).Name != "" {
		return c.Redirect(http.StatusSeeOther, next)
	}
	users, err := s.db.Users(c.Request().Context())
	if err != nil {
		return err
	}
	if err := s.ensureCookie(c); err != nil {
		return err
	}
	return render(c, http.StatusOK, views.SignIn{Next: next, NoUsers: len(users) == 0, PasskeyOrigin: s.passkeyOrigin(c)})
}

// POST /signin
func (s *Server) signIn(c echo.Context) error {
	name, next := strings.TrimSpace(field(c, "name")), localPath(field(c, "next"))
	var user domain.User
	var err error
	if field(c, "passkey") != "" {
		user, err = s.checkPasskey(c)
	} else {
		user, err = s.checkPassword(c, name, field(c, "password"))
	}
	if refusal := refusalIn(err); refusal != nil && refusal.Code != domain.Unavailable {
		return render(c, statusOf(refusal), views.SignIn{Name: domain.Clip(name, 64), Next: next, Refusal: refusal, PasskeyOrigin: s.passkeyOrigin(c)})
	}
	if err != nil {
		return err
	}
	return s.beginSession(c, user, next)
}

// POST /signout also ends the pushes that the session turned on.
func (s *Server) signOut(c echo.Context) error {
	who := callerOf(c)
	if err := s.db.RevokeDevice(c.Request().Context(), who.Name, storage.SessionID(who.session)); err != nil && !domain.IsRefusal(err, domain.NotFound) {
		return err
	}
	if err := s.setCookie(c, ""); err != nil {
		return err
	}
	return c.Redirect(http.StatusSeeOther, "/signin")
}

// checkPassword pays for a guess before making it, so that guesses at once are
// limited too. A right one is given back.
func (s *Server) checkPassword(c echo.Context, name, password string) (domain.User, error) {
	account, address, now := strings.ToLower(name), network(c.RealIP()), time.Now()
	wait := s.byAddress.Take(address, now)
	if wait == 0 {
		if wait = s.byAccount.Take(account, now); wait > 0 {
			s.byAddress.Return(address)
		}
	}
	if wait > 0 {
		seconds := int(math.Ceil(wait.Seconds()))
		c.Response().Header().Set("Retry-After", strconv.Itoa(seconds))
		return domain.User{}, domain.Refuse(domain.RateLimited, "There have been too many wrong passwords.").
			Then("Try again in %s.", domain.Plural(seconds, "second"))
	}
	user, err := s.db.CheckPassword(c.Request().Context(), name, password)
	if err == nil || domain.IsRefusal(err, domain.Unavailable) {
		s.byAccount.Return(account)
		s.byAddress.Return(address)
	}
	return user, err
}

// network is what one party holds: an IPv4 address, or a whole IPv6 subnet.
func network(ip string) string {
	address, err := netip.ParseAddr(ip)
	if err != nil || address.Unmap().Is4() {
		return address.Unmap().String()
	}
	return netip.PrefixFrom(address, 64).Masked().String()
}
