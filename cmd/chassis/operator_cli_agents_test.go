//go:build agents

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"chassis/runner/hook/install"
	"chassis/runner/process"
	"chassis/runner/provider/modeltest"
)

// settle gives a throwaway home the settings of a user who has been through a CLI's first
// questions. It returns the arguments that open a conversation, with start_run approved.
func settle(term terminal, cli, modelURL string) []string {
	write := func(name, format string, args ...any) {
		path := filepath.Join(term.getenv("HOME"), name)
		must(term.t, os.MkdirAll(filepath.Dir(path), 0o700))
		must(term.t, os.WriteFile(path, fmt.Appendf(nil, format, args...), 0o600))
	}
	model := "--model=" + modeltest.Model(cli)
	switch cli {
	case "claude":
		write(".claude.json", `{"hasCompletedOnboarding": true, "customApiKeyResponses": {"approved": [%q]}, "projects": {%q: {"hasTrustDialogAccepted": true}}}`,
			modeltest.Key[len(modeltest.Key)-20:], term.dir)
		return []string{"--allowedTools=mcp__chassis__start_run,Bash", "--permission-mode=default", model}
	case "codex":
		write(".codex/config.toml", `# The user's own.
model_provider = "scripted"
check_for_update_on_startup = false
sandbox_mode = "danger-full-access"
analytics.enabled = false
feedback.enabled = false
otel.metrics_exporter = "none"
model_providers.scripted = {name = "scripted", base_url = "%s/v1", env_key = "OPENAI_API_KEY", wire_api = "responses"}
projects.%q.trust_level = "trusted"

[features]
default_mode_request_user_input = true
plugins = false
remote_plugin = false
apps = false
daemon_auto_start = false
daemon_updates = false
in_app_updates = false
api_key_model_discovery = false
`, modelURL, term.dir)
		// The flag stands for the user's review of the hooks. For a model that it knows, Codex would first offer a newer one.
		return []string{"--dangerously-bypass-hook-trust", "-c", `mcp_servers.chassis.tools.start_run.approval_mode="approve"`, "--model=scripted"}
	}
	// Unless the handoffs are trusted, a key meant for the model's question answers Gemini's about
	// them. It then tells the model of the folder, in a message that can land in any later turn.
	write(".gemini/trustedFolders.json", `{%q: "TRUST_FOLDER", %q: "TRUST_FOLDER"}`, term.dir, install.Setup{Home: term.getenv("CHASSIS_HOME")}.Handoffs())
	write(".gemini/policies/own.toml", "[[rule]]\ntoolName = [\"mcp_chassis_start_run\", \"run_shell_command\"]\ndecision = \"allow\"\npriority = 100\n")
	write(".gemini/settings.json", `{
  // The user's own.
  "security": {"auth": {"selectedType": "gemini-api-key"}},
  "privacy": {"usageStatisticsEnabled": false},
  "telemetry": {"enabled": false},
  "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false}
}`)
	return []string{model, "--prompt-interactive"}
}

// screen is an agent CLI at a terminal, which is the only place where it offers to ask the user.
type screen struct {
	t     testing.TB
	keys  *os.File
	shown lockedBuffer
	kill  func()
}

// converse opens a new conversation with a first prompt.
func converse(term terminal, cli string, args ...string) *screen {
	t := term.t
	master, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
	must(t, err)
	must(t, unix.IoctlSetPointerInt(int(master.Fd()), unix.TIOCSPTLCK, 0))
	must(t, unix.IoctlSetWinsize(int(master.Fd()), unix.TIOCSWINSZ, &unix.Winsize{Row: 60, Col: 200}))
	n, err := unix.IoctlGetInt(int(master.Fd()), unix.TIOCGPTN)
	must(t, err)
	tty, err := os.OpenFile(fmt.Sprint("/dev/pts/", n), os.O_RDWR|syscall.O_NOCTTY, 0)
	must(t, err)
	defer tty.Close()

	program, err := process.LookPath(cli, term.env)
	must(t, err)
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = term.dir, tty, tty, tty
	cmd.Env = term.with("TERM=xterm-256color", "DISABLE_TELEMETRY=1", "DISABLE_AUTOUPDATER=1", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "NO_BROWSER=true",
		fmt.Sprint("MCP_TIMEOUT=", patience.Milliseconds())).env
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	must(t, cmd.Start())
	s := &screen{t: t, keys: master, kill: sync.OnceFunc(func() {
		// A CLI gives some children groups of their own, and one that lived on would write to folders that are being removed.
		started := descendants(cmd.Process.Pid)
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // the group that Start made
		for _, child := range started {
			_ = child.Kill() // it may have ended
		}
		_ = cmd.Wait()
		for _, child := range started {
			poll(func() bool { return hasEnded(child.Pid) })
		}
	})}
	go s.watch()
	t.Cleanup(func() {
		s.kill()
		if text := s.text(); t.Failed() {
			t.Logf("%s showed:\n%s", cli, text[max(len(text)-3000, 0):])
		}
	})
	return s
}

// stat gives a process's state and its parent's id, or nothing if it is gone.
func stat(pid int) (state, parent string) {
	content, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	text := string(content)
	if fields := strings.Fields(text[strings.LastIndex(text, ")")+1:]); len(fields) > 1 {
		return fields[0], fields[1]
	}
	return "", ""
}

func hasEnded(pid int) bool {
	state, _ := stat(pid)
	return state == "" || state == "Z"
}

// descendants lists what a process has started, and what those have.
func descendants(pid int) (found []*os.Process) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		other, _ := strconv.Atoi(entry.Name())
		if _, parent := stat(other); parent != strconv.Itoa(pid) {
			continue
		}
		if child, err := os.FindProcess(other); err == nil {
			found = append(append(found, child), descendants(other)...)
		}
	}
	return found
}

// queries are what the CLIs ask of a terminal, and wait for.
var queries = map[string]string{"\x1b[6n": "\x1b[1;1R", "\x1b[c": "\x1b[?62c"}

// watch keeps what is shown, and answers each query in its turn, also one that two reads share.
func (s *screen) watch() {
	defer s.keys.Close()
	var last string
	for buffer := make([]byte, 64<<10); ; {
		n, err := s.keys.Read(buffer)
		if err != nil {
			return
		}
		_, _ = s.shown.Write(buffer[:n])
		for i := range n {
			last = last[max(len(last)-3, 0):] + string(buffer[i:i+1])
			if answer := queries[last[max(strings.LastIndexByte(last, '\x1b'), 0):]]; answer != "" {
				s.press(answer)
			}
		}
	}
}

func (s *screen) press(keys string) { _, _ = s.keys.WriteString(keys) } // a CLI that has ended fails the next wait

var escapes = regexp.MustCompile(`\x1b(\[[0-9;?<>=]*[ -/]*[@-~]|\][^\x07\x1b]*(\x07|\x1b\\)|.)`)

func (s *screen) text() string {
	return strings.Join(strings.Fields(escapes.ReplaceAllString(s.shown.String(), " ")), " ")
}
