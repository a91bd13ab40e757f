package web

import (
	"fmt"
	"strings"
	"time"

	"chassis/domain"
	"chassis/domain/state"
	"chassis/runner/surface/surfacetest"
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

// startEveryRun gives the pages something to show.
func (s *site) startEveryRun() {
	s.start("long", longProfile(), "")
	s.start("busy", oneAgent(""), keepsGoing)
	s.start("nested", testdata(s.t, "nested.yaml"), "")
	s.start("handoff", strings.Replace(oneAgent(""), "role: fixer", "role: fixer, provider: handoff", 1), "")
	s.decide(s.story("mended"), "approve")
	s.decide(s.story("denied"), "deny")
	s.everyQuestion()
	s.until("handoff", "is handed off", func(sum state.Summary) bool { return len(sum.Handoffs) > 0 })
	s.asked("long")
	s.asked("nested")
	s.closed("mended")
	s.closed("denied")
	ok(s.t, s.db.AddRepository(s.t.Context(), "shop-api", s.repo.Dir))
}

func openQuestion(run string) func(*site) string {
	return func(s *site) string {
		sum := s.summary(run)
		return "/e/" + append(sum.Escalations, sum.Elevations...)[0].ID
	}
}

var _ = addPages(
	pageCase{name: "setup", route: "/setup/:token", when: beforeSetup, path: func(s *site) string {
		token, err := s.db.CreateSetupLink(s.t.Context(), time.Hour)
		ok(s.t, err)
		return SetupPath(token, "")
	}},
	pageCase{name: "signin", route: "/signin", when: signedOut, path: fixedPath("/signin?next=/start")},
	pageCase{name: "signin-link", route: "/signin/:token", path: func(s *site) string { return s.link("guest", domain.Viewer, "/") }},
	pageCase{name: "empty", route: "/", when: beforeRuns},
	pageCase{name: "start-empty", route: "/start", when: beforeRuns},
	pageCase{name: "overview", route: "/"},
	pageCase{name: "start", route: "/start", path: fixedPath("/start?profile=story")},
	pageCase{name: "devices", route: "/settings/devices"},
	pageCase{name: "settings", route: "/settings"},

	pageCase{name: "question-scope", route: "/e/:id", path: openQuestion("scope")},
	pageCase{name: "question-declared", route: "/e/:id", path: openQuestion("declared")},
	pageCase{name: "question-decision", route: "/e/:id", path: openQuestion("decision")},
	pageCase{name: "question-spend", route: "/e/:id", path: openQuestion("spend")},
	pageCase{name: "question-control", route: "/e/:id", path: openQuestion("control")},
	pageCase{name: "question-elevation", route: "/e/:id", path: openQuestion("elevation")},
	pageCase{name: "question-three", route: "/e/:id", path: openQuestion("long")},
	pageCase{name: "question-answered", route: "/e/:id", path: fixedPath("/e/mended-f2")},

	pageCase{name: "run-4", route: "/runs/:id", path: fixedPath("/runs/scope")},
	pageCase{name: "run-49", route: "/runs/:id", path: fixedPath("/runs/long")},
	pageCase{name: "run-done", route: "/runs/:id", path: fixedPath("/runs/mended")},
	pageCase{name: "run-not-done", route: "/runs/:id", path: fixedPath("/runs/denied")},
	pageCase{name: "run-nested", route: "/runs/:id", path: fixedPath("/runs/nested")},
	pageCase{name: "run-handoff", route: "/runs/:id", path: fixedPath("/runs/handoff")},
	pageCase{name: "not-found", route: "/runs/:id", path: fixedPath("/runs/" + strings.Repeat("x", 200)), refused: true},
	pageCase{name: "gate", route: "/runs/:id/gates/:gate", path: fixedPath("/runs/mended/gates/repair")},
	pageCase{name: "gate-list", route: "/runs/:id/gates/:gate", path: fixedPath("/runs/long/gates/2.2")},
	pageCase{name: "gate-pending", route: "/runs/:id/gates/:gate", path: fixedPath("/runs/long/gates/7.1")},
	pageCase{name: "work", route: "/runs/:id/work/:work", path: fixedPath("/runs/mended/work/2")},
	pageCase{name: "work-live", route: "/runs/:id/work/:work", path: fixedPath("/runs/busy/work/1")},
	pageCase{name: "surfaces", route: "/runs/:id/surfaces", path: func(s *site) string {
		db := surfacetest.Start(s.t, surfacetest.Default)
		db.Exec(s.t, clinicRoles+clinicMigration+clinicDrift)
		s.audit("audit", clinic(db.Capture(s.t).Encode(), clinicMigration))
		s.asked("audit")
		return "/runs/audit/surfaces?role=intern&privilege=read&object=patients"
	}},
)

var _ = notPages("/healthz", "/metrics", "/runs/:id/evidence/:digest", "/runs/:id/diff")
