package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"chassis/domain/state"
)

// BenchmarkHook times the built binary from its start to its exit, for a run of the largest built-in profile.
// A conversation that uses the tools has chassis mcp to ask. For one that uses commands, the hook opens the run itself.
func BenchmarkHook(b *testing.B) {
	term := newTerminal(b, failingRepository(b).Dir).with("CHASSIS_DATABASE_URL=")
	term.program = filepath.Join(b.TempDir(), "chassis")
	if output, err := exec.Command("go", "build", "-o", term.program, ".").CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, output)
	}
	tools, _ := term.stdioTools(b)
	if first := tools.step("start_run", "profile", "cure-v2", "id", "run"); first.Task == nil {
		b.Fatalf("the run has no task: %s %s", first.Standing, first.Reasons)
	}
	byTool := func(id string) { tools.step("next_task", "run", "run", "conversation", id) }
	byCommand := func(id string) { term.with("CHASSIS_CONVERSATION="+id).run(0, "operate", "next", "run") }
	const asking = `"PreToolUse", "tool_name": "AskUserQuestion", "tool_input": {"questions": [{"question": "Why?"}]}`
	for _, tc := range []struct {
		name, hook, event, reply string
		attach                   func(id string)
	}{
		{"unrelated", "stop", `"Stop"`, "{}", func(string) {}},
		{"call", "call", `"PreToolUse", "tool_name": "mcp__chassis__next_task", "tool_input": {}`, "updatedInput", func(string) {}},
		{"blocked-stop", "stop", `"Stop"`, "block", byTool},
		{"denied-question", "ask", asking, "deny", byTool},
		{"blocked-stop-without-mcp", "stop", `"Stop"`, "block", byCommand},
	} {
		b.Run(tc.name, func(b *testing.B) {
			term.t, tools.t = b, b
			var processor time.Duration
			for n := 0; b.Loop(); n++ {
				// A new conversation has its blocks afresh.
				id := fmt.Sprint(tc.name, "-", n/state.MaxBlocks)
				if n%state.MaxBlocks == 0 {
					b.StopTimer()
					tc.attach(id)
					b.StartTimer()
				}
				fed := term
				fed.stdin = fmt.Sprintf(`{"session_id": %q, "hook_event_name": %s}`, id, tc.event)
				hook := fed.start("hook", tc.hook)
				if reply := hook.wait(0); !strings.Contains(reply, tc.reply) {
					b.Fatalf("got %s, want %s", reply, tc.reply)
				}
				processor += hook.cmd.ProcessState.UserTime() + hook.cmd.ProcessState.SystemTime()
			}
			b.ReportMetric(b.Elapsed().Seconds()*1000/float64(b.N), "ms/answer")
			b.ReportMetric(processor.Seconds()*1000/float64(b.N), "own-cpu-ms")
		})
	}
}
