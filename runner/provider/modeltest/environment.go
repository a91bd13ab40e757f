package modeltest

import (
	"net"
	"os"
	"path/filepath"
	"testing"
)

// Key is the made-up API key in Environment.
const Key = "dummy-key-for-the-scripted-model"

// CLIs returns the names of the installed CLIs.
func CLIs() []string { return []string{"claude", "codex", "gemini", "opencode"} }

// Model returns a model with which the CLI talks to the server, and makes no request to choose one.
func Model(cli string) string {
	return map[string]string{
		"claude": "sonnet", "codex": "gpt-5.5", "gemini": "gemini-2.5-pro", "opencode": "anthropic/claude-sonnet-4-5",
	}[cli]
}

// Environment returns a whole environment in which Chassis finds the installed
// CLIs, and they find this server. It has a new, empty HOME. It ends the test
// unless scripts/test-agents.sh started it, in a network with only loopback.
func (s *Server) Environment(t testing.TB) []string {
	t.Helper()
	bin := os.Getenv("CHASSIS_TEST_AGENTS")
	if bin == "" {
		t.Fatal("The agent CLIs may run only in isolation. Use scripts/test-agents.sh.")
	}
	links, err := net.Interfaces()
	if err != nil {
		t.Fatal(err)
	}
	for _, link := range links {
		// Some kernels put a tunnel device, which is down, in every namespace.
		if link.Flags&net.FlagLoopback == 0 && link.Flags&net.FlagUp != 0 {
			t.Fatalf("The network has %s beside loopback. Use scripts/test-agents.sh.", link.Name)
		}
	}
	// Each CLI must be there, or a copy further along PATH could be taken for it.
	for _, cli := range CLIs() {
		if _, err := os.Stat(filepath.Join(bin, cli)); err != nil {
			t.Fatalf("%v. Remove .cache/agents, and use scripts/test-agents.sh.", err)
		}
	}
	return []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "TMPDIR=" + os.TempDir(), "LANG=C.UTF-8",
		"ANTHROPIC_API_KEY=" + Key, "ANTHROPIC_BASE_URL=" + s.URL,
		"OPENAI_API_KEY=" + Key, "OPENAI_BASE_URL=" + s.URL + "/v1",
		"GEMINI_API_KEY=" + Key, "GOOGLE_GEMINI_BASE_URL=" + s.URL,
	}
}
