package web

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"chassis/domain"
	"chassis/domain/state"
)

func TestThePagesTellARunsStory(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	asked, lead, viewer := s.story("run"), s.person("lead", domain.Approver), s.person("viewer", domain.Viewer)
	question := "/e/" + asked.ID

	lead.get("/").says("Needs you", "May this run also change billing/**?", `href="`+question+`"`)
	lead.get("/runs/run").says("Waiting for you", "Scripted worker", "Unconfined", "1 of 4", "$4.72", "$0.28",
		`data-gate="test" data-light="failed"`, `data-gate="repair" data-light="waiting"`, `data-gate="keep" data-light="pending"`, "/runs/run/pause")
	viewer.get("/runs/run").lacks("/runs/run/pause", "/runs/run/cancel")
	viewer.get(question).says("Only an approver can answer").lacks(`name="choice"`)
	lead.get(question).says("the tax rate in billing/rates.txt is out of date", "The worker's own words", "Now src/** db/migrations/**",
		"+ billing/** 2 files, 1 protected", `name="choice" value="approve"`, `name="choice" value="deny"`)

	verdicts := lead.get("/runs/run/gates/repair").says(`"change_count": 3`, "was refused", "src/cart.txt").
		matches(`data-check="\d"><span[^>]* aria-label="([^"]+)"`)
	equal(t, "the verdicts, newest attempt first", strings.Join(verdicts, ", "), "No verdict, No verdict, Held, Did not hold")
	lead.get("/runs/run/work/2").says("Refused", "Make the tests pass", "Reading the failing test.", "+rounding = half_even", "$0.14", "db/migrations/**")
	lead.get("/runs/run/work/1").says("FAIL: total is 119", "exited with status 1")

	lead.submit("/runs/run/pause").leadsTo("/runs/run")
	lead.get("/runs/run").says("lead paused the run.", "/runs/run/resume")
	lead.get("/?show=needs-you").says(question)
	lead.submit("/runs/run/resume").leadsTo("/runs/run")

	lead.submit(question, "choice", "approve", "digest", "old", "note", "Only the rate.").is(http.StatusConflict).says("other facts", ">Only the rate.</textarea>")
	for range 2 {
		lead.submit(question, "choice", "approve", "digest", string(asked.Digest), "note", "Only the rate.").leadsTo(question)
	}
	closed := s.closed("run")
	viewer.get(question).says("lead approved this", "Only the rate.", "Done: mended.")
	lead.get("/runs/run").says("Closing report", "chassis/run", string(closed.Head), "+rate = 20", "No longer current", "$0.42", "Dispatches of the fixer").lacks("/runs/run/pause")
	lead.get("/runs/run/diff").is(http.StatusOK).says("-rate = 19")

	byPerson := lead.get("/runs/run?by=human").says("lead approved the request for wider scope")
	equal(t, "the decisions by a person", len(byPerson.matches(`data-seq="(\d+)"`)), 1)
	lead.get("/runs/run?stage=retest").says("is at the stage “retest”.").lacks("is at the stage “repair”.")
	lead.get("/runs/run?by=operator").says("No entry matches")
}

func TestEveryKindOfQuestionIsShownAndAnswered(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	questions, lead := s.everyQuestion(), s.person("lead", domain.Approver)
	for run, want := range map[string]struct {
		says           []string
		button, choice string
		verdict        string
	}{
		"scope":     {[]string{"If you approve", "If you deny"}, "deny", "deny", "lead denied this"},
		"declared":  {[]string{"Ship it?", "Cannot be undone", "Customers get it at once. The run ends in “shipped”."}, "ship", "ship", "lead chose “Ship it now”"},
		"decision":  {[]string{"half up, or half to even?", "The options are the worker's own words", "the policy is silent. The operator's own words"}, "2", "Half to\neven", "lead chose the worker's option"},
		"spend":     {[]string{"Spent $2.50", "raised once, by $2.00"}, "approve", "approve", "lead approved this"},
		"control":   {[]string{`The outcome "wrong" is not allowed`, "Expires", "If you stop"}, "stop", "stop", "lead chose “Stop”"},
		"elevation": {[]string{"The operator is deciding this"}, "drop", "drop", "lead chose “Drop”"},
	} {
		path := "/e/" + questions[run].ID
		page := lead.get(path).is(http.StatusOK).says(want.says...).says(`name="choice" value="` + want.button + `"`)
		lead.submit(path, "choice", want.button, "digest", page.matches(`name="digest" value="(\w+)"`)[0]).leadsTo(path)
		lead.get(path).says(want.verdict).lacks(`name="choice"`)
		_, fork, err := s.runner.Question(t.Context(), questions[run].ID)
		ok(t, err)
		equal(t, "the choice at "+run, fork.Choice, want.choice)
	}

	void := s.question("void")
	lead.submit("/runs/void/cancel", "note", "Not tonight.").leadsTo("/runs/void")
	lead.get("/e/"+void.ID).says("This question is void", "The run ended.").lacks(`name="choice"`)
	lead.get("/runs/void").says("lead cancelled the run. Note: “Not tonight.”")

	s.start("late", "expires: 1s\n"+strings.Replace(elevated, "otherwise: operator", "otherwise: human", 1), "")
	s.closed("late")
	lead.get("/e/late-f1").says("expired unanswered", "Not done")

	s.start("stale", strings.Replace(testdata(t, "story.yaml"), "<= 3", "<= 0", 1), "sh worker.sh")
	s.decide(s.asked("stale"), "approve")
	lead.get("/e/"+s.asked("stale").ID).says("3 stages, 1 no longer current", "No longer current", "+rate = 20")
}

