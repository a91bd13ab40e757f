package rehearsal

import (
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"

	"chassis/domain/config"
	"chassis/domain/document/documenttest"
	"chassis/domain/expr"
	"chassis/domain/profile"
)

const sample = `
version: 1
name: sample
expires: 1d
inputs: {names: list, fast: {default: false}}
authority: {write: ["src/**"]}
terminals: {ok: success, bad: failure}
stages:
  - id: plan
    skip: {when: inputs.fast, to: ship}
    agent: {prompt: Plan., returns: {type: object, required: [count]}}
    artifacts: {plan: plan.json}
    require: ['result.outcome != "done" || size(artifacts.plan) == result.count']
    next: {done: each, cannot: bad, exhausted: bad, error: bad}
  - id: each
    for_each: {in: inputs.names}
    next: {all: small, some: bad, none: bad}
    stages:
      - {id: fix, agent: {prompt: Fix., tools: [write]}, retries: 1, next: {done: test}}
      - {id: test, run: make, next: {passed: item_done, failed: {retry: fix}, exhausted: item_failed}}
  - {id: small, require: ['stages.plan.result.?count.orValue(0) < 3'], next: {passed: ship, failed: bad}}
  - id: ship
    fork:
      question: Ship?
      options: {ship: {}, hold: {}, force: {irreversible: true}}
      rules: [{when: 'has(stages.small) && stages.plan.result.count == 1', choose: ship}]
      otherwise: operator
    next: {ship: ok, hold: bad, force: ok, expired: bad}
`

func load(t *testing.T, text string) (*profile.Profile, profile.Source) {
	t.Helper()
	p, source, err := profile.Load("profile.yaml", []byte(text), nil)
	if err != nil {
		t.Fatal(err)
	}
	return p, source
}

func parse(t *testing.T, text, scenario string) (*Script, error) {
	t.Helper()
	p, _ := load(t, text)
	c, _ := config.Parse(config.Path, nil)
	return ParseScript("script.yaml", []byte("version: 1\nscenarios:\n  - {name: it, "+scenario+"}\n"), p, c)
}

// told plays one scenario, and returns its steps, assumptions and problems as text.
func told(t *testing.T, text, scenario string) (string, Report) {
	t.Helper()
	script, err := parse(t, text, scenario)
	if err != nil {
		t.Fatal(err)
	}
	_, source := load(t, text)
	report, err := Play(source, script)
	if err != nil {
		t.Fatal(err)
	}
	var lines []string
	walk := report.Scenarios[0]
	for _, s := range walk.Steps[max(len(walk.Steps)-100, 0):] {
		lines = append(append(lines, strings.TrimSpace(s.Stage+" "+s.Item)+": "+s.Happened()), s.Reasons...)
	}
	for _, a := range walk.Assumed {
		lines = append(lines, fmt.Sprintf("assumed %s %s: %s", a.Stage, a.Of, a.As))
	}
	return strings.Join(append(lines, walk.Problems...), "\n"), report
}

const (
	planned = `plan: {outcome: done, result: {count: 1}, artifacts: {plan: [a]}}`
	polled  = `
version: 1
name: polled
watch: {stage: look, to: invalidated}
terminals: {ok: success}
stages:
  - {id: look, use: recall, with: {key: k}, next: {found: merge, missing: merge}}
  - {id: merge, use: pull_read, with: {number: 1}, poll: {while: open}, next: {merged: push, closed: ok}}
  - {id: push, use: push, next: {pushed: ok, moved: ok, refused: ok}}
`
)

