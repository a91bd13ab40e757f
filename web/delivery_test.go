package web

import (
	"maps"
	"net/http"
	"testing"
	"time"

	"chassis/domain"
	"chassis/domain/profile"
	"chassis/domain/watchdog"
	"chassis/runner"
	"chassis/runner/workspace/gittest"
	"chassis/web/browsertest"
)

func init() {
	maps.Copy(leastRole, map[string]domain.Role{
		"GET /watchdog": domain.Viewer, "POST /watchdog/scan": domain.Member, "POST /watchdog/:id/dismiss": domain.Member,
		"GET /api/v1/watchdog": domain.Viewer, "POST /api/v1/watchdog/scan": domain.Member, "POST /api/v1/watchdog/:id/dismiss": domain.Member,
	})
}

// underContract starts a run, in a repository of its own, whose delivery needs approval. It returns the origin.
func (s *site) underContract(id string) *gittest.Repo {
	s.t.Helper()
	const path = "contracts/<export>.md"
	repo := gittest.New(s.t, gittest.Files{
		"src/orders.txt": "orders\n", "worker.sh": testdata(s.t, "contract.sh"),
		path: "---\nscope: src/**\nverify: test -s src/orders.txt\ndelivery: human_approval_required\n---\n" +
			"# Objective\nExport orders.\n## Non-goals\nNone.\n## Acceptance criteria\n- Each order is one row\n",
	})
	origin := repo.Publish()
	plan, err := runner.Prepare(s.t.Context(), runner.Request{
		Profile: "contract", Repository: repo.Dir, ID: id, Worker: "sh worker.sh", Scripted: true, By: "lead",
		Inputs: map[string]profile.Given{"contract": {Text: path}, "capability_audit": {Typed: true, Value: id == "unable"}},
	})
	ok(s.t, err)
	_, _, err = s.runner.StartHere(s.t.Context(), plan, runner.Waiting)
	ok(s.t, err)
	return origin
}

func TestTheLadderIsClimbedLive(t *testing.T) {
	s := newSite(t)
	origin := s.underContract("export")
	asked := s.asked("export")
	b := browsertest.Launch(t, 1440, 900)
	b.Open(s.url + s.link("lead", domain.Admin, "/runs/export"))
	b.WaitLive()
	b.WaitText("Delivery: verified, not integrated")
	statuses := func() string {
		return browsertest.Eval[string](b, `[...document.querySelectorAll("#delivery li")].map(li => li.dataset.status).join()`)
	}
	equal(t, "the rungs before the approval", statuses(), "reached,reached,reached,not_reached,not_applicable")

	s.decide(asked, "approve")
	b.WaitFor("#report")
	b.WaitText("Delivery: main contains it")
	equal(t, "the rungs after it", statuses(), "reached,reached,reached,reached,not_applicable")
	equal(t, "the integrated commit", browsertest.Eval[string](b, `document.querySelector("#rung-integrated code").title`), origin.Git("rev-parse", "main"))
	screenshots(b, "ladder-delivered")

	viewer := s.person("guest", domain.Viewer)
	page := viewer.get("/runs/export").says("Installation not checked", "integration auditor", "contracts/<export>.md").lacks("merge it")
	links := page.matches(`href="([^"]+)" class="link" aria-label="Evidence for`)
	equal(t, "the rungs with evidence", len(links), 4)
	for _, link := range links {
		viewer.get(link).is(http.StatusOK)
	}
}

func TestTheWatchdogsPageAndAPI(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	program, person := s.program("robot", domain.Member), s.person("lead", domain.Member)
	report := func(r reply) watchdog.Report { return decode[watchdog.Report](r.is(http.StatusOK)) }
	eventually(t, "the server has scanned by itself", func() bool { return report(program.get("/api/v1/watchdog")).ScannedAt != nil })
	s.underContract("unable")
	s.closed("unable")

	equal(t, "what a dry run finds", len(report(program.post("/api/v1/watchdog/scan", `{"dry_run": true}`)).Added), 1)
	person.get("/watchdog").says("No open findings")
	person.submit("/watchdog/scan").leadsTo("/watchdog")
	person.get("/watchdog").says("Upkeep", "The capability audit failed", "contracts/<export>.md").lacks("Corrections")
	person.get("/").says("The watchdog has 1 open finding")
	s.person("guest", domain.Viewer).get("/watchdog").lacks("Scan now", "Dismiss")

	person.submit("/watchdog/" + report(program.get("/api/v1/watchdog")).Findings[0].ID + "/dismiss").leadsTo("/watchdog")
	equal(t, "what is open after the dismissal", len(report(program.post("/api/v1/watchdog/scan", "")).Findings), 0)
	program.post("/api/v1/watchdog/%00/dismiss", "").refused(http.StatusNotFound, domain.NotFound)
}

var _ = addPages(
	pageCase{name: "watchdog-empty", route: "/watchdog", when: beforeRuns},
	pageCase{name: "ladder-refused", route: "/runs/:id", path: func(s *site) string {
		s.underContract("refused").Hook("pre-receive", "echo 'GH006: Protected branch update failed for refs/heads/main.'; exit 1")
		s.decide(s.asked("refused"), "approve")
		s.closed("refused")
		return "/runs/refused"
	}},
	pageCase{name: "watchdog", route: "/watchdog", path: func(s *site) string {
		s.underContract("objected")
		s.closed("objected")
		_, err := s.runner.Scan(s.t.Context(), false)
		ok(s.t, err)
		ok(s.t, s.db.RecordPoll(s.t.Context(), []watchdog.Finding{
			watchdog.Unstarted("shop", "github:acme/shop#12", "", `It was set by "guest", who is not among the labellers.`, time.Now()),
		}))
		return "/watchdog"
	}},
)
