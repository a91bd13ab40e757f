package web

import (
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
	"time"

	"chassis/domain"
	"chassis/static"
	"chassis/storage/pgtest"
)

// leastRole is written apart from the routes, so that a slip in either shows.
var leastRole = map[string]domain.Role{
	"GET /healthz": anyone, "GET /signin": anyone, "POST /signin": anyone,
	"GET /signin/:token": anyone, "POST /signin/:token": anyone, "GET /setup/:token": anyone, "POST /setup/:token": anyone,
	"GET " + static.Styles.Path: anyone, "GET " + static.Script.Path: anyone, "GET " + static.Icon.Path: anyone,

	"GET /": domain.Viewer, "GET /runs/:id": domain.Viewer, "GET /e/:id": domain.Viewer,
	"GET /runs/:id/gates/:gate": domain.Viewer, "GET /runs/:id/work/:work": domain.Viewer, "GET /runs/:id/surfaces": domain.Viewer,
	"GET /live/": domain.Viewer, "GET /live/runs/:id": domain.Viewer, "GET /live/e/:id": domain.Viewer,
	"GET /live/runs/:id/gates/:gate": domain.Viewer, "GET /live/runs/:id/work/:work": domain.Viewer,
	"GET /runs/:id/evidence/:digest": domain.Viewer, "GET /runs/:id/diff": domain.Viewer, "GET /metrics": domain.Viewer,
	"GET /runs/:id/findings": domain.Viewer, "GET /runs/:id/repairs": domain.Viewer, "GET /runs/:id/scorecard": domain.Viewer,
	"GET /live/runs/:id/findings": domain.Viewer, "GET /live/runs/:id/repairs": domain.Viewer, "GET /live/runs/:id/scorecard": domain.Viewer,
	"GET /runs/:id/report": domain.Viewer, "GET /api/v1/runs/:id/report": domain.Viewer, "GET /api/v1/runs/:id/findings": domain.Viewer,
	"GET /settings": domain.Viewer, "GET /settings/devices": domain.Viewer, "POST /settings/devices/password": domain.Viewer, "POST /signout": domain.Viewer,
	"POST /settings/devices/sessions/:id/revoke": domain.Viewer,
	"GET /manifest.webmanifest":                  anyone, "GET /service-worker.js": anyone, "GET /offline": anyone,
	"GET " + static.DeviceScript.Path: anyone, "GET " + static.SmallAppIcon.Path: anyone, "GET " + static.LargeAppIcon.Path: anyone,
	"GET /pair/:token": anyone, "POST /pair/:token": anyone, "POST /settings/devices/pair": domain.Viewer,
	"POST /api/v1/passkeys/challenge": anyone, "POST /api/v1/passkeys/options": domain.Viewer,
	"POST /settings/devices/passkeys": domain.Viewer, "POST /settings/devices/passkeys/:id/revoke": domain.Viewer,
	"POST /settings/devices/push/:id/revoke": domain.Viewer, "POST /settings/devices/push/:id/test": domain.Viewer,
	"POST /settings/devices/confirm": domain.Viewer, "POST /settings/devices/confirmation": domain.Admin,

	"GET /api/v1/runs": domain.Viewer, "GET /api/v1/runs/:id": domain.Viewer,
	"GET /api/v1/runs/:id/log": domain.Viewer, "GET /api/v1/runs/:id/stream": domain.Viewer,
	"GET /api/v1/push/key": domain.Viewer, "POST /api/v1/push/subscriptions": domain.Viewer, "POST /api/v1/push/subscriptions/remove": domain.Viewer,

	"GET /start": domain.Member, "POST /start": domain.Member, "POST /api/v1/runs": domain.Member,
	"POST /runs/:id/pause": domain.Member, "POST /runs/:id/resume": domain.Member, "POST /runs/:id/cancel": domain.Member,
	"POST /api/v1/runs/:id/pause": domain.Member, "POST /api/v1/runs/:id/resume": domain.Member, "POST /api/v1/runs/:id/cancel": domain.Member,

	"GET /runs/:id/tasks": domain.Viewer, "GET /live/runs/:id/tasks": domain.Viewer, "GET /api/v1/runs/:id/tasks": domain.Viewer,
	"GET /runs/:id/tasks/:position": domain.Viewer, "GET /live/runs/:id/tasks/:position": domain.Viewer,
	"POST /runs/:id/tasks": domain.Member, "POST /api/v1/runs/:id/unblock": domain.Member,
	"POST /api/v1/runs/:id/inputs/:name": domain.Member, "POST /api/v1/runs/:id/inputs/:name/items": domain.Member,

	"POST /runs/:id/notes": domain.Member, "GET /runs/:id/rerun": domain.Viewer, "POST /runs/:id/rerun": domain.Member, "POST /runs/:id/continue": domain.Member,
	"POST /api/v1/runs/:id/notes": domain.Member, "POST /api/v1/runs/:id/continue": domain.Member,
	"GET /api/v1/runs/:id/rerun": domain.Viewer, "POST /api/v1/runs/:id/rerun": domain.Member,
	"GET /api/v1/runs/:id/evidence/:digest": domain.Viewer, "GET /api/v1/runs/:id/export": domain.Viewer, "GET /api/v1/runs/:id/verify": domain.Viewer,

	"POST /mcp": domain.Member, "POST /api/v1/operator/stop": domain.Member, "POST /api/v1/operator/ask": domain.Member,

	"POST /e/:id": domain.Approver, "POST /api/v1/escalations/:id/answer": domain.Approver,
}

