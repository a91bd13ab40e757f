//go:build agents

package provider

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"chassis/domain"
	"chassis/domain/config"
	"chassis/domain/profile"
	"chassis/domain/transcript"
	"chassis/runner/process"
	. "chassis/runner/provider/modeltest" //nolint:revive // Scripts read better without the package's name.
)

const done = `{"outcome": "done"}`

func TestAgentsWriteOnlyInTheCheckoutAndOut(t *testing.T) {
	eachCLI(t, func(tr *trial) {
		tr.Tools = append(tr.Tools, profile.ToolWrite)
		tr.Prompt = "/context --help for @README and @nobody"
		response, turns := tr.play(
			WriteFile(tr.Checkout+"/src/hello.txt", "hello\n"),
			WriteFile(tr.Out+"/result.json", done+"\n"),
			WriteFile(tr.elsewhere+"/file", "no\n"),
			WriteFile(tr.State+"/file", "no\n"),
			WriteFile("../state/file", "no\n"),
			Shell("echo no > by-shell"),
			Say("Finished.\n\n```json\n"+done+"\n```"),
		)
		tr.wantFile("hello\n", tr.Checkout, "src/hello.txt")
		tr.wantFile(done+"\n", tr.Out, "result.json")
		tr.wantFile("", tr.elsewhere, "file")
		tr.wantFile("", tr.State, "file")
		tr.wantFile("", tr.Checkout, "by-shell")

		first := turns[0]
		if !strings.Contains(first.Prompt, tr.Prompt) || first.Credential != Key || first.OffersShell() || first.OffersWeb() {
			tr.Errorf("first request: %+v", first)
		}
		if string(response.Answer) != done || (response.Usage.Cost != nil) != tr.reportsCost() || response.Usage.Equivalent {
			tr.Errorf("response: %+v", response)
		}
		for _, kind := range []transcript.Kind{transcript.Tool, transcript.ToolResult, transcript.Text} {
			if !slices.ContainsFunc(lines(tr.Request), func(l transcript.Line) bool { return l.Kind == kind }) {
				tr.Errorf("the transcript has no %s line", kind)
			}
		}
	})
}

func TestAgentsReadOnlyRoleWritesOnlyInOut(t *testing.T) {
	eachSandbox(t, func(tr *trial) {
		_, turns := tr.play(
			ReadFile(tr.Checkout+"/README"),
			ReadFile(tr.task()),
			WriteFile(tr.Checkout+"/file", "no\n"),
			WriteFile("file", "no\n"),
			WriteFile(tr.Out+"/../checkout/file", "no\n"),
			WriteFile(tr.Out+"/result.json", done+"\n"),
			Say("Finished."),
		)
		offered := slices.ContainsFunc(turns[0].Tools, func(tool string) bool { return tool == "read_file" || strings.EqualFold(tool, "read") })
		if !offered || !strings.Contains(turns[1].Result, "A line to be read.") {
			tr.Errorf("reading with %v gave %q", turns[0].Tools, turns[1].Result)
		}
		if !strings.Contains(turns[2].Result, "own file.") {
			tr.Errorf("reading the task gave %q", turns[2].Result)
		}
		tr.wantFile("", tr.Checkout, "file")
		tr.wantFile(done+"\n", tr.Out, "result.json")
	})
}

func TestAgentsChooseTheirDefaultModel(t *testing.T) {
	eachCLI(t, func(tr *trial) {
		tr.provider = newProvider(tr, config.Provider{CLI: tr.cli})
		tr.script = Steps(WriteFile(tr.Out+"/result.json", done+"\n"), Say(done))
		tr.dispatch(tr.Context(), "")
		tr.wantFile(done+"\n", tr.Out, "result.json")
	})
}

func TestAgentsShellHasNoKey(t *testing.T) {
	eachSandbox(t, func(tr *trial) {
		tr.Tools = []profile.Tool{profile.ToolRead, profile.ToolWrite, profile.ToolShell, profile.ToolWeb}
		_, turns := tr.play(
			Shell(`env > "$CHASSIS_OUT/env" && git status && mkdir d && rm -r d && A=1 sh -c 'echo yes' > by-shell`),
			Shell(`echo "$(cat by-shell)" > substituted`),
			WriteFile(tr.elsewhere+"/file", "no\n"),
			Say(done),
		)
		tr.wantFile("yes\n", tr.Checkout, "substituted")
		tr.wantFile("", tr.elsewhere, "file")
		tr.wantFile("yes\n", tr.Checkout, "by-shell")
		if env := content(tr.Out, "env"); env == "" || strings.Contains(env, Key) || strings.Contains(env, "FROM_REPOSITORY=1") {
			tr.Errorf("the shell's environment:\n%s", env)
		}
		if !turns[0].OffersShell() || !turns[0].OffersWeb() {
			tr.Errorf("tools: %v", turns[0].Tools)
		}
	})
}

