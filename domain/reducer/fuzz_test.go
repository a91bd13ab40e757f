package reducer_test

import (
	"encoding/json"
	"maps"
	"testing"

	"chassis/domain"
	"chassis/domain/document"
)

const oneDispatch = `
authority: {write: ["src/**"]}
stages:
  - id: work
    agent: {prompt: Work., tools: [write]}
    require: [result.count > 0]
    next: {done: ok}
`

// Whatever a worker returns, the reducer has a verdict on it, and only what the profile asks for is a success.
func FuzzResult(f *testing.F) {
	for _, seed := range []string{
		`{"outcome": "done", "count": 2}`, `{"outcome": "done", "count": "2"}`, `{"outcome": "failed", "outcome": "done", "count": 1}`,
		`{"Outcome": "done", "count": 1}`, `{"outcome": "done", "count": 1} {}`, `["done"]`, `{"outcome": "\u001b[2J"}`,
		asksFor("docs/**").result, asksFor("../x").result, asksWhich().result,
	} {
		f.Add(seed)
	}
	frozen := start(f, oneDispatch)
	f.Fuzz(func(t *testing.T, result string) {
		w := prepare(t)
		w.def, w.s, w.now, w.git = frozen.def, frozen.s, frozen.now, frozen.git
		maps.Copy(w.store, frozen.store)
		w.finish("work", reply{result: result})
		for _, e := range w.log {
			if said := e.Sentence(); len(e.Body) > 64<<10 || said != domain.OneLine(said) {
				t.Fatalf("the result got into the log: %q", e.Body)
			}
		}
		if s := w.s.Summary(w.def.Profile); s.Success == nil || !*s.Success {
			return
		}
		text, _ := document.Text([]byte(result))
		var members map[string]any
		err := json.Unmarshal([]byte(text), &members)
		if count, _ := members["count"].(float64); err != nil || members["outcome"] != "done" || count <= 0 {
			t.Fatalf("it was a success: %v", err)
		}
	})
}
