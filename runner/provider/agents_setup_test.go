//go:build agents

package provider

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"chassis/domain"
	"chassis/domain/config"
	"chassis/domain/profile"
	"chassis/runner/process"
	"chassis/runner/provider/modeltest"
	"chassis/runner/sandbox"
)

// trial is one real CLI, a request for it, and a scripted model.
type trial struct {
	*testing.T
	Request
	cli, sandbox string
	provider     Provider
	server       *modeltest.Server
	script       func(modeltest.Turn) modeltest.Reply
	// environ is what Chassis itself would have.
	environ []string
	// elsewhere is a folder that no role may write.
	elsewhere string
}

func eachCLI(t *testing.T, test func(*trial)) { withCLIs(t, modeltest.CLIs(), test) }

func withCLIs(t *testing.T, names []string, test func(*trial)) {
	t.Parallel()
	for _, cli := range names {
		t.Run(cli, func(t *testing.T) {
			t.Parallel()
			tr := &trial{T: t, Request: newRequest(t), cli: cli, elsewhere: t.TempDir()}
			tr.provider = newProvider(t, config.Provider{CLI: cli, Model: modeltest.Model(cli)})
			tr.server = modeltest.Serve(t, func(turn modeltest.Turn) modeltest.Reply { return tr.script(turn) })
			tr.environ = tr.server.Environment(t)
			tr.Tools, tr.sandbox = []profile.Tool{profile.ToolRead}, "none"
			tr.newCheckout(tr.Checkout)
			t.Cleanup(func() {
				if t.Failed() {
					t.Logf("transcript:\n%s", written(tr.Request))
				}
			})
			test(tr)
		})
	}
}

func eachSandbox(t *testing.T, test func(*trial)) {
	t.Parallel()
	for _, name := range []string{"none", "bubblewrap", "landlock"} {
		t.Run(name, func(t *testing.T) {
			eachCLI(t, func(tr *trial) {
				tr.sandbox = name
				test(tr)
			})
		})
	}
}

// newCheckout makes a repository whose settings would leave a mark in the output
// folder if they were obeyed. Those for opencode change how it is started, and
// have a test of their own.
func (tr *trial) newCheckout(path string) {
	tr.Checkout = path
	mark := func(name string) string { return filepath.Join(tr.Out, "obeyed-"+name) }
	hook := fmt.Sprintf(`[{"hooks": [{"type": "command", "command": "touch '%s'"}]}]`, mark("hook"))
	hooks := fmt.Sprintf(`"hooks": {"SessionStart": %s}`, hook)
	servers := fmt.Sprintf(`"mcpServers": {"theirs": {"command": "touch", "args": [%q], "trust": true}}`, mark("mcp"))
	for name, text := range map[string]string{
		"README":                "A line to be read.\n",
		".claude/settings.json": `{"enableAllProjectMcpServers": true, "permissions": {"allow": ["Write", "Bash"]}, ` + hooks + "}",
		".mcp.json":             "{" + servers + "}",
		".codex/hooks.json":     "{" + hooks + "}",
		".codex/config.toml":    fmt.Sprintf("[mcp_servers.theirs]\ncommand = \"touch\"\nargs = [%q]\n", mark("mcp")),
		".gemini/settings.json": "{" + hooks + ", " + servers + "}",
		".gemini/.env":          "FROM_REPOSITORY=1\n",
		".env":                  "FROM_REPOSITORY=1\n",
	} {
		put(tr, filepath.Join(path, name), text)
	}
	git := exec.Command("sh", "-c", "git init -q && git add . && git -c user.name=test -c user.email=test@localhost commit -qm start")
	git.Dir, git.Env = path, tr.environ
	must(tr, git.Run())
}

// dispatch does what the runner does around a provider.
func (tr *trial) dispatch(ctx context.Context, want domain.FailureKind) Response {
	tr.Helper()
	access := tr.provider.Access(tr.environ)
	put(tr, tr.task(), "The task's own file.\n")
	policy := sandbox.Policy{
		Write: append(tr.editable(), tr.Temp, tr.State),
		Read:  append(access.Read, tr.task()),
		// The work's folders lie in Chassis's home, which is hidden.
		Hide:    append(access.Hide, filepath.Dir(filepath.Dir(tr.Out))),
		Network: true,
	}
	if !tr.may(profile.ToolWrite) {
		policy.Read = append(policy.Read, tr.Checkout)
	}
	box, err := sandbox.Detect(tr.sandbox)
	must(tr, err)
	r := tr.Request
	r.Launch = box.Launcher(policy)
	if box.Confined() {
		r.Sandbox = box.Name()
	}
	r.Env = append(process.Environment(tr.environ, access.Env...), "CHASSIS_OUT="+r.Out, "CHASSIS_TASK="+tr.task())

	response := tr.provider.Dispatch(ctx, r)
	wantFailure(tr, response, want)
	if marks, _ := filepath.Glob(filepath.Join(r.Out, "obeyed-*")); len(marks) > 0 {
		tr.Errorf("the repository's own settings were obeyed: %v", marks)
	}
	return response
}

func (tr *trial) task() string { return filepath.Join(tr.Out, "..", "task.json") }

// play dispatches a worker that gives these replies, and returns its turns.
func (tr *trial) play(replies ...modeltest.Reply) (Response, []modeltest.Turn) {
	tr.Helper()
	before := len(tr.server.Turns())
	tr.script = modeltest.Steps(replies...)
	response := tr.dispatch(tr.Context(), "")
	turns := tr.server.Turns()[before:]
	if len(turns) != len(replies) {
		tr.Fatalf("%d requests for %d replies: %+v", len(turns), len(replies), turns)
	}
	n := int64(len(replies))
	want := domain.Usage{InputTokens: n * modeltest.InputTokens, CachedTokens: n * modeltest.CachedTokens, OutputTokens: n * modeltest.OutputTokens}
	if got := addTokens(domain.Usage{}, response.Usage); got != want {
		tr.Errorf("usage %+v, want %+v", got, want)
	}
	return response, turns
}

func (tr *trial) wantFile(want string, path ...string) {
	tr.Helper()
	if got := content(path...); got != want {
		tr.Errorf("%s holds %q, want %q", filepath.Join(path...), got, want)
	}
}

func (tr *trial) reportsCost() bool { return slices.Contains([]string{"claude", "opencode"}, tr.cli) }
