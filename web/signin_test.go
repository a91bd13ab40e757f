package web

import (
	"fmt"
	"net/http"
	"net/url"
	"testing"
	"time"

	"github.com/coder/websocket"

	"chassis/domain"
	"chassis/web/socket"
	"chassis/web/throttle"
)

func TestSignInReturnsToTheLinkedPageOnly(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	ok(t, s.db.AddUser(t.Context(), "lead", domain.Approver, password))
	c := s.stranger()
	c.get("/e/run-f1?x=1").leadsTo("/signin?next=%2Fe%2Frun-f1%3Fx%3D1")
	c.get("/signin?next=%2Fe%2Frun-f1").says(`name="next" value="/e/run-f1"`)
	c.submit("/signin", "name", "lead", "password", "wrong", "next", "/e/run-f1").
		is(http.StatusUnauthorized).says("is wrong", `value="lead"`, `value="/e/run-f1"`)
	c.submit("/signin", "name", "nul\x00\xff", "password", "wrong").is(http.StatusUnauthorized)
	stale := c.csrf
	c.submit("/signin", "name", " LEAD ", "password", password, "next", "/e/run-f1").leadsTo("/e/run-f1")
	c.submit("/signout", "csrf", stale).is(http.StatusForbidden)

	for _, next := range []string{"//elsewhere.test", "https://elsewhere.test", `/\elsewhere.test`, "/\t/elsewhere.test", "javascript:1", "/a\r\nX: y"} {
		c.get("/signin?next=" + url.QueryEscape(next)).leadsTo("/")
	}

	// The session ends on the server, so a copy of the cookie is worth nothing.
	address, _ := url.Parse(s.url)
	copied := s.stranger()
	copied.http.Jar.SetCookies(address, c.http.Jar.Cookies(address))
	copied.get("/").is(http.StatusOK)
	c.get("/settings/devices")
	c.submit("/signout").leadsTo("/signin")
	copied.get("/").leadsTo("/signin")
	copied.with("Referer", s.url+"/runs/run").submit("/runs/run/pause").leadsTo("/signin?next=%2Fruns%2Frun")
	s.stranger().with("Cookie", s.cookies.name+"=garbage").get("/").leadsTo("/signin")
}

func TestLinksWorkOnce(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	token, err := s.db.CreateSetupLink(t.Context(), time.Hour)
	ok(t, err)
	first, second, setup := s.stranger(), s.stranger(), SetupPath(token, "")
	first.get("/signin").says("Nobody has an account yet")
	second.get(setup)
	first.get(SetupPath("guess", "")).is(http.StatusUnauthorized)
	first.submit(setup, "name", "lead", "password", "short").is(http.StatusBadRequest).says("too short", `value="lead"`)
	first.submit(setup, "name", "lead", "password", password).leadsTo("/")
	first.get("/settings/devices").says("An admin may do everything")
	second.submit(setup, "name", "late", "password", password).is(http.StatusUnauthorized)

	link := s.link("guest", domain.Viewer, "/runs/run")
	first.get(link).says("Continue as guest").lacks("data-submit")
	second.get(link).says("data-submit")
	second.submit(link).leadsTo("/runs/run")
	second.get(link).leadsTo("/runs/run")
	first.submit(link).is(http.StatusUnauthorized)
	s.stranger().get(link).is(http.StatusUnauthorized)
}

func TestWrongPasswordsAreLimited(t *testing.T) {
	t.Parallel()
	limits := func(set *settings) {
		set.adjust = func(s *Server) { s.byAccount, s.byAddress = throttle.New(2, time.Hour), throttle.New(3, time.Hour) }
	}
	from := func(s *site, address string) *client { return s.stranger().with("X-Forwarded-For", address) }

	t.Run("by account, from any address", func(t *testing.T) {
		s := newSite(t, limits, func(set *settings) { set.publicURL = "http://chassis.test" })
		ok(t, s.db.AddUser(t.Context(), "lead", domain.Admin, password))
		for range 4 {
			from(s, "192.0.2.1").signIn("lead", password).leadsTo("/")
		}
		from(s, "192.0.2.1").signIn("lead", "wrong").is(http.StatusUnauthorized)
		from(s, "192.0.2.2").signIn("LEAD", "wrong").is(http.StatusUnauthorized)
		r := from(s, "192.0.2.3").signIn("lead", password).is(http.StatusTooManyRequests).says("Try again in")
		if r.header.Get("Retry-After") == "" {
			t.Error("the refusal has no Retry-After")
		}
		s.person("lead", domain.Admin)

		// Only what our own proxy appended counts, and an IPv6 subnet is one party.
		for i, want := range []int{401, 401, 401, 429} {
			from(s, fmt.Sprintf("192.0.2.%d, 2001:db8::%d", 10+i, i)).signIn(fmt.Sprint("user", i), "wrong").is(want)
		}
		from(s, "192.0.2.9").signIn("user9", "wrong").is(http.StatusUnauthorized)
	})
	t.Run("by address, whatever it claims when there is no proxy", func(t *testing.T) {
		s := newSite(t, limits)
		for i, want := range []int{401, 401, 401, 429} {
			from(s, fmt.Sprint("192.0.2.", i)).signIn(fmt.Sprint("user", i), "wrong").is(want)
		}
	})
}

