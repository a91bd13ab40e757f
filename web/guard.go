package web

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"chassis/domain"
)

const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"manifest-src 'self'; worker-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

func securityHeaders(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		h := c.Response().Header()
		h.Set("Content-Security-Policy", contentPolicy)
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("X-Frame-Options", "DENY")
		// With no-referrer, browsers would send "Origin: null" from our own forms.
		h.Set("Referrer-Policy", "same-origin")
		h.Set("Cross-Origin-Opener-Policy", "same-origin")
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("Permissions-Policy", "camera=(), microphone=(), geolocation=()")
		h.Set("X-Robots-Tag", "noindex")
		h.Set("Cache-Control", "no-store")
		return next(c)
	}
}

// caller is who sent a request. User is zero for someone who is not signed in.
type caller struct {
	domain.User
	// token is the bearer token. A request that has one is never judged by its cookie.
	token  string
	bearer bool
	cookie
}

const callerKey = "caller"

func callerOf(c echo.Context) caller {
	who, _ := c.Get(callerKey).(caller)
	return who
}

// guard admits a request that has the role, comes from our own pages or has a token, and is small enough.
func (s *Server) guard(role domain.Role, bodyLimit int64) echo.MiddlewareFunc {
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			r := c.Request()
			writing := r.Method == http.MethodPost
			if (writing || c.IsWebSocket()) && !s.sameOrigin(r) {
				return domain.Refuse(domain.Forbidden, "The request came from another site.").
					Then("Open Chassis itself and try again. Behind a proxy, set CHASSIS_PUBLIC_URL to the address that people open.")
			}
			if err := s.identify(c, role); err != nil {
				return err
			}
			if writing {
				r.Body = http.MaxBytesReader(c.Response(), r.Body, bodyLimit)
				if err := s.checkForm(c); err != nil {
					return err
				}
			}
			return next(c)
		}
	}
}

func (s *Server) identify(c echo.Context, role domain.Role) error {
	var who caller
	// Other schemes are left alone: a proxy in front may ask for a password of its own.
	if scheme, token, _ := strings.Cut(c.Request().Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") && role != anyone {
		who.token, who.bearer = strings.TrimSpace(token), true
	} else {
		who.cookie = s.cookies.read(c.Request())
	}
	user, err := s.userOf(c.Request().Context(), who)
	if err == nil {
		who.User = user
	}
	c.Set(callerKey, who)
	switch {
	case role == anyone && domain.IsRefusal(err, domain.Unauthenticated):
		return nil
	case err == nil && role != anyone && !user.Role.Includes(role):
		return domain.Refuse(domain.Forbidden, "This needs the role %s, and %s has the role %s.", role, user.Name, user.Role).
			Then("Ask an admin for it.")
	}
	return err
}

// userOf looks the caller's credential up afresh.
func (s *Server) userOf(ctx context.Context, who caller) (domain.User, error) {
	switch {
	case who.bearer:
		return s.db.TokenUser(ctx, who.token)
	case who.session != "":
		return s.db.SessionUser(ctx, who.session)
	}
	return domain.User{}, domain.Refuse(domain.Unauthenticated, "Nobody is signed in.").
		Then("Sign in, or send the header Authorization: Bearer TOKEN. chassis token create NAME makes a token.")
}

// checkForm reads a page's form, and demands the CSRF token of any request that a cookie vouches for.
func (s *Server) checkForm(c echo.Context) error {
	r, who := c.Request(), callerOf(c)
	if !forProgram(c) {
		if err := r.ParseForm(); err != nil {
			return unreadableBody(err)
		}
	}
	switch {
	case who.bearer:
		return nil
	case who.csrf == "":
		return domain.Refuse(domain.Forbidden, "The browser did not send the cookie that came with the form.").
			Then("Allow cookies, open %s and try again.", s.base(c))
	case !who.accepts(cmp.Or(r.Header.Get("X-CSRF-Token"), r.PostForm.Get("csrf"))):
		return domain.Refuse(domain.Forbidden, "The form is out of date, or did not come from Chassis.").
			Then("Go back, reload the page and try again.")
	}
	return nil
}

// sameOrigin holds a websocket to the same rule as a POST. A page of another
// site cannot add X-Forwarded-Host to a request, so that header can be believed here.
func (s *Server) sameOrigin(r *http.Request) bool {
	return s.origins.Check(&http.Request{Method: http.MethodPost, URL: r.URL, Host: hostOf(r), Header: r.Header}) == nil
}

func hostOf(r *http.Request) string { return cmp.Or(firstValue(r, "X-Forwarded-Host"), r.Host) }

func firstValue(r *http.Request, header string) string {
	first, _, _ := strings.Cut(r.Header.Get(header), ",")
	return strings.TrimSpace(first)
}

// overHTTPS reports whether the browser's side of the connection is encrypted. A lie harms only the liar.
func (s *Server) overHTTPS(r *http.Request) bool {
	return r.TLS != nil || strings.HasPrefix(s.public, "https:") ||
		firstValue(r, "X-Forwarded-Proto") == "https" || strings.HasPrefix(r.Header.Get("Origin"), "https:")
}

// base is the address that links in a reply start with.
func (s *Server) base(c echo.Context) string {
	switch r := c.Request(); {
	case s.public != "":
		return s.public
	case s.overHTTPS(r):
		return "https://" + hostOf(r)
	default:
		return "http://" + hostOf(r)
	}
}
