package web

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"chassis/domain"
	"chassis/static"
	"chassis/web/browsertest"
)

// pageCase is one page in one state. Each GET route needs one, and any test file may add some:
//
//	var _ = addPages(pageCase{name: "insights", route: "/insights"})
//
// To look at one, and at screenshots of it:
//
//	CHASSIS_TEST_SCREENSHOTS=/tmp/shots go test ./web -run EveryPageFits/insights
type pageCase struct {
	name string
	// route is the pattern as it is mounted.
	route string
	// path prepares whatever the page needs, and returns its address. Without it, that is the route.
	path func(*site) string
	when pageMoment
	// refused says that the reply is an error page.
	refused bool
}

// pageMoment is how far the site has come when a page is opened.
type pageMoment int

const (
	// withRuns has the admin lead signed in, and the runs of startEveryRun.
	withRuns pageMoment = iota
	beforeSetup
	signedOut
	beforeRuns
)

var (
	pageCases []pageCase
	// otherRoutes are the GET routes that give no page, besides the API, the sockets and the assets.
	otherRoutes []string
)

func addPages(cases ...pageCase) bool { //nolint:unparam // The result lets a file call it outside any function.
	pageCases = append(pageCases, cases...)
	return true
}

// notPages excuses GET routes that only redirect, or give something other than HTML.
func notPages(routes ...string) bool { //nolint:unparam // The result lets a file call it outside any function.
	otherRoutes = append(otherRoutes, routes...)
	return true
}

func fixedPath(path string) func(*site) string { return func(*site) string { return path } }

func TestEveryPageRouteHasACase(t *testing.T) {
	t.Parallel()
	for _, route := range newSite(t).echo.Routes() {
		under := func(prefix string) bool { return strings.HasPrefix(route.Path, prefix) }
		if route.Method != http.MethodGet || under("/api/") || under(livePrefix+"/") || under(static.Prefix) || slices.Contains(otherRoutes, route.Path) {
			continue
		}
		if !slices.ContainsFunc(pageCases, func(c pageCase) bool { return c.route == route.Path && !c.refused }) {
			t.Errorf("no test looks at %s. In any test file, write\n\tvar _ = addPages(pageCase{name: \"NAME\", route: %[1]q})\nor, if it gives no page,\n\tvar _ = notPages(%[1]q)", route.Path)
		}
	}
}

func TestEveryPageFitsAPhoneAndRunsClean(t *testing.T) {
	s := newSite(t, func(set *settings) { set.sandbox = "" })
	b := browsertest.Launch(t, 360, 800)
	lookAtAll := func(when pageMoment) {
		for _, c := range pageCases {
			if c.when == when {
				t.Run(c.name, func(t *testing.T) {
					own := *s
					own.t = t
					b.Within(t)
					own.look(b, c)
				})
			}
		}
	}
	lookAtAll(beforeSetup)
	s.token("lead", domain.Admin)
	lookAtAll(signedOut)
	b.Open(s.url + s.link("lead", domain.Admin, "/"))
	b.WaitText("No runs yet")
	lookAtAll(beforeRuns)
	s.startEveryRun()
	lookAtAll(withRuns)
}

func (s *site) look(b *browsertest.Browser, c pageCase) {
	path, earlier := c.route, len(b.Errors())
	if c.path != nil {
		path = c.path(s)
	}
	b.Open(s.url + path)
	b.Wait(`!document.body.dataset.socket || document.body.dataset.live == "on"`)

	reached := s.echo.NewContext(nil, nil)
	s.echo.Router().Find(http.MethodGet, browsertest.Eval[string](b, "location.pathname"), reached)
	equal(s.t, "the route that "+path+" leads to", reached.Path(), c.route)
	status := browsertest.Eval[int](b, `performance.getEntriesByType("navigation")[0].responseStatus`)
	equal(s.t, fmt.Sprint("whether the status ", status, " is a refusal"), status != http.StatusOK, c.refused)
	s.checkLook(b, c.name)
	for _, message := range b.Errors()[earlier:] {
		if !c.refused || !strings.Contains(message, fmt.Sprint("status of ", status)) {
			s.t.Errorf("the console has an error: %s", message)
		}
	}
}

// checkLook examines the page that the browser is on. A test calls it for a page that only a form leads to.
func (s *site) checkLook(b *browsertest.Browser, name string) {
	size := browsertest.Eval[[2]int](b, "[innerWidth, innerHeight]")
	defer b.Resize(size[0], size[1])
	b.Resize(360, 800)
	if b.ScrollsSideways() {
		s.t.Errorf("%s scrolls sideways at 360 px", name)
	}
	// Only colours differ in the dark, so the other rules run once.
	onlyRules := map[string][]string{"dark": {"color-contrast", "link-in-text-block"}}
	// Changing the scheme styles the page again, so the one that it has goes first.
	schemes := []string{"light", "dark"}
	if browsertest.Eval[bool](b, `matchMedia("(prefers-color-scheme: dark)").matches`) {
		slices.Reverse(schemes)
	}
	for _, scheme := range schemes {
		b.Scheme(scheme)
		b.Wait(noTransitions)
		for _, finding := range b.AccessibilityFindings(onlyRules[scheme]...) {
			s.t.Errorf("%s, %s: %s", name, scheme, finding)
		}
	}
	screenshots(b, name)
}

const noTransitions = "document.getAnimations().every(a => !(a instanceof CSSTransition))"

// screenshots shows the page on a phone and on a desk, light and dark, if CHASSIS_TEST_SCREENSHOTS names a folder.
func screenshots(b *browsertest.Browser, name string) {
	if os.Getenv("CHASSIS_TEST_SCREENSHOTS") == "" {
		return
	}
	for _, scheme := range []string{"dark", "light"} {
		for _, size := range [][2]int{{1440, 900}, {390, 844}} {
			b.Scheme(scheme)
			b.Resize(size[0], size[1])
			b.Wait(noTransitions)
			b.Screenshot(fmt.Sprintf("%s-%d-%s", name, size[0], scheme))
		}
	}
}
