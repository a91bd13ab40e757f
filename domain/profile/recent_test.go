package profile

import (
	"fmt"
	"testing"
)

func TestOnlyTheSameSourceGivesTheSameProfile(t *testing.T) {
	source := Source{Name: "p.yaml", Files: map[string]string{"prompt.md": "Look."}, Main: `
version: 1
name: p
terminals: {ok: success}
stages: [{id: look, agent: {prompt_file: prompt.md}, next: {done: ok}}]`}
	parse := func() *Profile {
		t.Helper()
		p, err := Parse(source)
		if err != nil {
			t.Fatal(err)
		}
		return p
	}
	if first := parse(); parse() != first {
		t.Error("the same source was compiled twice")
	}
	for i := range 2 * maxRecent {
		want := fmt.Sprint("Look ", i)
		source.Files["prompt.md"] = want
		if got := parse().Stage("look").Agent.Prompt; got != want {
			t.Errorf("the prompt is %q, want %q", got, want)
		}
	}
	if len(recent.parsed) > maxRecent {
		t.Errorf("%d profiles are kept", len(recent.parsed))
	}
}
