package profile

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

// withStages writes a profile whose stages, each the inside of a flow map, start on line 5.
func withStages(stages []string, top string) string {
	text := "version: 1\nname: t\nterminals: {ok: success, bad: failure}\nstages:\n"
	for _, stage := range stages {
		text += "  - {" + stage + "}\n"
	}
	return text + top
}

const (
	ends      = "next: {passed: ok, failed: bad}"
	listEnds  = "next: {all: ok, some: bad, none: bad}"
	itemEnds  = "next: {passed: item_done, failed: item_failed}"
	plain     = "id: a, run: x, " + ends
	agentToB  = "id: a, agent: {prompt: x}, next: {done: b}"
	listToB   = "id: a, for_each: {in: [1]}, stages: [{id: i, run: x, " + itemEnds + "}], next: {all: b, some: b, none: b}"
	forkStart = "id: a, next: {go: ok}, fork: {question: q, "
)

func one(stages ...string) []string { return stages }

var faults = []struct {
	stages    []string
	top, want string
}{
	{one(plain), "descriptn: x", `6:1: The profile has no key "descriptn". Did you mean "description"?`},
	{one("id: a, run: x, nxet: {passed: ok, failed: bad}"), "", `Did you mean "next"?`},
	{one("id: A, run: x, " + ends), "", "id cannot be"},
	{one("id: elevated, run: x, " + ends), "", "also the name of a terminal"},
	{one(plain + ", expires: 1h"), "", "expires has no effect on a run stage"},
	{one(forkStart + "options: [go], expires: 1h}, expires: 2h"), "", "on both the stage and its fork"},
	{one("id: a, agent: {prompt: x, tools: [write]}, next: {done: b}", "id: b, agent: {prompt: x, certifies: pass}, next: {pass: ok}"), "", "writes, so it cannot certify"},
	{one("id: a, agent: {prompt: x, certifies: pas}, next: {pass: ok}"), "", `Did you mean "pass"?`},
	{one("id: a, use: push, poll: {while: moved}, next: {pushed: ok, refused: bad}"), "", "cannot be polled"},
	{one("id: a, use: recall, with: {key: k}, poll: {while: missing}, next: {found: ok, missing: bad}"), "", "both polled and routed"},
	{one("id: a, use: rebase, at: baseline, next: {rebased: ok, conflict: bad}"), "", "cannot be pinned to the baseline"},
	{one("id: a, for_each: {in: [1]}, stages: [{id: i, use: rebase, next: {rebased: item_done, conflict: item_failed}}], " + listEnds), "", "cannot be in a list"},
	{one(plain, plain), "", "already used on line 5"},
	{one(plain + ", use: recall"), "", "has both run and use"},
	{one("id: a, " + ends), "", "does nothing"},
	{one("id: a, run: '', " + ends), "", "is empty"},
	{one("id: a, run: x"), "", "has no next"},
	{one("id: a, run: x, next: {passed: ok}"), "", `does not route its outcome "failed"`},
	{one("id: a, run: x, next: {passed: ok, faild: bad}"), "", `Did you mean "failed"?`},
	{one("id: a, run: x, require: 'true', next: {clean: ok}"), "", `does not route its outcome "failed"`},
	{one("id: a, agent: {prompt: x}, next: {error: bad}"), "", "no outcome that a worker could return"},
	{one("id: a, agent: {prompt: x}, next: {done: ok, needs_scope: bad}"), "", "cannot be routed"},
	{one("id: a, agent: {prompt: x}, next: {done: item_done}"), "", "not inside a list"},
	{one("id: a, agent: {prompt: x}, next: {done: tset}", "id: test, run: x, "+ends), "", `Did you mean "test"?`},
	{one(plain, "id: b, run: x, "+ends), "", `"b" can never be reached`},

	{one(agentToB, "id: b, run: x, next: {passed: ok, failed: a}"), "", "cycle a -> b -> a"},
	{one("id: a, run: x, next: {passed: ok, failed: {to: a, max: 2}, exhausted: a}"), "", "cycle a -> a"},
	{one(agentToB, "id: b, run: x, skip: {when: 'true', to: a}, "+ends), "", "cycle a -> b -> a"},
	{one("id: a, agent: {prompt: x}, next: {done: b, exhausted: b}", "id: b, run: x, next: {passed: ok, failed: {retry: a}}"), "", "cycle b -> b"},
	{one("id: a, run: x, next: {passed: ok, failed: {to: a, max: 0}}"), "", "max cannot be"},
	{one("id: a, run: x, next: {passed: b, failed: b}", "id: b, run: x, next: {passed: ok, failed: {retry: a}}"), "", "earlier agent stage or list"},
	{one(agentToB, "id: b, run: x, next: {passed: ok, failed: {retry: a, items: '[]'}}"), "", "items picks among"},
	{one("id: s, run: x, next: {passed: a, failed: b}", agentToB, "id: b, run: x, next: {passed: ok, failed: {retry: a}}"), "", "without passing"},
	{one(agentToB+", needs: b", "id: b, run: x, next: {passed: ok, failed: {to: a, max: 1}}"), "", "can never have run before"},
	{one(plain + ", needs: [z]"), "", "no such stage"},
	{one(listToB, "id: b, needs: i, run: x, "+ends), "", "cannot be seen from here"},

	{one("id: a, stages: [{id: i, run: x, " + itemEnds + "}], " + listEnds), "", "has no for_each"},
	{one("id: a, for_each: {in: [1]}, stages: [{id: i, run: x, " + ends + "}], " + listEnds), "", "cannot end the run in the success"},
	{one(listToB, "id: b, run: x, next: {passed: ok, failed: i}"), "", "cannot enter or leave a list"},
	{one("id: a, for_each: {in: [1]}, run: x, next: {all: ok, none: bad}"), "", `outcome "some"`},
	{one("id: a, for_each: {in: [1]}, agent: {prompt: x}, next: {done: ok, all: ok, some: ok, none: bad}"), "", "must go to item_done"},
	{one("id: a, for_each: {in: [1]}, use: remember, with: {key: k, value: 1}, " + listEnds), "", `outcome "done"`},
	{one("id: a, for_each: {in: item}, run: x, " + listEnds), "", "item is not available"},
	{one("id: a, for_each: {in: run.id}, run: x, " + listEnds), "", "Make it give a list"},
	{one("id: a, for_each: {in: [1], parallel: 65}, run: x, " + listEnds), "", "from 1 to 64"},

	{one("id: a, agent: {prompt: x}, flaky: true, next: {done: ok}"), "", "flaky has no effect"},
	{one("id: a, agent: {role: r}, next: {done: ok}"), "", "no prompt"},
	{one("id: a, agent: {prompt: x, tools: [wirte]}, next: {done: ok}"), "", `Did you mean "write"?`},
	{one("id: a, agent: {prompt: x, write: [a]}, next: {done: ok}"), "", "lacks the write tool"},
	{one("id: a, at: baseline, agent: {prompt: x, tools: write}, next: {done: ok}"), "", "pinned to the baseline"},
	{one("id: a, agent: {prompt_file: a/../../x}, next: {done: ok}"), "", "not a file within"},
	{one("id: a, agent: {prompt_file: x.md}, next: {done: ok}"), "", "cannot be read"},
	{one("id: a, agent: {prompt: x, returns: {type: thing}}, next: {done: ok}"), "", "not a valid JSON Schema"},
	{one(plain + ", artifacts: {r: /etc/passwd}"), "", "not a file within"},
	{one(plain + ", env: {CHASSIS_OUT: x}"), "", "starts with CHASSIS_"},
	{one(plain + ", env: {A: {expr: result.x}}"), "", "only in require"},
	{one(plain + ", retries: 21"), "", "from 0 to 20"},
	{one(plain + ", require: artifacts.r == 1"), "", "declares no artifact"},
	{one(plain + ", require: [{check: run.attempt}]"), "", "Make it give a boolean"},
	{one(listToB, "id: b, require: stages.i.current, "+ends), "", "inside a list"},

	{one("id: a, use: semvr, " + ends), "", `Did you mean "semver"?`},
	{one("id: a, use: semver, with: {version: 1.0.0}, " + ends), "", "with has no constraint"},
	{one("id: a, use: capacity, with: {max_file: 1}, " + ends), "", `Did you mean "max_files"?`},
	{one("id: a, use: combine, next: {combined: ok, conflict: bad}"), "", "nothing to combine"},
	{one(forkStart + "options: [go, stay]}"), "", `outcome "stay"`},
	{one(forkStart + "options: [go, escalate]}"), "", "cannot be called escalate"},
	{one(forkStart + "options: [go], rules: [{when: 'true', choose: stay}]}"), "", `cannot be "stay"`},
	{one(forkStart + "options: [go], otherwise: rule}"), "", "operator or human"},

	{one(plain), "control: {scope_expansion: operator}", "only tighten"},
	{one(plain), "exclusive: false", "takes a key"},
	{one(plain), "watch: {stage: a, to: bad}", "not a top-level action"},
	{one(plain), "authority: {write: [../x]}", "has .. as a part"},
	{one(plain), "authority: {write: {expr: config.test}}", "a list of text"},
	{one(plain), "authority: {spend: 0}", "above zero"},
	{one(plain), "inputs: {n: {type: int, default: x}}", "a whole number"},
	{one(plain), "inputs: {n: {default: {expr: run.id}}}", "only config"},
	{one(plain), "inputs: {n: {enum: [a], default: b}}", "not in enum"},
	{one(plain), "inputs: {n: string, N: string}", "CHASSIS_INPUT_N"},
}

func TestOneFaultIsOneProblem(t *testing.T) {
	for _, tc := range faults {
		text := withStages(tc.stages, tc.top)
		_, err := Parse(Source{Name: "f", Main: text})
		if problems, _ := errors.AsType[Problems](err); len(problems) != 1 || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%s\ngot %v\nwant %q", text, err, tc.want)
		}
	}
}

func TestEveryProblemIsFoundInFileOrder(t *testing.T) {
	_, err := Parse(Source{Name: "dir/profile.yaml", Files: map[string]string{"s.json": "{\n,}"}, Main: withStages(one(
		"id: a, agent: {prompt: x, returns: s.json}, next: {done: a}",
		"id: b, run: x, "+ends,
		"id: b, run: x, timeout: 3, "+ends,
	), "name: again\ninputs: {n: strng}")})
	problems, _ := errors.AsType[Problems](err)
	var places []string
	for _, problem := range problems {
		places = append(places, fmt.Sprint(strings.TrimPrefix(problem.File, "dir/profile.yaml"), ":", problem.Line))
	}
	if got := strings.Join(places, " "); got != ":5 :6 :7 :7 :8 :9 dir/s.json:2" {
		t.Errorf("got %s from\n%v", got, err)
	}
}
