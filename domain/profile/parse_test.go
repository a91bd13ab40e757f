package profile

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"chassis/domain/document/documenttest"
	"chassis/domain/expr"
)

func readFile(t testing.TB, name string) []byte {
	t.Helper()
	content, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func TestAFrozenProfileReadsAsItWasWritten(t *testing.T) {
	asOnWindows := func(relative string) ([]byte, error) {
		return []byte("\ufeff" + strings.ReplaceAll(string(readFile(t, "testdata/"+relative)), "\n", "\r\n")), nil
	}
	main, _ := asOnWindows("profile.yaml")
	_, source, err := Load("profile.yaml", main, asOnWindows)
	if err != nil {
		t.Fatal(err)
	}
	var thawed Source
	frozen, err := json.Marshal(source)
	if err := errors.Join(err, json.Unmarshal(frozen, &thawed)); err != nil {
		t.Fatal(err)
	}
	p, err := Parse(thawed)
	if err != nil {
		t.Fatal(err)
	}
	literal := func(v *expr.Value) any { value, _ := v.Literal(); return value }
	env, _ := p.Stage("test").Env.Eval(expr.Vars{Item: map[string]any{"id": "t1"}})
	plan, review := p.Stage("plan"), p.Stage("review")
	body := review.Body[0]
	for _, check := range []struct {
		got  any
		want string
	}{
		{slices.Sorted(maps.Keys(thawed.Files)), "[plan.json plan.md]"},
		{p.Gates[:3], "[{2.10 Plan the work Prepare [memory plan] } {work   [work] } {edit   [edit] work}]"},
		{p.Control, "map[retries_exhausted:operator spend_exceeded:stop]"},
		{[]any{*p.Watch, p.Expires, p.ScopeQuestions, p.Authority.Uses().Stages}, "[{memory plan 3} 48h0m0s 0 [plan]]"},
		{literal(p.Stage("memory").Use.With), "map[key:1.10]"},
		{env, "map[ID:t1 VERSION:1.10]"},
		{plan.Agent.Prompt, "List the paths that the tasks must change.\n"},
		{[]any{plan.Agent.Role, plan.Agent.Tools, plan.Timeout, literal(plan.Retries), plan.AtBaseline}, "[worker [read] 30m0s 2 true]"},
		{plan.Agent.Returns.Check(map[string]any{}), "[$: missing property 'paths'.]"},
		{[]any{p.Stage("edit").Agent.Tools, p.Stage("edit").Reads, p.Stage("merge").Index}, "[[read write shell] [plan] 2]"},
		{p.Stage("test").Next[1], "{failed edit 0 true <nil>}"},
		{[]string{p.Stage("merge").Use.From, p.Stage("gather").Use.From}, "[ review]"},
		{[]any{review.Kind, review.Repeated(), review.Outcomes(), review.Reads, len(review.Require)}, "[list true [all some none] [work] 0]"},
		{[]any{body.Kind, body.Outcomes(), len(body.Next), body.Next[4].To, body.Skip == nil, body.Reads}, "[agent [done failed] 5 item_failed true [work]]"},
		{[]any{p.Stage("ship").Fork.Expires == time.Hour, p.Stage("ship").Reads}, "[true [review]]"},
	} {
		if got := fmt.Sprint(check.got); got != check.want {
			t.Errorf("got %s, want %s", got, check.want)
		}
	}
}

func TestDocsAndSchemaAgreeWithParse(t *testing.T) {
	examples := documenttest.Examples(t, readFile(t, "../../docs/profiles.md"))
	keysOf := func(s shape) []string { return slices.Collect(maps.Keys(s.keys)) }
	published := documenttest.Agree(t, readFile(t, "../../docs/schema/profile.json"), map[string][]string{
		"": profileKeys, "input": inputKeys, "watch": watchKeys, "control": texts(ControlForks()...),
		"authority": keysOf(authorityShape), "widens": keysOf(widensShape), "cap": keysOf(spendShape),
		"stage": stageKeys, "skip": skipKeys, "for_each": forEachKeys, "requirement": requirementKeys, "edge": edgeKeys,
		"agent": agentKeys, "fork": forkKeys, "option": optionKeys, "rule": ruleKeys,
	}, append(examples, string(readFile(t, "testdata/profile.yaml"))))
	if listed := documenttest.At(published.Document(), "$defs", "action")["enum"]; fmt.Sprint(listed) != fmt.Sprint(actionNames()) {
		t.Errorf("the schema lists the actions %v", listed)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(string(readFile(f, "testdata/profile.yaml")))
	for _, tc := range faults {
		f.Add(withStages(tc.stages, tc.top))
	}
	files := map[string]string{"plan.md": "Plan.", "plan.json": "{}"}
	f.Fuzz(func(t *testing.T, text string) {
		p, err := Parse(Source{Name: "f", Main: text, Files: files})
		if err == nil {
			checkRoutes(t, p, p.Stages)
			return
		}
		problems, _ := errors.AsType[Problems](err)
		if len(problems) == 0 || slices.ContainsFunc(problems, func(p Problem) bool { return p.Remedy == "" || p.Line < 1 }) {
			t.Fatalf("unhelpful error: %v", err)
		}
	})
}

func checkRoutes(t *testing.T, p *Profile, stages []*Stage) {
	if len(stages) == 0 {
		t.Fatal("a level has no stages")
	}
	for _, s := range stages {
		if s.Kind == "" || len(s.Outcomes()) == 0 {
			t.Fatalf("%s has no kind or no outcome", s.ID)
		}
		for _, edge := range s.Next {
			if !slices.Contains(stages, p.Stage(edge.To)) && !p.IsTerminal(edge.To) && !isBuiltInTarget(edge.To) {
				t.Fatalf("%s routes to %q", s.ID, edge.To)
			}
		}
		if s.Kind == KindList {
			checkRoutes(t, p, s.Body)
		}
	}
}

func BenchmarkParseFortyNineGates(b *testing.B) {
	var stages []string
	for i := range 49 {
		stages = append(stages, fmt.Sprintf("id: g%d, require: run.dispatches < %[1]d, next: {passed: g%d, failed: bad}", i, i+1))
	}
	text := []byte(strings.Replace(withStages(stages, ""), "g49", "ok", 1))
	for b.Loop() {
		if _, _, err := Load("", text, nil); err != nil {
			b.Fatal(err)
		}
	}
}

func TestOtherSpellingsReadTheSame(t *testing.T) {
	for written, want := range map[string]int64{"true": MaxParallel, "false": 1, "3": 3} {
		p, err := Parse(Source{Main: withStages(one(
			"id: a, for_each: {in: [1], parallel: "+written+"}, run: x, next: {all: b, some: b, none: b}",
			"id: b, expires: 2h, fork: {question: q, options: [go]}, next: {go: ok}"), "")})
		if err != nil {
			t.Fatal(err)
		}
		if got, _ := p.Stage("a").ForEach.Parallel.Literal(); got != want || p.Stage("b").Fork.Expires != 2*time.Hour {
			t.Errorf("parallel: %s gives %v, and the question expires after %v", written, got, p.Stage("b").Fork.Expires)
		}
	}
}
