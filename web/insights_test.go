package web

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"chassis/domain"
	"chassis/domain/metrics"
	"chassis/domain/runlog"
	"chassis/domain/state"
	"chassis/runner"
	"chassis/storage"
	"chassis/views"
)

func init() {
	for _, path := range []string{"/insights", "/api/v1/insights", "/settings/nodes", "/api/v1/nodes"} {
		leastRole["GET "+path] = domain.Viewer
	}
}

var _ = addPages(
	pageCase{name: "insights-empty", route: views.InsightsPath, when: beforeRuns},
	pageCase{name: "insights", route: views.InsightsPath},
	pageCase{name: "nodes", route: views.NodesPath, path: func(s *site) string {
		ok(s.t, s.db.AnnounceServer(s.t.Context(), s.runner.Node(), s.url, time.Hour))
		other := storage.Presence{
			Name: "builder-2-4711-k3x9qa", Role: domain.RunnerNode, Version: "v1.2.0", Providers: []string{"claude", "codex", "command"},
			Parallel: 8, KeyID: "another", Draining: true,
		}
		ok(s.t, s.db.AnnounceNode(s.t.Context(), other, time.Hour))
		return views.NodesPath
	}},
)

func (c *client) insights(query string) (in metrics.Insights) {
	ok(c.t, json.Unmarshal([]byte(c.get(apiPrefix+"/insights"+query).is(http.StatusOK).body), &in))
	return in
}

func TestInsightsCountEachEntryOnce(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	lead := s.program("lead", domain.Admin)
	asked := s.story("story")
	lead.insights("") // the rest of this run is counted later
	lead.post(apiPrefix+"/runs/story/pause", "").is(http.StatusOK)
	lead.post(apiPrefix+"/runs/story/resume", "").is(http.StatusOK)
	s.decide(asked, state.Approve)
	s.until("story", "closed or asking again", func(sum state.Summary) bool {
		return sum.Status == state.StatusClosed || sum.Escalation != nil && sum.Escalation.ID != asked.ID
	})
	s.start("flood", flood(6), "")
	s.decide(s.asked("flood"), "go")
	s.until("flood", "at its last question", func(sum state.Summary) bool { return sum.Escalation != nil && sum.Escalation.Stage == "last" })

	var readers sync.WaitGroup
	for range 4 {
		readers.Go(func() {
			if _, err := s.runner.Insights(t.Context(), 7, ""); err != nil {
				t.Error(err)
			}
		})
	}
	readers.Wait()
	refused := 0
	ok(t, s.runner.Log(t.Context(), "story", 0, func(e runlog.Sealed) error {
		if e.Kind == runlog.ResultRefused {
			refused++
		}
		return nil
	}))
	in := lead.insights("?days=7&profile=" + s.summary("story").Profile)
	equal(t, "days", len(in.Days), 7)
	equal(t, "dispatches", in.Total.Dispatches, int64(s.summary("story").Dispatches))
	equal(t, "refusals", fmt.Sprint(in.Total.Refusals, refused > 0), fmt.Sprint(refused, true))
	equal(t, "manual resumes", fmt.Sprint(in.Resumed), fmt.Sprintf("[{story %s 1}]", s.summary("story").Profile))
	lead.get(apiPrefix+"/insights?days=8").refused(http.StatusBadRequest, domain.Invalid)
	s.person("reader", domain.Viewer).get(views.InsightsPath).is(http.StatusOK).says("Refused results", "Manual resumes", "1 time")
}

func TestASearchOfTheLogFindsTheSameOnceItIsCounted(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.long("long", 700)
	search := func() (found []string) {
		for _, f := range []runner.HistoryFilter{
			{DecidedBy: runlog.Human}, {Stage: "first"}, {Stage: "s", Limit: 1500}, {Stage: "s", Before: 1010, Limit: 30}, {Item: "7"}, {Stage: "none"},
		} {
			entries, err := s.runner.History(t.Context(), "long", f)
			ok(t, err)
			for _, e := range entries {
				found = append(found, fmt.Sprint(f, e.Seq))
			}
		}
		return found
	}
	before := search()
	in, err := s.runner.Insights(t.Context(), 7, "")
	ok(t, err)
	equal(t, "whether the log spans blocks", s.summary("long").Seq > 2*storage.BlockSize, true)
	equal(t, "whether the search finds the same", slices.Equal(search(), before) && len(before) > 1500, true)
	equal(t, "the stages that never changed", fmt.Sprint(len(in.Unchanging()), in.Unchanging()[0].Stage), "1s")
}

// long is a run that asks a person, passes a gate so many times, and waits on a second question.
func (s *site) long(id string, passes int) state.Asked {
	s.start(id, strings.Replace(flood(0), `    for_each: {in: {expr: "[].map(i, {})"}}
    require: ["true"]
    next: {all: last, some: last, none: last, passed: item_done, failed: item_failed}`, fmt.Sprintf(`    for_each: {in: "lists.range(10)"}
    next: {all: last, some: last, none: last}
    stages: [{id: s, require: ["true"], next: {passed: {to: s, max: %d}, failed: item_failed, exhausted: item_done}}]`, passes/10), 1), "")
	s.decide(s.asked(id), "go")
	for {
		if asked := s.summary(id).Escalation; asked != nil && asked.Stage == "last" {
			return *asked
		}
		time.Sleep(50 * time.Millisecond)
	}
}

// BenchmarkPagesAtScale reports each page's 95th percentile, among 10,000 runs and on a run of 100,000 entries.
func BenchmarkPagesAtScale(b *testing.B) {
	s := newSite(b)
	asked := s.long("long", 33_400)
	s.story("story")
	s.start("gates", longProfile(), "")
	s.asked("gates")
	path := b.TempDir() + "/profile.yaml"
	ok(b, os.WriteFile(path, []byte("{version: 1, name: one, terminals: {ok: success}, stages: [{id: a, require: ['true'], next: {passed: ok, failed: ok}}]}"), 0o600))
	plan, err := runner.Prepare(b.Context(), runner.Request{Profile: path, Repository: s.repo.Dir})
	ok(b, err)
	for range 10_000 {
		run, _, err := s.runner.StartHere(b.Context(), plan, runner.Closed)
		ok(b, err)
		_, err = s.runner.Carry(b.Context(), run.State.Run, runner.Closed)
		ok(b, err)
	}
	lead := s.person("lead", domain.Admin)
	for program, behind := s.program("counter", domain.Viewer), true; behind; {
		behind = program.insights("").Behind
	}
	for _, page := range []string{
		"/", "/?show=closed", "/?q=nothing", "/insights", "/runs/story", "/runs/gates", "/e/" + asked.ID, "/runs/long", "/runs/long?by=human",
		"/runs/long?stage=first", "/runs/long?at=500", "/runs/long/gates/first", "/runs/long/gates/s",
	} {
		b.Run(strings.ReplaceAll(page, "/", "_"), func(b *testing.B) {
			var took []time.Duration
			for b.Loop() {
				began := time.Now()
				lead.get(page).is(http.StatusOK)
				took = append(took, time.Since(began))
			}
			slices.Sort(took)
			b.ReportMetric(float64(took[(95*len(took)+99)/100-1].Microseconds())/1000, "p95-ms")
			b.ReportMetric(float64(s.summary("long").Seq), "entries")
		})
	}
}