func TestTheCookieSuitsTheConnection(t *testing.T) {
	t.Parallel()
	cookieOf := func(c *client) *http.Cookie {
		cookie, err := http.ParseSetCookie(c.get("/signin").header.Get("Set-Cookie"))
		ok(t, err)
		if !cookie.HttpOnly || cookie.SameSite != http.SameSiteLaxMode || cookie.Path != "/" {
			t.Errorf("the cookie is %s", cookie)
		}
		return cookie
	}
	lan, public := newSite(t), newSite(t, func(set *settings) { set.publicURL = "https://Chassis.test:443/" })
	equal(t, "Secure over plain HTTP", cookieOf(lan.stranger()).Secure, false)
	equal(t, "Secure behind a TLS proxy", cookieOf(lan.stranger().with("X-Forwarded-Proto", "https")).Secure, true)
	equal(t, "Secure with an HTTPS public URL", cookieOf(public.stranger()).Secure, true)
	equal(t, "the public origin", public.public, "https://chassis.test")

	// One browser, and two servers on two ports of one host.
	other := newSite(t)
	here, there := lan.person("lead", domain.Admin), other.stranger()
	there.http.Jar = here.http.Jar
	link := other.link("guest", domain.Viewer, "/")
	there.get(link)
	there.submit(link).leadsTo("/")
	here.get("/settings/devices").is(http.StatusOK).says("lead")
	there.get("/settings/devices").is(http.StatusOK).says("guest")

	for _, address := range []string{"chassis.test", "ftp://chassis.test", "https://chassis.test/under", "https://"} {
		if _, err := New(Options{DB: lan.db, Runner: lan.runner, PublicURL: address}); !domain.IsRefusal(err, domain.Invalid) {
			t.Errorf("the public URL %q gave %v", address, err)
		}
	}
}

func TestRevokingEndsAccessAndOpenSockets(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.question("run")
	ok(t, s.db.AddUser(t.Context(), "lead", domain.Admin, password))
	phone, script := s.person("lead", domain.Admin), s.program("lead", domain.Admin)
	laptop, other := s.person("lead", domain.Admin), s.person("other", domain.Admin)
	page, stream := phone.socket("/live/runs/run"), script.socket("/api/v1/runs/run/stream")

	for _, path := range []string{"/settings/devices", "/settings/tokens"} {
		forms := laptop.get(path).matches(`action="([^"]+/revoke)"`)
		equal(t, "the number of things to revoke", len(forms), 1)
		s.person("peer", domain.Approver).submit(forms[0]).is(http.StatusNotFound)
		laptop.submit(forms[0]).leadsTo(path)
	}
	equal(t, "the page's close code", drain(t, page, nil), socket.AccessEnded)
	equal(t, "the stream's close code", drain(t, stream, nil), socket.AccessEnded)
	phone.get("/").leadsTo("/signin")
	script.get("/api/v1/runs").refused(http.StatusUnauthorized, domain.Unauthenticated)

	tablet := s.person("lead", domain.Admin)
	laptop.submit("/settings/devices/password", "current", "wrong", "password", "a new password").is(http.StatusBadRequest).says("current password is wrong")
	laptop.submit("/settings/devices/password", "current", password, "password", "short").is(http.StatusBadRequest).says("too short")
	tablet.get("/").is(http.StatusOK)
	laptop.submit("/settings/devices/password", "current", password, "password", "a new password").leadsTo("/settings/devices?done=password")
	laptop.get("/").is(http.StatusOK)
	tablet.get("/").leadsTo("/signin")
	tablet.signIn("lead", password).is(http.StatusUnauthorized)
	tablet.signIn("lead", "a new password").leadsTo("/")

	demoted := other.socket("/live/")
	ok(t, s.db.SetRole(t.Context(), "other", domain.Viewer))
	equal(t, "the close code after a change of role", drain(t, demoted, nil), websocket.StatusTryAgainLater)
}