func TestScenarios(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		name, profile, scenario string
		fails                   bool
		says, lacks             []string
	}{
		{"data is evaluated", sample, `expect: ok, inputs: {names: [a]}, stages: {` + planned + `, fix: {outcome: done, changed: [src/a]}, test: passed}`,
			false, []string{"ship: ship, by rule -> ok"}, []string{"assumed"}},
		{"what has no data is assumed", sample, `expect: ok`, false, []string{
			"assumed plan outcome: done", "assumed plan require: true", "assumed plan agent.returns", "assumed each for_each.in: the items one",
			"assumed fix changed", "assumed small require: true", "assumed ship fork.rules: false", "assumed ship answer: ship",
		}, []string{"assumed plan skip"}},
		{"a rule that the outcome settles is not assumed", sample, `expect: bad, stages: {plan: cannot}`, false, nil, []string{"assumed plan require"}},
		{"rules, schemas and bounds refuse", sample, `expect: ok, inputs: {names: [a]}, stages: {
			plan: [{outcome: done, result: {count: 2}, artifacts: {plan: [a]}}, {outcome: done, result: {}}, done],
			fix: [{outcome: done, changed: [docs/a]}, done]}`, false, []string{"A check failed", "does not fit its schema", "docs/a"}, nil},
		{"the same refused result exhausts", sample, `expect: bad, stages: {plan: {outcome: done, result: {}}}`, false, []string{"plan: exhausted -> bad"}, nil},
		{"data outweighs the script", sample, `expect: ok, stages: {` + planned + `, ship: hold}`, true, []string{"Turn 1 of ship, on line 3, never came."}, nil},
		{"another terminal", sample, `expect: ok, stages: {small: failed}`, true, []string{"It ended in bad, and ok was expected."}, nil},
		{"items have their own turns", sample, `expect: bad, stages: {"test[a]": [failed, passed], "test[b]": failed}`,
			false, []string{"test a: failed -> fix", "test a: passed -> item_done", "fix b: exhausted -> item_failed", "each: some -> bad"}, nil},
		{"crashes", sample, `expect: bad, stages: {plan: [{crash: true}, error]}`, false, []string{"crashed\nplan: crashed\nplan: crashed\nplan: error -> bad"}, nil},
		{"the operator escalates", sample, `expect: ok, inputs: {fast: true}, stages: {ship: [{operator: escalate}, {person: force}]}`,
			false, []string{"plan: skipped -> ship", "ship: force, by a person -> ok"}, nil},
		{"the operator may not do the irreversible", sample, `expect: bad, inputs: {fast: true}, stages: {ship: [{operator: force}, {operator: hold}]}`,
			false, []string{"ship: result refused", "ship: hold, by the operator"}, nil},
		{"nobody answers", sample, `expect: bad, inputs: {fast: true}, stages: {ship: expired}`, false, []string{"ship: expired -> bad"}, nil},
		{"nothing expires", strings.Replace(sample, "expires: 1d", "", 1), `expect: bad, stages: {ship: expired}`, true, []string{"never expires"}, nil},
		{"scope is widened", sample, `expect: ok, stages: {fix: [
			{outcome: needs_scope, result: {paths: [docs/a], reason: r}}, {person: approve}, {outcome: done, changed: [docs/a]}]}`,
			false, []string{"fix one: approve, by a person\nfix one: done -> test"}, nil},
		{"a decision", sample, `expect: ok, stages: {fix: [needs_decision, {operator: "no"}, done]}`, false, []string{"no, by the operator"}, nil},
		{"a watch", polled, `expect: invalidated, stages: {merge: [open, {watch: missing}]}`, false, []string{"polled again", "changed while watched"}, nil},
		{"a write needs authority", polled, `expect: elevated, stages: {merge: merged}`, false, []string{"authority to deliver is none"}, nil},
		{"a walk is bounded", polled, `expect: ok, stages: {merge: open}`, true, []string{"no terminal in 10000 events"}, nil},
	} {
		t.Run(tc.name, func(t *testing.T) {
			t.Parallel()
			text, report := told(t, tc.profile, strings.ReplaceAll(tc.scenario, "\n\t\t\t", " "))
			wrong := report.OK == tc.fails
			for _, want := range tc.says {
				wrong = wrong || !strings.Contains(text, want)
			}
			for _, unwanted := range tc.lacks {
				wrong = wrong || strings.Contains(text, unwanted)
			}
			if wrong {
				t.Errorf("ok is %t; want %q and not %q in:\n%s", report.OK, tc.says, tc.lacks, text)
			}
		})
	}
}

func TestRoutesThatNoScenarioTook(t *testing.T) {
	t.Parallel()
	_, report := told(t, sample, `expect: bad, stages: {test: failed}`)
	want := "[plan: done -> each each: none -> bad fix: done -> test test: failed -> fix test: exhausted -> item_failed the terminal bad]"
	if got := fmt.Sprint(report.Taken); got != want || len(report.NeverTaken) != 14 {
		t.Errorf("took %s, and not %s", got, report.NeverTaken)
	}
}