var pathParameter = regexp.MustCompile(`:[a-z]+`)

func TestEveryRouteAgainstEveryRole(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	type visitor struct {
		name string
		role domain.Role
		*client
	}
	visitors := []visitor{{"a stranger", anyone, s.stranger()}}
	visitors[0].get("/signin")
	for _, role := range domain.Roles() {
		visitors = append(visitors, visitor{"a token", role, s.program(string(role), role)}, visitor{"a session", role, s.person(string(role), role)})
	}
	for _, route := range s.echo.Routes() {
		needed, listed := leastRole[strings.Replace(route.Method, "HEAD", "GET", 1)+" "+route.Path]
		if !listed {
			t.Errorf("%s %s is not in this test's table", route.Method, route.Path)
		}
		path := pathParameter.ReplaceAllString(route.Path, "1")
		isJSON := strings.HasPrefix(path, "/api/") || strings.HasPrefix(path, "/live/") || path == "/metrics" || path == MCPPath
		for _, v := range visitors {
			c := v.client
			if path == "/signout" && v.name == "a session" {
				c = s.person(string(v.role), v.role)
			}
			if needed == anyone && v.name == "a token" {
				continue
			}
			r := c.with("X-CSRF-Token", c.csrf).do(route.Method, path, "", "")
			toSignIn := r.status == http.StatusSeeOther && strings.HasPrefix(r.header.Get("Location"), "/signin") && path != "/signout"
			var right bool
			switch {
			case needed == anyone:
				right = !toSignIn && r.status != http.StatusForbidden && r.status < 500
			case v.role == anyone && isJSON:
				right = r.status == http.StatusUnauthorized && r.header.Get("Content-Type") == "application/json"
			case v.role == anyone:
				right = r.status == http.StatusSeeOther && strings.HasPrefix(r.header.Get("Location"), "/signin")
			case !v.role.Includes(needed):
				right = r.status == http.StatusForbidden
			default:
				right = !toSignIn && r.status != http.StatusUnauthorized && r.status != http.StatusForbidden && r.status < 500
			}
			if !right {
				t.Errorf("%s gave %d to %s of the role %q: %s", r.request, r.status, v.name, v.role, r.text())
			}
		}
	}
}

func TestAPostNeedsOurOriginAndItsOwnFormToken(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	asked := s.question("run")
	lead, other := s.person("lead", domain.Admin), s.person("other", domain.Admin)
	answer := []string{"choice", "hold", "digest", string(asked.Digest)}

	for _, route := range s.echo.Routes() {
		if route.Method == http.MethodPost {
			path := pathParameter.ReplaceAllString(route.Path, "run")
			lead.submit(path, "csrf", "").is(http.StatusForbidden)
			lead.with("X-CSRF-Token", lead.csrf).with("Origin", "http://elsewhere.test").submit(path).is(http.StatusForbidden)
		}
	}
	page := "/e/" + asked.ID
	lead.submit(page, append(answer, "csrf", other.csrf)...).is(http.StatusForbidden)
	lead.submit(page+"?csrf="+lead.csrf, append(answer, "csrf", "")...).is(http.StatusForbidden)
	for _, header := range [][2]string{{"Origin", "null"}, {"Origin", "http://127.0.0.1:1"}, {"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"}} {
		lead.with(header[0], header[1]).submit(page, answer...).is(http.StatusForbidden).says("another site")
		for _, socket := range []string{"/live/runs/run", "/api/v1/runs/run/stream"} {
			_, status := lead.with(header[0], header[1]).dial(socket)
			equal(t, "the status of a socket from "+header[1], status, http.StatusForbidden)
		}
	}
	// A wrong token is not made good by the cookie beside it.
	lead.with("Authorization", "Bearer nonsense").post("/api/v1/runs/run/pause", "").refused(http.StatusUnauthorized, domain.Unauthenticated)
	equal(t, "the run's status", s.summary("run").Standing(), "Waiting for you: Ship it?")

	lead.with("Origin", s.url).submit(page, answer...).leadsTo(page)
	equal(t, "the terminal", *s.closed("run").Terminal, "held")
}

func TestGetAndHeadChangeNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	setup, err := s.db.CreateSetupLink(t.Context(), time.Hour)
	ok(t, err)
	preview := s.stranger()
	for _, method := range []string{http.MethodHead, http.MethodGet, http.MethodGet} {
		preview.do(method, SetupPath(setup, "")+"?name=robot&password=12345678", "", "").is(http.StatusOK)
	}
	ok(t, s.db.CheckSetupLink(t.Context(), setup))

	asked, link := s.question("run"), s.link("linked", domain.Admin, "/")
	lead, before := s.person("lead", domain.Admin), s.summary("run")
	for _, method := range []string{http.MethodHead, http.MethodGet} {
		preview.do(method, link, "", "").is(http.StatusOK)
		for _, route := range s.echo.Routes() {
			id := "run"
			if strings.Contains(route.Path, "/e/") || strings.Contains(route.Path, "escalations") {
				id = asked.ID
			}
			lead.do(method, pathParameter.ReplaceAllString(route.Path, id)+"?choice=ship&digest="+string(asked.Digest)+"&csrf="+lead.csrf, "", "")
		}
	}
	equal(t, "the log's head", s.summary("run").Head, before.Head)
	equal(t, "the sessions of the link's user", len(s.sessions("linked")), 0)
	equal(t, "the sessions of the reader", len(s.sessions("lead")), 1)
	preview.submit(link).leadsTo("/")
}

func TestRepliesCarryAStrictPolicyAndPagesNeedNoMore(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	asked, lead := s.story("run"), s.person("lead", domain.Admin)
	inline := regexp.MustCompile(`(?i)<style|<script[^>]*>[^<]|<[^>]*\s(style|on[a-z]+)=|javascript:`)
	for _, path := range []string{"/", "/runs/run", "/e/" + asked.ID, "/runs/run/gates/repair", "/runs/run/work/2", "/settings/devices", "/start", "/nowhere", "/api/v1/runs", "/healthz"} {
		r := lead.get(path)
		policy := r.header.Get("Content-Security-Policy")
		if !strings.Contains(policy, "default-src 'none'") || !strings.Contains(policy, "frame-ancestors 'none'") || strings.Contains(policy, "unsafe") {
			t.Errorf("%s has the policy %q", path, policy)
		}
		equal(t, path+"'s sniffing", r.header.Get("X-Content-Type-Options"), "nosniff")
		equal(t, path+"'s caching", r.header.Get("Cache-Control"), "no-store")
		equal(t, path+"'s inline code", inline.FindString(r.body), "")
	}

	compressed := lead.with("Accept-Encoding", "gzip")
	total := len(compressed.get("/e/" + asked.ID).body)
	for _, asset := range static.All() {
		r := compressed.get(asset.Path).is(http.StatusOK)
		equal(t, asset.Path+"'s caching", r.header.Get("Cache-Control"), "public, max-age=31536000, immutable")
		total += len(r.body)
	}
	t.Logf("the escalation page is %d bytes, compressed, with its assets", total)
	if total > 20<<10 {
		t.Errorf("that is over 20 KiB")
	}
}

func TestHealthFollowsTheDatabase(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.stranger().get("/healthz").is(http.StatusOK).says(`"ok"`)
	s.program("reader", domain.Viewer).get("/metrics").is(http.StatusOK).says("chassis_websockets 0", "go_goroutines")

	db := pgtest.Open(t)
	cut, err := New(Options{DB: db, Runner: s.runner})
	ok(t, err)
	db.Close()
	recorder := httptest.NewRecorder()
	cut.ServeHTTP(recorder, httptest.NewRequest(http.MethodGet, "/healthz", nil))
	equal(t, "the status without a database", recorder.Code, http.StatusServiceUnavailable)
}
