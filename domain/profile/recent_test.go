package profile

import (
	"fmt"
	"io/fs"
	"strings"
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

func TestLoadingAgainSeesEveryChange(t *testing.T) {
	const main = `{version: 1, name: again, terminals: {ok: success}, stages: [{id: look, agent: {prompt_file: prompt.md}, next: {done: ok}}]}`
	load := func(main, prompt string, failure error) (*Profile, error) {
		t.Helper()
		reads := 0
		p, source, err := Load("again.yaml", []byte(main), func(string) ([]byte, error) {
			reads++
			return []byte(prompt), failure
		})
		if reads != 1 || err == nil && (source.Main != main || source.Files["prompt.md"] != prompt || p.Stage("look").Agent.Prompt != prompt) {
			t.Errorf("%d reads of %q gave %+v", reads, prompt, source)
		}
		clear(source.Files)
		return p, err
	}
	first, _ := load(main, "Look.", nil)
	for range 2 {
		if again, err := load(main, "Look.", nil); err != nil || again != first {
			t.Errorf("the same files were compiled twice: %v", err)
		}
	}
	if changed, err := load(main, "Listen.", nil); err != nil || changed == first {
		t.Errorf("a changed prompt was not seen: %v", err)
	}
	if changed, err := load(strings.Replace(main, "again", "other", 1), "Listen.", nil); err != nil || changed.Name != "other" {
		t.Errorf("a changed main file was not seen: %v", err)
	}
	if _, err := load(main, "Listen.", fs.ErrNotExist); err == nil {
		t.Error("a file that has gone was not missed")
	}
}