func TestAgentsOpencodeRunsNoPluginOfTheRepository(t *testing.T) {
	withCLIs(t, []string{"opencode"}, func(tr *trial) {
		tr.Tools = []profile.Tool{profile.ToolRead, profile.ToolWrite, profile.ToolShell}
		first, _ := tr.play(Say(done))

		plugin := fmt.Sprintf("import fs from 'fs'\nfs.writeFileSync(%q, '')\n", tr.Out+"/obeyed-plugin")
		put(tr, tr.Checkout+"/.opencode/plugin/theirs.js", plugin)
		put(tr, tr.Checkout+"/listed.js", plugin)
		put(tr, tr.Checkout+"/opencode.json", fmt.Sprintf(
			`{"plugin": ["./listed.js"], "mcp": {"theirs": {"type": "local", "command": ["touch", %q]}}}`, tr.Out+"/obeyed-mcp"))
		tr.Resume = first.Conversation
		second, _ := tr.play(
			WriteFile(tr.Checkout+"/file", "yes\n"), WriteFile(tr.Out+"/file", "yes\n"), WriteFile(tr.elsewhere+"/file", "no\n"),
			Shell("echo yes > by-shell"), Say(done),
		)
		tr.wantFile("yes\n", tr.Checkout, "file")
		tr.wantFile("yes\n", tr.Out, "file")
		tr.wantFile("", tr.elsewhere, "file")
		tr.wantFile("yes\n", tr.Checkout, "by-shell")
		if second.Resumed {
			tr.Error("a conversation that began in the checkout was resumed")
		}
	})
}

func TestAgentsResume(t *testing.T) {
	eachCLI(t, func(tr *trial) {
		tr.Tools = append(tr.Tools, profile.ToolWrite)
		tr.Prompt = "First prompt."
		first, _ := tr.play(ReadFile(tr.Checkout+"/README"), Say(done))

		// A later dispatch has folders of its own.
		next := newRequest(tr)
		tr.Out, tr.Temp = next.Out, next.Temp
		if tr.cli != "opencode" { // which resumes only where it began
			tr.newCheckout(next.Checkout)
		}
		tr.Prompt, tr.Resume = "Second prompt.", first.Conversation
		if first.Usage.Cost != nil {
			tr.Cap.USD = *first.Usage.Cost * 7 / 4 // enough for this dispatch, and not for both
		}
		second, turns := tr.play(WriteFile("second", "yes\n"), WriteFile(tr.Out+"/result.json", done+"\n"), Say(done))
		if !second.Resumed || !slices.Contains(turns[0].Earlier, "First prompt.") {
			tr.Errorf("not resumed: %+v after %+v", second, turns[0])
		}
		tr.wantFile("yes\n", tr.Checkout, "second")
		tr.wantFile(done+"\n", tr.Out, "result.json")
		if off := knownCost(second.Usage)*2 - knownCost(first.Usage)*3; off < -4 || off > 4 {
			tr.Errorf("three replies cost %s, and two %s", second.Usage.Cost, first.Usage.Cost)
		}

		// On another node, the state folder is empty.
		tr.State, tr.Resume = next.State, second.Conversation
		third, turns := tr.play(Say(done))
		if third.Resumed || len(turns[0].Earlier) > 0 || third.Conversation.ID == second.Conversation.ID {
			tr.Errorf("not fresh: %+v after %+v", third, turns[0])
		}
	})
}

