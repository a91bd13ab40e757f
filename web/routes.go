package web

import (
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"
	"github.com/labstack/echo/v4/middleware"

	"chassis/domain"
	"chassis/static"
)

// anyone is the role of a route that needs no sign-in.
const anyone domain.Role = ""

// The limits on a request's body. Only a run's inputs need the larger.
const (
	smallBody = 64 << 10
	largeBody = 5 << 20
)

const (
	apiPrefix = "/api/v1"
	// livePrefix, before a page's path, names the socket that keeps that page current.
	livePrefix = "/live"
)

// mount lists every route with the least role that may use it.
func (s *Server) mount() {
	s.echo.HTTPErrorHandler = s.refuse
	s.echo.Use(recovering, securityHeaders, middleware.GzipWithConfig(middleware.GzipConfig{
		MinLength: 1024, Level: 4,
		Skipper: func(c echo.Context) bool { return c.IsWebSocket() || strings.Contains(c.Path(), "/evidence/") },
	}))

	reading := []string{http.MethodGet, http.MethodHead}
	s.echo.Match(reading, "/healthz", s.health)
	s.echo.Match(reading, "/metrics", s.metrics(), s.guard(domain.Viewer, 0))
	if s.runner.Role() == domain.RunnerNode {
		s.echo.RouteNotFound("/*", func(c echo.Context) error {
			return c.String(http.StatusNotFound, "This node only drives runs. It answers /healthz and /metrics.\n")
		})
		return
	}
	for _, asset := range static.All() {
		s.echo.Match(reading, asset.Path, serveAsset(asset))
	}
	get := func(path string, role domain.Role, h echo.HandlerFunc) {
		s.echo.Match(reading, path, h, s.guard(role, 0))
	}
	post := func(path string, role domain.Role, h echo.HandlerFunc) {
		s.echo.POST(path, h, s.guard(role, smallBody))
	}
	live := func(path string, open screenOpener) {
		get(path, domain.Viewer, s.showScreen(open))
		get(livePrefix+path, domain.Viewer, s.followScreen(open))
	}

	get("/signin", anyone, s.showSignIn)
	post("/signin", anyone, s.signIn)
	get("/signin/:token", anyone, s.showSignInLink)
	post("/signin/:token", anyone, s.spendSignInLink)
	get("/setup/:token", anyone, s.showSetup)
	post("/setup/:token", anyone, s.completeSetup)
	post("/signout", domain.Viewer, s.signOut)

	s.mountSettings(get, post)
	s.mountDevices(get, post)
	s.mountWatchdog(get, post)
	s.mountGoingOn(get, post)
	s.mountInsights(get)

	live("/", s.overviewScreen)
	live("/runs/:id", s.runScreen)
	live("/runs/:id/gates/:gate", s.gateScreen)
	live("/runs/:id/work/:work", s.workScreen)
	live("/runs/:id/findings", s.findingsScreen)
	live("/runs/:id/repairs", s.repairsScreen)
	live("/runs/:id/scorecard", s.scorecardScreen)
	s.mountTasks(live, get)
	live("/e/:id", s.forkScreen)
	get("/runs/:id/evidence/:digest", domain.Viewer, s.downloadEvidence)
	get("/runs/:id/surfaces", domain.Viewer, s.showSurfaces)
	get("/runs/:id/diff", domain.Viewer, s.downloadDiff)
	get("/runs/:id/report", domain.Viewer, s.downloadReport)
	get("/start", domain.Member, s.showStart)
	s.echo.POST("/start", s.start, s.guard(domain.Member, largeBody))
	post("/e/:id", domain.Approver, s.answer)

	s.mountAPI(get, post)
	s.mountOperator()

	for name, act := range s.steering() {
		post("/runs/:id/"+name, domain.Member, s.steerFromPage(act))
		post(apiPrefix+"/runs/:id/"+name, domain.Member, s.steerFromAPI(act))
	}
}

func (s *Server) mountAPI(get, post mounter) {
	get(apiPrefix+"/runs", domain.Viewer, taking(s.listRuns, "status", "waiting_on", "profile", "repository", "q", "limit", "cursor"))
	s.echo.POST(apiPrefix+"/runs", s.startRun, s.guard(domain.Member, largeBody))
	get(apiPrefix+"/runs/:id", domain.Viewer, s.readRun)
	get(apiPrefix+"/runs/:id/log", domain.Viewer, taking(s.readLog, "after", "limit"))
	get(apiPrefix+"/runs/:id/stream", domain.Viewer, taking(s.streamLog, "after"))
	get(apiPrefix+"/runs/:id/findings", domain.Viewer, s.readFindings)
	get(apiPrefix+"/runs/:id/report", domain.Viewer, taking(s.downloadReport, "format"))
	post(apiPrefix+"/escalations/:id/answer", domain.Approver, s.answerEscalation)
	get(apiPrefix+"/openapi.json", domain.Viewer, readDescription)
	get(apiPrefix+"/push/key", domain.Viewer, s.readPushKey)
	post(apiPrefix+"/push/subscriptions", domain.Viewer, s.subscribe)
	post(apiPrefix+"/push/subscriptions/remove", domain.Viewer, s.unsubscribe)
}

// forProgram reports whether the route's errors are JSON, and not pages.
func forProgram(c echo.Context) bool {
	path := c.Request().URL.Path
	return strings.HasPrefix(path, "/api/") || strings.HasPrefix(path, livePrefix+"/") || path == MCPPath || path == "/metrics" || path == "/healthz"
}
