package web

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"chassis/domain"
	"chassis/domain/state"
	"chassis/web/browsertest"
)

// longProfile has 49 gates in 7 phases, with loops, a skip and two fan-outs. It stops at the gate 5.3, to ask.
func longProfile() string {
	phases := []string{"Prepare", "Investigate", "Plan", "Implement", "Audit", "Deliver", "Close out"}
	titles := []string{"Read the inputs", "Check capacity", "Citations resolve", "Counts agree", "Migrations apply", "Lint", "Independent review of the evidence"}
	var yaml strings.Builder
	yaml.WriteString("version: 1\nname: long\ndescription: Cure a defect, with an audit.\nterminals: {cured: success, gave_up: failure}\nstages:\n")
	for i := 1; i <= 49; i++ {
		next, failed, work := fmt.Sprintf("s%d", i+1), "gave_up", `require: ["true"]`
		switch i {
		case 49:
			next = "cured"
		case 13:
			work, failed = `require: ["!has(stages.s14) || true"]`, "{to: s10, max: 2}"
		case 18:
			work += ", skip: {when: 'true', reason: No schema changes, to: s19}"
		case 20:
			failed = "{to: s16, max: 2}"
		case 27, 33:
			failed = "{to: s22, max: 3}"
		case 41:
			failed = "s45"
		}
		edges := fmt.Sprintf("passed: %s, failed: %s", next, failed)
		switch i {
		case 9, 23:
			work = `for_each: {in: [api, billing, web, jobs, docs], parallel: 3}, require: ["true"]`
			edges = fmt.Sprintf("all: %s, some: gave_up, none: gave_up, passed: item_done, failed: item_failed", next)
		case 31:
			work = "fork: {question: 'The audit found two minor defects. What now?', otherwise: human, options: {accept: {description: They are filed for later.}, rework: {}, abandon: {}}}"
			edges = "accept: s32, rework: {to: s22, max: 2}, abandon: gave_up"
		}
		phase, gate := (i-1)/7, (i-1)%7
		fmt.Fprintf(&yaml, "  - {id: s%d, gate: '%d.%d', phase: %s, title: %s, %s, next: {%s}}\n", i, phase+1, gate+1, phases[phase], titles[(gate+phase)%7], work, edges)
	}
	return yaml.String()
}

// oneAgent is a profile of one dispatch, with room for more top-level keys.
func oneAgent(keys string) string {
	return keys + `
version: 1
name: solo
terminals: {finished: success}
stages:
  - {id: work, agent: {role: fixer, prompt: Do it., tools: [read, write]}, next: {done: finished}}
`
}

const (
	asksForDecision = `[ "$CHASSIS_ROLE" = operator ] && result='{"outcome": "escalate", "reason": "Both are defensible, and the policy is silent."}' ||
		result='{"outcome": "needs_decision", "question": "Should totals round half up, or half to even?", "options": ["Half up, as the invoices do", "Half to\neven"]}'
		printf %s "$result" > "$CHASSIS_OUT/result.json"`
	overspends = `echo '{"cost_usd": 2.5}' > "$CHASSIS_OUT/usage.json"; echo '{"outcome": "wrong"}' > "$CHASSIS_OUT/result.json"`
	keepsGoing = `echo "Reading the failing test."; exec sleep 600`
	elevated   = `
version: 1
name: review
terminals: {kept: success, dropped: failure}
stages:
  - {id: keep, fork: {question: "Keep this repair?", options: {keep: {}, drop: {}}, otherwise: operator}, next: {keep: kept, drop: dropped}}
`
)

// everyQuestion opens one fork instance of each kind, and returns their ids by run.
func (s *site) everyQuestion() map[string]state.Asked {
	s.start("decision", oneAgent(""), asksForDecision)
	s.start("spend", oneAgent("authority: {spend: 2}"), overspends)
	s.start("control", oneAgent("expires: 8h\ncontrol: {result_invalid: human}"), overspends)
	s.start("elevation", elevated, keepsGoing)
	return map[string]state.Asked{
		"scope": s.story("scope"), "declared": s.question("declared"),
		"decision": s.asked("decision"), "spend": s.asked("spend"), "control": s.asked("control"),
		"elevation": s.until("elevation", "is elevated", func(sum state.Summary) bool { return len(sum.Elevations) > 0 }).Elevations[0],
	}
}

// Set CHASSIS_TEST_SCREENSHOTS to a folder to see what this test sees.
func TestEveryPageFitsAPhoneAndRunsClean(t *testing.T) {
	s := newSite(t, func(set *settings) { set.sandbox = "" })
	b := browsertest.Launch(t, 360, 800)
	look := func(name, path string) {
		t.Helper()
		b.Resize(360, 800)
		b.Open(s.url + path)
		b.Wait(`!document.body.dataset.socket || document.body.dataset.live == "on"`)
		if b.ScrollsSideways() {
			t.Errorf("%s scrolls sideways at 360 px", name)
		}
		if os.Getenv("CHASSIS_TEST_SCREENSHOTS") == "" {
			return
		}
		for _, scheme := range []string{"light", "dark"} {
			for width, height := range map[int]int{390: 844, 1440: 900} {
				b.Scheme(scheme)
				b.Resize(width, height)
				b.Wait("document.getAnimations().every(a => !(a instanceof CSSTransition))")
				b.Screenshot(fmt.Sprintf("%s-%d-%s", name, width, scheme))
			}
		}
	}
	setup, err := s.db.CreateSetupLink(t.Context(), time.Hour)
	ok(t, err)
	look("setup", SetupPath(setup, ""))
	s.token("lead", domain.Admin)
	look("signin", "/signin?next=/account")
	b.Open(s.url + s.link("lead", domain.Admin, "/"))
	b.WaitText("No runs yet")
	look("empty", "/")
	look("start-empty", "/start")

	s.start("long", longProfile(), "")
	s.start("busy", oneAgent(""), keepsGoing)
	s.start("nested", testdata(t, "nested.yaml"), "")
	s.start("handoff", strings.Replace(oneAgent(""), "role: fixer", "role: fixer, provider: handoff", 1), "")
	s.decide(s.story("mended"), "approve")
	s.decide(s.story("denied"), "deny")
	for name, asked := range s.everyQuestion() {
		look("question-"+name, "/e/"+asked.ID)
	}
	s.until("handoff", "is handed off", func(sum state.Summary) bool { return len(sum.Handoffs) > 0 })
	s.asked("nested")
	s.closed("mended")
	s.closed("denied")
	ok(t, s.db.AddRepository(t.Context(), "shop-api", s.repo.Dir))
	for name, path := range map[string]string{
		"overview": "/", "start": "/start?profile=story", "account": "/account",
		"run-4": "/runs/scope", "run-49": "/runs/long", "run-done": "/runs/mended", "run-not-done": "/runs/denied",
		"run-nested": "/runs/nested", "run-handoff": "/runs/handoff",
		"question-three": "/e/" + s.asked("long").ID, "question-answered": "/e/mended-f2",
		"gate": "/runs/mended/gates/repair", "gate-list": "/runs/long/gates/2.2", "gate-pending": "/runs/long/gates/7.1",
		"work": "/runs/mended/work/2", "work-live": "/runs/busy/work/1",
	} {
		look(name, path)
	}
	if errors := b.Errors(); len(errors) > 0 {
		t.Errorf("the console has errors: %q", errors)
	}
	look("not-found", "/runs/"+strings.Repeat("x", 200))
}
