package runner

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"chassis/domain"
	"chassis/domain/contract"
	"chassis/domain/watchdog"
	"chassis/runner/tracker/githubtest"
	"chassis/runner/workspace/gittest"
	"chassis/storage"
)

const labelledProfile = `
inputs: {contract: string, authorised: string, authorised_by: string}
terminals: {seen: success}
stages:
  - {id: look, require: ["true"], next: {passed: seen, failed: elevated}}
`

// withGitHub gives the world's nodes a scripted GitHub.
func (w *world) withGitHub() *githubtest.Server {
	server := githubtest.Start("")
	w.Cleanup(server.Close)
	w.environ = append(w.environ, server.Environ()...)
	w.repo.Commit(gittest.Files{".chassis/config.yaml": "github: {repository: acme/shop, label: Go, labellers: [Lead, deputy], profile: sample}"})
	return server
}

// authorised lists what each run was started with, by its issue, oldest first.
func (w *world) authorised(r *Runner) map[string][]string {
	runs, _, err := r.List(w.ctx, storage.Filter{})
	w.must(err)
	started := map[string][]string{}
	for _, sum := range runs {
		run, err := r.Load(w.ctx, sum.ID)
		w.must(err)
		ref := run.Inputs["contract"].(string)
		started[ref] = append([]string{run.Inputs["authorised_by"].(string) + " " + run.Inputs["authorised"].(string)}, started[ref]...)
	}
	return started
}

func TestALabelAuthorisesTheTextAsItStood(t *testing.T) {
	w := newWorld(t, labelledProfile)
	github := w.withGitHub()
	github.PageSize(2)
	labelled := func(by string, edits ...string) int {
		number := github.AddIssue("guest", "Export", "Draft.")
		github.Edit(number, "guest", "Export.")
		github.Label(number, "guest", "bug")
		github.Label(number, by, "go")
		for _, editor := range edits {
			github.Edit(number, editor, "Edited by "+editor)
		}
		return number
	}
	plain, own, other, hidden := labelled("LEAD"), labelled("lead", "lead"), labelled("lead", "deputy"), labelled("lead", "guest", "lead")
	labelled("guest")
	github.SetState(labelled("lead"), "closed", "completed")
	taken := labelled("lead")
	github.Unlabel(taken, "guest", "go")
	github.Label(taken, "guest", "go")

	nodes := []*labelPoller{{Runner: w.node(Options{})}, {Runner: w.node(Options{})}}
	w.must(nodes[0].db.AddRepository(w.ctx, "shop", w.repo.Dir))
	poll := func() {
		var polling sync.WaitGroup
		for _, node := range nodes {
			polling.Go(func() { w.equal("the poll's error", node.poll(w.ctx), nil) })
		}
		polling.Wait()
	}
	version := func(text string) string { return string(contract.Version([]byte(text))) }
	want := map[string][]string{
		githubtest.Ref(plain): {"lead " + version("Export.")}, githubtest.Ref(own): {"lead " + version("Edited by lead")},
		githubtest.Ref(other): {"lead unknown"}, githubtest.Ref(hidden): {"lead unknown"},
	}
	poll()
	w.equal("the runs", w.authorised(nodes[0].Runner), want)

	github.Unlabel(other, "deputy", "go")
	github.Label(other, "deputy", "go")
	want[githubtest.Ref(other)] = []string{"lead unknown", "deputy " + version("Edited by deputy")}
	poll()
	w.equal("the runs after another labelling", w.authorised(nodes[0].Runner), want)
	w.equal("whether requests were conditional", github.Unchanged() > 0, true)
}

