package expr

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"
)

var (
	testEnv = NewEnv(map[string]Type{"hint": String, "ratio": Number, "count": Int, "files": List},
		map[string]bool{"repair": false, "later": false, "each": true, "inner": false})
	testScope = Scope{Item: true, Result: true, Artifacts: []string{"report"}, Stages: []string{"repair", "later", "each"}}
)

func testVars() Vars {
	return Vars{
		Inputs:    map[string]any{"hint": "x", "ratio": int64(2), "count": int64(3), "files": []any{"b", "a"}},
		Config:    map[string]any{"test": "go test", "write": []string{"**"}},
		Result:    map[string]any{"outcome": "done", "count": int64(2), "nothing": nil},
		Artifacts: map[string]any{"report": map[string]any{"d": 1.5, "c": nil, "b": true, "a": []any{}, "e": "", "f": ""}},
		Stages: map[string]any{
			"repair": map[string]any{"outcome": "done", "result": map[string]any{"n": int64(1)}},
			"each": map[string]any{"items": map[string]any{
				"z": map[string]any{"status": "done"}, "y": map[string]any{"status": "failed"}, "x": map[string]any{"status": "done"},
			}},
		},
		Run: map[string]any{"attempt": 2},
	}
}

func compile(t testing.TB, source string) *Expr {
	t.Helper()
	e, err := testEnv.Compile(source, testScope, Any)
	if err != nil {
		t.Fatalf("%s: %v", source, err)
	}
	return e
}

func TestEval(t *testing.T) {
	for source, want := range map[string]string{
		`inputs.ratio * 1.5`:                                                            `3`,
		`inputs.ratio > 1 && inputs.count < 3.5`:                                        `true`,
		`[inputs.ratio == 2, (inputs.ratio + 1) / 2, 3 != inputs.ratio]`:                `[true,1.5,true]`,
		`result.count == 2.0`:                                                           `true`,
		`inputs["hint"] + config.test`:                                                  `"xgo test"`,
		`inputs`:                                                                        `{"count":3,"files":["b","a"],"hint":"x","ratio":2}`,
		`[item, result.nothing, run.attempt, config.write]`:                             `[null,null,2,["**"]]`,
		`[has(stages.repair), has(stages.later), "later" in stages]`:                    `[true,false,false]`,
		`stages.?later.outcome.orValue("none") + stages[?"repair"].outcome.value()`:     `"nonedone"`,
		`stages["repair"].result.n`:                                                     `1`,
		`artifacts.report.map(k, k).join("")`:                                           `"abcdef"`,
		`artifacts.report.transformList(k, v, k).join("")`:                              `"abcdef"`,
		`{"c": 1, "a": 2, "d": 3, "b": 4}.map(k, k).join("")`:                           `"abcd"`,
		`{"c": 1, "a": 2, "d": 3}.transformMap(k, v, v).map(k, k)`:                      `["a","c","d"]`,
		`stages.each.items.filter(k, stages.each.items[k].status == "done")`:            `["x","z"]`,
		`stages.each.items.transformList(k, v, v.status)`:                               `["done","failed","done"]`,
		`cel.bind(n, math.greatest(1, 4), sets.contains(inputs.files, ["a"]) ? n : 0)`:  `4`,
		`test_files("sh -e a.sh; python3 -m b; node c.js; ./d; sh ../e").slice(12, 15)`: `["a.sh","c.js","d"]`,
		`size(test_files("sh ../e")) == size(test_files(""))`:                           `true`,
		`inputs.files.sort().filter(f, glob("a*", f))`:                                  `["a"]`,
	} {
		e := compile(t, source)
		for range 20 {
			value, err := e.Eval(testVars())
			if got, _ := json.Marshal(value); err != nil || string(got) != want {
				t.Errorf("%s = %s, %v; want %s", source, got, err, want)
				break
			}
		}
	}
}

func TestEvalFails(t *testing.T) {
	for source, want := range map[string]string{
		`stages.later.outcome`: "no such key: later",
		`result.missing`:       "no such key: missing",
		`1.0 / 0.0`:            "not finite",
		`{1: 2}`:               "not a string",
		`dyn(b"x")`:            "JSON cannot hold",
		`cel.bind(l, lists.range(9000), l.all(a, l.all(b, a + b >= 0)))`: "more than the limit",
	} {
		if _, err := compile(t, source).Eval(testVars()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", source, err, want)
		}
	}
	if _, err := compile(t, "result.outcome").Bool(testVars()); err == nil {
		t.Error("text passed for a condition")
	}
}