func TestExplorationFindsWhatCannotHappen(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct{ name, profile, never string }{
		{"all can happen", sample, "[]"},
		{"no expiry", strings.Replace(sample, "expires: 1d", "", 1), "[ship: expired -> bad]"},
		{"a need is always stale", strings.Replace(sample, "id: small,", "id: small, needs: plan,", 1), "[small: passed -> ship small: failed -> bad]"},
		{"a rule always decides", strings.Replace(sample, "has(stages.small) && stages.plan.result.count == 1", "inputs.fast || true", 1),
			"[ship: hold -> bad ship: force -> ok ship: expired -> bad]"},
	} {
		_, source := load(t, tc.profile)
		report, err := Explore(source)
		if got := fmt.Sprint(report.NeverTaken); err != nil || got != tc.never || report.Exploration.Cut {
			t.Errorf("%s: never took %s (%v), want %s", tc.name, got, err, tc.never)
		}
		if again, _ := Explore(source); !reflect.DeepEqual(report, again) {
			t.Errorf("%s: a second exploration differs", tc.name)
		}
	}
}

func TestARehearsalLeavesTheProfileOfRealRunsAlone(t *testing.T) {
	t.Parallel()
	before, source := load(t, sample+"# a source that no other test has")
	if _, err := Explore(source); err != nil {
		t.Fatal(err)
	}
	after, _ := profile.Parse(source)
	for _, p := range []*profile.Profile{before, after} {
		plan := p.Stage("plan")
		_, err := plan.Skip.When.Bool(expr.Vars{Inputs: map[string]any{blank: true}})
		if err == nil || plan.Agent.Returns == nil {
			t.Errorf("the stage has a stand-in: %+v", plan)
		}
	}
}

func TestAScriptIsStrict(t *testing.T) {
	t.Parallel()
	for scenario, want := range map[string]string{
		`expct: ok`:                                                    `Did you mean "expect"?`,
		`expect: fine`:                                                 "names a terminal",
		`expect: ok, inputs: {fats: true}`:                             `Did you mean "fast"?`,
		`expect: ok, config: {tset: x}`:                                `Did you mean "test"?`,
		`expect: ok, stages: {pln: done}`:                              `Did you mean "plan"?`,
		`expect: ok, stages: {plan: don}`:                              `Did you mean "done"?`,
		`expect: ok, stages: {plan: []}`:                               "has no turns",
		`expect: ok, stages: {"plan[a]": done}`:                        "not done for each item",
		`expect: ok, stages: {"fix[": done}`:                           "names no item",
		`expect: ok, stages: {fix: {skip: true}}`:                      "fix has no skip",
		`expect: ok, stages: {fix: {crash: false}}`:                    "can only be true",
		`expect: ok, stages: {fix: {crash: true, outcome: done}}`:      "exactly one of",
		`expect: ok, stages: {fix: {watch: done}}`:                     "watches nothing",
		`expect: ok, stages: {ship: {person: escalate}}`:               "A person's answer cannot be",
		`expect: ok, stages: {small: {outcome: passed, result: {}}}`:   "result cannot be given here",
		`expect: ok, stages: {test: {outcome: passed, changed: [a]}}`:  "only a worker",
		`expect: ok, stages: {fix: {outcome: done, changed: [../a]}}`:  "has .. as a part",
		`expect: ok, stages: {fix: {outcome: done, artifacts: {a: }}}`: "An artifact of fix",
	} {
		if _, err := parse(t, sample, scenario); err == nil || !strings.Contains(err.Error(), want) || !strings.HasPrefix(err.Error(), "script.yaml:3:") {
			t.Errorf("%s gives %v, want %q on line 3", scenario, err, want)
		}
	}
}

func TestThePublishedSchemaAgrees(t *testing.T) {
	t.Parallel()
	read := func(name string) []byte {
		content, err := os.ReadFile("../../" + name)
		if err != nil {
			t.Fatal(err)
		}
		return content
	}
	examples := append(documenttest.Examples(t, read("docs/authoring.md")), string(read("runner/catalog/starter/rehearsal.yaml")))
	documenttest.Agree(t, read("docs/schema/rehearsal.json"), map[string][]string{"": scriptKeys, "scenario": scenarioKeys, "turn": turnKeys}, examples)
}