func TestALabelThatStartsNoRunIsAFindingWhileItsCauseLasts(t *testing.T) {
	w := newWorld(t, labelledProfile)
	tokenless := &labelPoller{Runner: w.node(Options{})}
	github := w.withGitHub()
	p := &labelPoller{Runner: w.node(Options{})}
	w.must(p.db.AddRepository(w.ctx, "shop", w.repo.Dir))
	// A scan neither resolves these findings nor adds to them.
	open := func(want ...string) []watchdog.Finding {
		t.Helper()
		report, err := p.Scan(w.ctx, false)
		w.must(err)
		w.equal("the findings, and what the scan changed", []int{len(report.Findings), len(report.Added), len(report.Resolved)}, []int{len(want), 0, 0})
		for _, text := range want {
			if !slices.ContainsFunc(report.Findings, func(f watchdog.Finding) bool { return strings.Contains(f.Contract+" "+f.Says, text) }) {
				t.Fatalf("no finding says %q: %+v", text, report.Findings)
			}
		}
		return report.Findings
	}
	w.must(tokenless.lackToken(w.ctx))
	open("no token for GitHub")

	github.Fail(githubtest.ListIssues, githubtest.Before, http.StatusUnauthorized, "Bad credentials", nil)
	w.equal("whether the poll fails", p.poll(w.ctx) != nil, true)
	w.must(p.db.DismissFinding(w.ctx, open("Bad credentials")[0].ID, "lead"))

	github.Label(github.AddIssue("guest", "Export", "Export."), "guest", "go")
	github.Label(github.AddIssue("guest", "Import", "Import."), "lead", "go")
	configured := "github: {repository: acme/shop, label: go, labellers: [lead], profile: %s}"
	w.repo.Commit(gittest.Files{".chassis/config.yaml": fmt.Sprintf(configured, "contract")})
	unlisted := `#1 Its label has started no run. It was set by "guest"`
	w.must(p.poll(w.ctx))
	first := open(unlisted, "no provider is named")
	w.must(p.poll(w.ctx))
	w.equal("the findings after another poll", open(unlisted, "no provider is named"), first)

	w.repo.Commit(gittest.Files{".chassis/config.yaml": fmt.Sprintf(configured, "sample")})
	w.must(p.poll(w.ctx))
	w.must(p.db.DismissFinding(w.ctx, open(unlisted)[0].ID, "lead"))
	w.must(p.poll(w.ctx))
	open()
	w.equal("the runs", len(w.authorised(p.Runner)), 1)

	github.Fail(githubtest.ListIssues, githubtest.Before, http.StatusUnauthorized, "Bad credentials", nil)
	w.equal("whether the poll fails again", p.poll(w.ctx) != nil, true)
	open("Bad credentials")
}

func TestServersTakeTurnsAtPollingAndObeyALimit(t *testing.T) {
	w := newWorld(t, labelledProfile)
	github := w.withGitHub()
	first, second := w.node(Options{}), w.node(Options{})
	w.must(first.db.AddRepository(w.ctx, "shop", w.repo.Dir))
	turn := func(r *Runner, interval time.Duration) error {
		return r.takeTurn(w.ctx, chore{name: "polling", interval: interval, do: (&labelPoller{Runner: r}).poll})
	}
	w.must(turn(first, time.Hour))
	w.must(turn(second, time.Hour))
	w.equal("lists in one interval", github.Requests(githubtest.ListIssues), 1)
	github.Limit(githubtest.ListIssues, http.StatusTooManyRequests, 3600)
	w.equal("whether the limit is reported", isLimit(turn(second, 0)), true)
	w.must(turn(first, 0))
	w.equal("lists since the limit", github.Requests(githubtest.ListIssues), 2)

	w.environ = append(w.environ, "CHASSIS_GITHUB_INTERVAL=soon")
	err := w.node(Options{}).Serve(w.ctx)
	w.equal("whether a bad interval is refused", domain.IsRefusal(err, domain.Invalid) && strings.Contains(err.Error(), "soon"), true)

	w.environ = append(w.environ, "CHASSIS_GITHUB_INTERVAL=200ms")
	server := w.server(Options{})
	github.Label(github.AddIssue("guest", "Export", "Export."), "lead", "go")
	w.eventually("the label's run has closed", func() bool {
		runs, _, err := server.List(w.ctx, storage.Filter{Status: "closed"})
		return err == nil && len(runs) == 1
	})
}