func TestCompileRefuses(t *testing.T) {
	for source, want := range map[string]string{
		`inputs.hnit == ""`:                     `Did you mean "hint"?`,
		`inputs.hint > 3`:                       "ill-typed",
		`config.tests == ""`:                    `Did you mean "test"?`,
		`stages.repiar.current`:                 `Did you mean "repair"?`,
		`stages.repair.outcom == ""`:            `Did you mean "outcome"?`,
		`size(stages.repair.items) > 0`:         "not a list",
		`stages.each.items["a"].statsu == ""`:   `Did you mean "status"?`,
		`stages.inner.current`:                  "inside a list",
		`stages[inputs.hint].current`:           "constant name",
		`dyn(.stages).repair`:                   "constant name",
		`artifacts.reprot`:                      `Did you mean "report"?`,
		`input.hint == ""`:                      `Did you mean "inputs"?`,
		`inputs.hint`:                           "Make it give a boolean",
		`inputs.hint.matches("(")`:              "matches",
		`1 +`:                                   "not valid CEL",
		`now() > 1`:                             "no variable or function",
		strings.Repeat("(", 500) + "true":       "not valid CEL",
		strings.Repeat("true && ", 2000) + "ok": "longer than",
	} {
		_, err := testEnv.Compile(source, testScope, Bool)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%.60s: got %v, want %q", source, err, want)
		}
	}
	for _, source := range []string{"item", "result.x", "artifacts"} {
		if _, err := testEnv.Compile(source, Scope{}, Any); err == nil {
			t.Errorf("%s is in scope everywhere", source)
		}
	}
}

func TestUses(t *testing.T) {
	for source, want := range map[string]Uses{
		`has(stages.repair) && stages["each"].current && stages.repair.current`: {Stages: []string{"each", "repair"}},
		`inputs.files.all(item, item != "")`:                                    {Inputs: true, InputNames: []string{"files"}},
		`item.all(item, item != run.id)`:                                        {Item: true, Run: true},
		`cel.bind(stages, config.test, stages + "")`:                            {Config: true},
		`artifacts.report.x == result.x`:                                        {Result: true, Artifacts: []string{"report"}},
		`size(artifacts)`:                                                       {AllArtifacts: true},
	} {
		if got := compile(t, source).Uses(); fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("%s uses %+v, want %+v", source, got, want)
		}
	}
}

func TestPartsRead(t *testing.T) {
	for source, want := range map[string][2]Parts{
		`stages.each.outcome + stages.each.done[0]`:                                 {},
		`size(stages.each.items) > 0 && "x" in stages.each.items`:                   {},
		`stages.each.items.all(k, stages.each.items[k].outcome == "done")`:          {},
		`stages.each.items.all(k, v, v.stages.inner.outcome == "done")`:             {},
		`stages.each.items.all(k, v, has(v.result.n))`:                              {0, ResultPart},
		`stages.?repair.artifacts.orValue({}) == stages.each.items.x.result`:        {ArtifactsPart, ResultPart},
		`stages.each.items[?item].changed.orValue([])`:                              {0, ChangedPart},
		`[stages.each.items["x"].item, stages.each.items.x.stages.inner.artifacts]`: {0, ItemPart | ArtifactsPart},
		`stages.each.items.x.stages.inner.items.y.outcome`:                          {0, allParts},
		`stages.each.items.x.stages[item]`:                                          {0, allParts},
		`stages.each.items`:                                                         {0, allParts},
		`dyn(stages.each.items).x.result`:                                           {0, allParts},
		`stages.each.items.map(k, stages.each.items[k])`:                            {0, allParts},
		`[stages.each, 1][0].items.x.result`:                                        {allParts, allParts},
	} {
		if uses := compile(t, source).Uses(); [2]Parts{uses.OfStages, uses.OfItems} != want {
			t.Errorf("%s reads %04b and %04b, want %04b", source, uses.OfStages, uses.OfItems, want)
		}
	}
}

func TestValue(t *testing.T) {
	value := NewValue(map[string]any{"a": []any{int64(1), compile(t, "inputs.hint")}})
	got, err := value.Eval(testVars())
	if err != nil || !reflect.DeepEqual(got, map[string]any{"a": []any{int64(1), "x"}}) {
		t.Errorf("got %v, %v", got, err)
	}
	if _, literal := value.Literal(); literal || !value.Uses().Inputs {
		t.Error("the expression went unnoticed")
	}
	if got, literal := NewValue("plain").Literal(); !literal || got != "plain" {
		t.Errorf("got %v, %v", got, literal)
	}
}

func withFindings(n int) Vars {
	findings, byID := make([]any, n), map[string]any{}
	for i := range findings {
		findings[i] = map[string]any{"line": int64(i)}
		byID[fmt.Sprint(i)] = findings[i]
	}
	return Vars{Artifacts: map[string]any{"report": map[string]any{"findings": findings, "by_id": byID}}}
}

func TestUntouchedValuesAreNotCopied(t *testing.T) {
	e := compile(t, `size(artifacts.report.findings) > 0 && artifacts.report.by_id["0"].line == 0`)
	vars := withFindings(50_000)
	if allocations := testing.AllocsPerRun(5, func() { _, _ = e.Bool(vars) }); allocations > 200 {
		t.Errorf("%v allocations", allocations)
	}
}

func BenchmarkAllOverTenThousand(b *testing.B) {
	e, vars := compile(b, `artifacts.report.findings.all(f, f.line >= 0)`), withFindings(10_000)
	for b.Loop() {
		if holds, err := e.Bool(vars); !holds || err != nil {
			b.Fatal(holds, err)
		}
	}
}
