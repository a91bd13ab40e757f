package web

import (
	"encoding/json"
	"fmt"
	"testing"

	"chassis/domain"
	"chassis/domain/audit"
	"chassis/domain/state"
	"chassis/runner/workspace/gittest"
	"chassis/web/browsertest"
)

var (
	_ = addPages(
		pageCase{name: "findings", route: "/runs/:id/findings", path: func(s *site) string { return s.surveyed("thousand", 1000) + "/findings" }},
		pageCase{name: "repairs-none", route: "/runs/:id/repairs", path: func(s *site) string { return s.surveyed("unrepaired", 1) + "/repairs" }},
		pageCase{name: "scorecard-not-clean", route: "/runs/:id/scorecard", path: func(s *site) string { return s.surveyed("unclean", 2) + "/scorecard" }},
	)
	_ = notPages("/runs/:id/report")
)

// survey starts an audit under a name of its own, which asks before it collects so many findings.
func (s site) survey(id string, findings int) state.Asked {
	var all []map[string]any
	for i := range findings {
		all = append(all, map[string]any{
			"title": fmt.Sprint(hostileName, " number ", i+1), "description": hostileName, "severity": audit.Severities()[i%4],
			"citations": []audit.Citation{{File: "keys.txt", Lines: []int{1, 1}, Quote: hostileName}},
		})
	}
	saved, err := json.Marshal(map[string]any{"findings": all})
	ok(s.t, err)
	s.repo = gittest.New(s.t, gittest.Files{"keys.txt": hostileName + "\n", "findings.json": string(saved)})
	s.start(id, testdata(s.t, "findings.yaml"), "")
	return s.asked(id)
}

func (s *site) surveyed(id string, findings int) string {
	s.decide(s.survey(id, findings), "go")
	s.closed(id)
	return "/runs/" + id
}

func TestAThousandFindingsArriveLiveAndAreFilteredAndPaged(t *testing.T) {
	s := newSite(t)
	asked := s.survey("many", 1000)
	b := browsertest.Launch(t, 390, 844)
	b.Open(s.url + s.link("lead", domain.Viewer, "/runs/many/findings"))
	b.WaitText("None is listed until")
	b.WaitLive()
	b.Type(`[name="q"]`, "number 99")
	s.decide(asked, "go")
	b.WaitText("1000 findings: 1000 open")
	rows := func() int { return browsertest.Eval[int](b, `document.querySelectorAll("[data-status]").length`) }
	equal(t, "the rows", rows(), 25)
	equal(t, "images made of a worker's text", browsertest.Eval[int](b, `document.querySelectorAll("#findings img").length`), 0)

	b.Follow(`[role="search"] button`)
	b.WaitText("Showing 11 of 1000 findings.")
	b.Open(s.url + "/runs/many/findings?severity=low&from=200")
	b.Follow(`[rel="next"]`)
	b.WaitText("226–250 of 250")
	equal(t, "links past the end", browsertest.Eval[int](b, `document.querySelectorAll('[rel="next"]').length`), 0)
	b.Open(s.url + "/runs/many/findings?from=99999")
	b.WaitText("976–1,000 of 1,000")
	b.Open(s.url + "/runs/many/findings?q=r10")
	equal(t, "the rows of one id", rows(), 1)

	s.closed("many")
	b.Open(s.url + "/runs/many")
	b.WaitText("and 992 more")
	b.Follow(`a[href="/runs/many/scorecard"]`)
	b.WaitText("Not a clean run")
	b.WaitText("It was not made.")

	s.question("other")
	for path, want := range map[string]string{
		"/api/v1/runs/many/findings":          "200 1000",
		"/api/v1/runs/many/report":            "404 The run many closed before it wrote a report.",
		"/api/v1/runs/many/report?format=pdf": `400 "pdf" is not a format of the report.`,
		"/api/v1/runs/other/findings":         "404 The run other has no findings and no report of them, because its profile ask is no audit.",
	} {
		const read = `fetch(%q).then(async r => { const body = await r.json(); return r.status + " " + (body.error?.reason ?? body.findings.length) })`
		equal(t, path, browsertest.Eval[string](b, fmt.Sprintf(read, path)), want)
	}
}

func TestAGateThatNoItemReachedSaysSo(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.start("run", `
version: 1
name: early
terminals: {over: failure}
stages:
  - id: each
    for_each: {in: {expr: "[{}]"}}
    next: {all: over, some: over, none: over}
    stages:
      - {id: first, require: ["false"], next: {passed: second, failed: item_failed}}
      - {id: second, require: ["true"], next: {passed: item_done, failed: item_failed}}
`, "")
	s.closed("run")
	s.person("lead", domain.Viewer).get("/runs/run/gates/second").says("Not applicable", "was reached by no item of each")
}
