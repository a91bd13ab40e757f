package web

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"chassis/domain/state"
	"chassis/runner"
	"chassis/runner/workspace/gittest"
	"chassis/views"
)

var _ = addPages(
	pageCase{name: "run-stranded", route: "/runs/:id", path: func(s *site) string {
		s.strand("stranded")
		return views.RunPath("stranded")
	}},
	pageCase{name: "overview-stranded", route: "/", path: func(s *site) string {
		s.strand("overnight")
		return "/?q=overnight"
	}},
)

// strand starts a run that needs more disk than the node has.
func (s *site) strand(id string) {
	repo := gittest.New(s.t, gittest.Files{
		".chassis/config.yaml": "min_free_disk: 1000000GB",
		"roomy.yaml":           "version: 1\nname: roomy\nterminals: {built: success}\nstages:\n  - {id: build, run: make, next: {passed: built, failed: elevated}}",
	})
	plan, err := runner.Prepare(s.t.Context(), runner.Request{Profile: filepath.Join(repo.Dir, "roomy.yaml"), Repository: repo.Dir, ID: id, By: "lead"})
	ok(s.t, err)
	_, _, err = s.runner.Start(s.t.Context(), plan)
	ok(s.t, err)
	s.until(id, "without a node", func(state.Summary) bool {
		causes, err := s.runner.Stranded(s.t.Context(), id)
		ok(s.t, err)
		return strings.Contains(fmt.Sprint(causes), "Free some space")
	})
}

func TestTheOverviewHasAStrandedRunAmongThoseThatWait(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.strand("overnight")
	for show, want := range map[string]string{"": "0 1", views.ShowWaiting: "0 1", views.ShowRunning: "1 0", views.ShowNeedsYou: "0 0"} {
		// A node withdraws its declines now and then, to look again.
		eventually(t, "the overview of "+show+" has the running and the waiting runs "+want+", and says why", func() bool {
			loaded, err := s.overview(t.Context(), views.Overview{Show: show}, "")
			ok(t, err)
			page, _ := loaded.(views.Overview)
			html, err := htmlOf(t.Context(), page.Page(views.Viewer{}).Body)
			ok(t, err)
			return fmt.Sprint(len(page.Running.Runs), len(page.Waiting.Runs)) == want &&
				strings.Contains(string(html), "Free some space") == (show != views.ShowNeedsYou)
		})
	}
}
