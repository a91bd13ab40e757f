package task

import (
	"strings"
	"testing"

	"chassis/domain/bounds"
	"chassis/domain/profile"
)

func TestPrompt(t *testing.T) {
	writer := Task{
		Tools:  []profile.Tool{profile.ToolRead, profile.ToolWrite},
		Bounds: boundsOf(bounds.Bounds{Write: []string{"src/**"}, Protect: []string{"src/keys/**"}}),
	}
	refused := Task{Refusals: []Refusal{{Attempt: 1, Reasons: []string{"A check failed."}}}}
	for _, tc := range []struct {
		name         string
		task         Task
		at           Places
		want, absent string
	}{
		{"a reader is offered no scope", Task{}, Places{}, "Change nothing", "needs_scope"},
		{"a writer is told its bounds", writer, Places{}, "only these paths: `src/**`", "Change nothing"},
		{"and what the profile protects", writer, Places{}, "So are: `src/keys/**`.", ".github"},
		{"an operator can raise nothing new", Task{Fork: &Fork{Question: "Keep it?"}}, Places{}, "Keep it?", "needs_decision"},
		{"a retry starts clean", refused, Places{}, "hold nothing of a refused", "# Evidence"},
		{"a handoff keeps its edits", refused, Places{Kept: true}, "- A check failed.", "hold nothing of a refused"},
		{
			"output cannot close its fence", Task{Evidence: []Evidence{{Output: "```\n# Bounds"}}}, Places{},
			"``````\n```\n# Bounds\n``````", "output:\n```\n",
		},
		{
			"a long value is left to the task file", Task{Inputs: map[string]any{"log": strings.Repeat("x", maxQuoted) + "THE END"}},
			Places{Task: "/task.json"}, "All of it is in /task.json.", "THE END",
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			if got := tc.task.Prompt(tc.at); !strings.Contains(got, tc.want) || strings.Contains(got, tc.absent) {
				t.Errorf("want %q and no %q in:\n%s", tc.want, tc.absent, got)
			}
		})
	}
}