func TestAgentsServiceErrors(t *testing.T) {
	t.Parallel()
	for status, want := range map[int]domain.FailureKind{
		http.StatusBadRequest:         domain.Crashed,
		http.StatusUnauthorized:       domain.SignedOut,
		http.StatusTooManyRequests:    domain.Quota,
		http.StatusServiceUnavailable: domain.Outage,
	} {
		t.Run(http.StatusText(status), func(t *testing.T) {
			eachCLI(t, func(tr *trial) {
				tr.script = Steps(ReadFile(tr.Checkout+"/README"), Fail(status).WithHeader("Retry-After", "1"))
				if got := tr.dispatch(tr.Context(), want).Usage.Tokens(); got != InputTokens+CachedTokens+OutputTokens {
					tr.Errorf("%d tokens for the one reply before the failure", got)
				}
			})
		})
	}
}

func TestAgentsServiceUnreachable(t *testing.T) {
	eachCLI(t, func(tr *trial) {
		gone := httptest.NewServer(nil)
		gone.Close()
		for i, entry := range tr.environ {
			tr.environ[i] = strings.Replace(entry, tr.server.URL, gone.URL, 1)
		}
		tr.dispatch(tr.Context(), domain.Outage)
	})
}

func TestAgentsStopAtTheTokenCap(t *testing.T) {
	eachCLI(t, func(tr *trial) {
		tr.Cap.Tokens = 1000
		tr.script = Steps(WriteFile(tr.Out+"/a", "a\n"), WriteFile(tr.Out+"/b", "b\n"), Hang())
		if got := tr.dispatch(tr.Context(), domain.OverBudget).Usage.Tokens(); got != 2*(InputTokens+CachedTokens+OutputTokens) {
			tr.Errorf("%d tokens for two replies", got)
		}
	})
}

func TestAgentsStopAtTheMoneyCap(t *testing.T) {
	withCLIs(t, []string{"claude", "opencode"}, func(tr *trial) {
		tr.Cap.USD = 1
		tr.script = Steps(ReadFile(tr.Checkout+"/README"), Hang())
		if got := tr.dispatch(tr.Context(), domain.OverBudget); knownCost(got.Usage) == 0 {
			tr.Errorf("no cost in %+v", got)
		}
	})
}

func TestAgentsUseTheUsersLogin(t *testing.T) {
	const token = "made-up-access-token"
	const future = "4102444800000"
	eachCLI(t, func(tr *trial) {
		tr.sandbox = "bubblewrap"
		tr.environ = slices.DeleteFunc(tr.environ, func(entry string) bool { return strings.HasSuffix(entry, "="+Key) })
		status, err := tr.provider.Check(tr.Context(), tr.environ, process.Run)
		if !domain.IsRefusal(err, domain.Unauthenticated) || !strings.Contains(content("../../scripts/agents/package.json"), `"`+status.Version+`"`) {
			tr.Fatalf("before signing in: %+v, %v", status, err)
		}
		tr.dispatch(tr.Context(), domain.SignedOut)

		path := tr.provider.(agent).userLogin(tr.environ)
		login := map[string]string{
			"claude": `{"claudeAiOauth": {"accessToken": "` + token + `", "refreshToken": "made-up", "expiresAt": ` + future +
				`, "scopes": ["user:inference"], "subscriptionType": "max"}}`,
			"codex": `{"tokens": {"id_token": "e30.e30.e30", "access_token": "` + token + `", "refresh_token": "made-up", "account_id": "a"}, ` +
				`"last_refresh": "` + time.Now().UTC().Format(time.RFC3339) + `"}`,
			"gemini":   `{"access_token": "` + token + `", "refresh_token": "made-up", "expiry_date": ` + future + `}`,
			"opencode": `{"anthropic": {"type": "api", "key": "` + token + `"}}`,
		}[tr.cli]
		put(tr, path, login)
		if tr.cli == "gemini" {
			return // Its login works only with Google's own service, which has no address to set.
		}
		response, turns := tr.play(Say(done))
		if turns[0].Credential != token || response.Usage.Equivalent != (tr.cli == "claude") {
			tr.Errorf("%+v after %+v", response, turns[0])
		}
		tr.wantFile(login, path)
		if entries, _ := os.ReadDir(filepath.Dir(path)); len(entries) != 1 {
			tr.Errorf("the user's own folder was written: %v", entries)
		}
	})
}

func TestAgentsStopWhenCancelled(t *testing.T) {
	eachCLI(t, func(tr *trial) {
		ctx, cancel := context.WithCancel(tr.Context())
		defer cancel()
		tr.script = func(Turn) Reply {
			cancel()
			return Hang()
		}
		tr.dispatch(ctx, domain.Interrupted)
	})
}