func TestHostileBytesStayText(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	const markup = `<img src=x onerror=alert(1)>`
	s.start("run", `
version: 1
name: hostile
description: "`+markup+`"
authority: {write: ["*"]}
terminals: {finished: success}
stages:
  - id: work
    gate: "1.1"
    title: "`+markup+`"
    phase: "`+markup+`"
    agent: {role: fixer, prompt: "`+markup+`", tools: [read, write]}
    artifacts: {page: page.html}
    next: {done: finished}
`, `
		m='`+markup+`'
		yes "$m" | head -c 3000000
		printf '%s\000\033[2J\377\342\200\256\n' "$m" | tee "$m" "$CHASSIS_OUT/page.html"
		yes "$m" | head -c 300000 > large.txt
		if [ "$CHASSIS_ATTEMPT" = 1 ]; then
			printf '{"outcome": "needs_scope", "paths": ["docs/%s"], "reason": "%s\\u202e\\u001b"}' "$m" "$m"
		else
			echo '{"outcome": "done"}'
		fi > "$CHASSIS_OUT/result.json"`)
	asked, lead := s.asked("run"), s.person("lead", domain.Admin)
	inert := func(path string) reply {
		t.Helper()
		r := lead.get(path).is(http.StatusOK).lacks("<img src=x", "\x00", "\x1b", "\u202e").says(markup)
		if !utf8.ValidString(r.body) || len(r.body) > 400<<10 {
			t.Errorf("%s is not UTF-8, or too large at %d bytes", path, len(r.body))
		}
		return r
	}
	inert("/")
	lead.get("/?q=%22%3E%3Cimg+src%3Dx%3E").says(`value="&#34;&gt;&lt;img src=x&gt;"`).lacks("<img src=x")
	inert("/e/" + asked.ID).says(`\u202e\x1b`)
	lead.submit("/e/"+asked.ID, "choice", "deny", "digest", string(asked.Digest), "note", "</textarea>"+markup+"\x00\x1b").is(http.StatusSeeOther)
	s.closed("run")
	inert("/e/" + asked.ID)
	inert("/runs/run").says("Cut: this is only the start")
	inert("/runs/run/gates/1.1").says(`\x00\x1b[2J\xff\u202e`)
	work := inert("/runs/run/work/2").says("Cut: this is only the end")

	s.question("other")
	links := work.matches(`href="(/runs/run/evidence/\w+)"`)
	if len(links) < 5 {
		t.Fatalf("the page links to %d pieces of evidence", len(links))
	}
	for _, link := range links {
		r := lead.get(link).is(http.StatusOK)
		equal(t, "the digest of the download", "/runs/run/evidence/"+string(domain.DigestOf([]byte(r.body))), link)
		if h := r.header; !strings.HasPrefix(h.Get("Content-Type"), "text/plain") || !strings.HasPrefix(h.Get("Content-Disposition"), "attachment") ||
			!strings.Contains(h.Get("Content-Security-Policy"), "sandbox") {
			t.Errorf("%s is served with %v", link, h)
		}
		lead.get(strings.Replace(link, "/run/", "/other/", 1)).is(http.StatusNotFound)
	}
}

func TestTheStartFormComesFromTheProfile(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	lead := s.person("lead", domain.Member)
	lead.get("/").says("No runs yet", "chassis run mend")
	lead.get("/start").says("No repository is registered")
	ok(t, s.db.AddRepository(t.Context(), "shop", s.repo.Dir))
	lead.get("/start?profile=story").says(`name="input.hint"`, `name="input.depth"`, `name="input.careful"`, "Default: 2", `value="script"`)

	form := []string{"repository", "shop", "profile", "story", "provider", "script", "input.hint", "Look at\r\nthe rates.", "input.careful", ""}
	lead.submit("/start", append(form, "input.depth", "deep")...).is(http.StatusBadRequest).says("The input depth", ">Look at\nthe rates.</textarea>")
	location := lead.submit("/start", append(form, "input.depth", "5")...).is(http.StatusSeeOther).header.Get("Location")
	run, err := s.runner.Load(t.Context(), strings.TrimPrefix(location, "/runs/"))
	ok(t, err)
	equal(t, "the run", fmt.Sprint(run.State.StartedBy, " ", run.Inputs), "lead map[careful:true depth:5 hint:Look at\nthe rates.]")
}

func TestTheOverviewGroupsSearchesAndPages(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	const instant = "{version: 1, name: instant, terminals: {over: success}, stages: [{id: gate, require: ['true'], next: {passed: over, failed: over}}]}"
	var want []string
	for i := range runsPerGroup + 2 {
		s.start(fmt.Sprint("old", i), instant, "")
		want = slices.Insert(want, 0, s.closed(fmt.Sprint("old", i)).ID)
	}
	s.question("asking")
	s.start("busy", oneAgent(""), keepsGoing)
	s.until("busy", "dispatches", func(sum state.Summary) bool { return sum.Dispatches == 1 })
	lead := s.person("lead", domain.Viewer)
	const rows = `<li id="run-([^"]+)"`

	first := lead.get("/")
	equal(t, "the groups", strings.Join(first.matches(`id="group-([^"]+)"`), " "), "needs-you running closed")
	second := lead.get(first.matches(`href="([^"]+)" rel="next"`)[0]).lacks(`rel="next"`)
	equal(t, "the runs", fmt.Sprint(append(first.matches(rows), second.matches(rows)...)), fmt.Sprint(append([]string{"busy"}, want...)))
	equal(t, "a search", fmt.Sprint(lead.get("/?q=OLD26").matches(rows)), "[old26]")
	equal(t, "a filter", fmt.Sprint(lead.get("/?show=waiting").matches(rows)), "[asking]")
	lead.get("/?q=nothing").says("No run matches")
}
