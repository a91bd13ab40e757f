package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"chassis/domain/state"
)

// BenchmarkHook times the built binary from its start to its exit, with the embedded database up, as chassis mcp keeps it.
func BenchmarkHook(b *testing.B) {
	term := newTerminal(b, failingRepository(b).Dir).with("CHASSIS_DATABASE_URL=")
	term.program = filepath.Join(b.TempDir(), "chassis")
	if output, err := exec.Command("go", "build", "-o", term.program, ".").CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, output)
	}
	term.serve()
	term.with("CHASSIS_CONVERSATION=first").run(0, "operate", "start", "diagnose", "--id", "run")
	conversations := 0
	for _, tc := range []struct {
		name, hook, event, reply string
		operates                 bool
	}{
		{"unrelated", "stop", `"Stop"`, "{}", false},
		{"call", "call", `"PreToolUse", "tool_name": "mcp__chassis__next_task", "tool_input": {}`, "updatedInput", false},
		{"blocked-stop", "stop", `"Stop"`, "block", true},
		{"denied-question", "ask", `"PreToolUse", "tool_name": "AskUserQuestion", "tool_input": {"questions": [{"question": "Why?"}]}`, "deny", true},
	} {
		b.Run(tc.name, func(b *testing.B) {
			term.t = b
			for n := 0; b.Loop(); n++ {
				// A new conversation has its blocks afresh.
				if tc.operates && n%state.MaxBlocks == 0 {
					b.StopTimer()
					conversations++
					term.with(fmt.Sprint("CHASSIS_CONVERSATION=c", conversations)).run(0, "operate", "next", "run")
					b.StartTimer()
				}
				if reply := term.hook(tc.hook, fmt.Sprintf(`{"session_id": "c%d", "hook_event_name": %s}`, conversations, tc.event)); !strings.Contains(reply, tc.reply) {
					b.Fatalf("got %s, want %s", reply, tc.reply)
				}
			}
			b.ReportMetric(b.Elapsed().Seconds()*1000/float64(b.N), "ms/answer")
		})
	}
}
