package provider

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"chassis/domain"
	"chassis/domain/config"
	"chassis/runner/process"
)

// printing returns a shell command that prints a captured stream.
func printing(t *testing.T, name string) string {
	return "printf %s " + shellQuote(captured(t, name)) + "\n"
}

func TestEndings(t *testing.T) {
	usual := graceTicks
	graceTicks = 1
	t.Cleanup(func() { graceTicks = usual })
	const soon = 300 * time.Millisecond
	for _, tc := range []struct {
		name, script  string
		timeout, idle time.Duration
		want          domain.FailureKind
	}{
		{name: "signal", script: "kill -KILL $$", want: domain.Crashed},
		{name: "exit 0 with no events", want: domain.Crashed},
		{name: "interpreter missing", script: "exit 127", want: domain.NotStarted},
		{name: "total deadline", script: "while echo; do sleep 0.05; done", timeout: soon, want: domain.TimedOut},
		{name: "idle deadline", script: "sleep 600", idle: soon, want: domain.Silent},
		{name: "stays after success", script: printing(t, "claude/success") + "sleep 600"},
		{name: "stays after an error", script: printing(t, "claude/429") + "sleep 600", want: domain.Quota},
	} {
		t.Run(tc.name, func(t *testing.T) {
			p, r := standIn(t, "claude", tc.script)
			r.Timeout, r.Idle = tc.timeout, tc.idle
			wantFailure(t, p.Dispatch(t.Context(), r), tc.want)
		})
	}
}

func TestCap(t *testing.T) {
	twoSteps := strings.Join(strings.SplitAfter(captured(t, "opencode/success"), "\n")[:6], "")
	p, r := standIn(t, "opencode", "printf %s "+shellQuote(twoSteps)+"; sleep 600")
	r.Cap.Tokens = 1000
	got := p.Dispatch(t.Context(), r)
	wantFailure(t, got, domain.OverBudget)
	if got.Usage.Tokens() != 1100 {
		t.Errorf("usage %s", summary(got.Usage))
	}

	// The reply that passes the cap finishes the work, which is kept.
	p, r = standIn(t, "opencode", printing(t, "opencode/success"))
	r.Cap.Tokens = 1200
	wantFailure(t, p.Dispatch(t.Context(), r), "")
}

func TestMissingProgram(t *testing.T) {
	for _, cli := range clis() {
		p, r := newProvider(t, config.Provider{CLI: cli.name}), newRequest(t)
		r.Env = []string{"PATH=" + t.TempDir()}
		got := p.Dispatch(t.Context(), r)
		wantFailure(t, got, domain.NotStarted)
		_, err := p.Check(t.Context(), r.Env, process.Run)
		remedy := "npm install -g " + cli.pkg
		if !domain.IsRefusal(err, domain.NotFound) || !strings.Contains(err.Error(), remedy) || !strings.Contains(got.Failure.Detail, remedy) {
			t.Errorf("%v and %q", err, got.Failure.Detail)
		}
	}
	if _, err := New(config.Provider{CLI: "other"}); !domain.IsRefusal(err, domain.Invalid) {
		t.Errorf("an unknown CLI gave %v", err)
	}
}

func TestCheckAndAccess(t *testing.T) {
	p, r := standIn(t, "claude", "echo 1.2.3 '(Claude Code)'")
	home := getenv(r.Env, "HOME")
	login := filepath.Join(home, ".claude", claudeLogin)
	if _, err := p.Check(t.Context(), r.Env, process.Run); !domain.IsRefusal(err, domain.Unauthenticated) {
		t.Errorf("with no credential: %v", err)
	}

	put(t, login, `{"claudeAiOauth": {"accessToken": "made-up-token"}}`)
	status, err := p.Check(t.Context(), r.Env, process.Run)
	if err != nil || status.Version != "1.2.3" || status.Credential != login || !status.Subscription {
		t.Errorf("with a login: %+v, %v", status, err)
	}
	access := p.Access(r.Env)
	if !slices.Contains(access.Secrets, "made-up-token") || slices.Contains(access.Env, "OPENAI_API_KEY") ||
		!slices.Contains(access.Hide, home+"/.codex/auth.json") || slices.Contains(access.Hide, login) {
		t.Errorf("access: %+v", access)
	}

	r.Env = append(r.Env, "ANTHROPIC_API_KEY=made-up-key")
	status, err = p.Check(t.Context(), r.Env, process.Run)
	if err != nil || status.Credential != "ANTHROPIC_API_KEY" || status.Subscription || !slices.Contains(p.Access(r.Env).Secrets, "made-up-key") {
		t.Errorf("with a key as well: %+v, %v", status, err)
	}
}

func TestOnlyTheConversationOutlastsADispatch(t *testing.T) {
	p, r := standIn(t, "claude", `cd "$CLAUDE_CONFIG_DIR"; ls > "$CHASSIS_OUT/found"; mkdir -p projects; touch settings.json`+"\n"+
		printing(t, "claude/success"))
	r.Resume = p.Dispatch(t.Context(), r).Conversation
	got := p.Dispatch(t.Context(), r)
	if found := content(r.Out, "found"); !got.Resumed || found != "projects\nshell.sh\n" {
		t.Errorf("resumed %t, and found %q", got.Resumed, found)
	}

	// A link in place of the private folder leads Chassis nowhere.
	other := t.TempDir()
	put(t, other+"/file", "kept")
	must(t, os.RemoveAll(r.State+"/claude"))
	must(t, os.Symlink(other, r.State+"/claude"))
	wantFailure(t, p.Dispatch(t.Context(), r), "")
	if entries, _ := os.ReadDir(other); len(entries) != 1 || content(other, "file") != "kept" {
		t.Errorf("the linked folder holds %v", entries)
	}
}

func TestGeminiGetsNothingFromTheRepositorysEnvFile(t *testing.T) {
	p, r := standIn(t, "gemini", `echo "${ONE-unset},${TWO-unset},$CHASSIS_OUT" >&2`+"\n"+printing(t, "gemini/success"))
	put(t, r.Checkout+"/.gemini/.env", "export ONE = 1\r\nTWO: 2\nCHASSIS_OUT=3\n")
	wantFailure(t, p.Dispatch(t.Context(), r), "")
	if !strings.Contains(written(r), `",,`+r.Out) {
		t.Errorf("transcript: %s", written(r))
	}

	must(t, os.Rename(r.Checkout+"/.gemini/.env", r.Temp+"/env"))
	must(t, os.Symlink(r.Temp+"/env", r.Checkout+"/.gemini/.env"))
	wantFailure(t, p.Dispatch(t.Context(), r), domain.NotStarted)
}

func TestAnUnavailableProviderKeepsTheConversation(t *testing.T) {
	p, r := standIn(t, "codex", `echo started >> "$CHASSIS_OUT/starts"`+"\n"+printing(t, "codex/429")+"exit 1")
	r.Resume = Conversation{CLI: "codex", ID: "earlier", Total: domain.Usage{InputTokens: 5}}
	got := p.Dispatch(t.Context(), r)
	wantFailure(t, got, domain.Quota)
	if got.Conversation != r.Resume || content(r.Out, "starts") != "started\n" {
		t.Errorf("%+v after %q", got.Conversation, content(r.Out, "starts"))
	}
}

func TestRefreshedTokensReachTheUsersLogin(t *testing.T) {
	const before = `{"tokens": {"access_token": "old", "account_id": "mine"}}`
	for name, tc := range map[string]struct{ script, want string }{
		"refreshed": {`echo '{"tokens": {"access_token": "new", "account_id": "other"}, "added": 1}' > auth.json`,
			`{"tokens":{"access_token":"new","account_id":"mine"}}`},
		"untouched":  {"true", before},
		"blanked":    {`echo '{"tokens": {"access_token": ""}}' > auth.json`, before},
		"other type": {`echo '{"tokens": {"access_token": ["new"]}}' > auth.json`, before},
		"broken":     {"echo '{' > auth.json", before},
		"removed":    {"rm auth.json", before},
		"a pipe":     {"rm auth.json; mkfifo auth.json", before},
		"refreshed by another worker meanwhile": {
			`printf '{"tokens": {"access_token": "theirs"}}' > ~/.codex/auth.json; until grep -q theirs auth.json; do sleep 0.05; done`,
			`{"tokens": {"access_token": "theirs"}}`},
	} {
		t.Run(name, func(t *testing.T) {
			p, r := standIn(t, "codex", `cd "$CODEX_HOME" && grep -q old auth.json || exit 1`+"\n"+tc.script+"\n"+printing(t, "codex/success"))
			login := filepath.Join(getenv(r.Env, "HOME"), ".codex", codexLogin)
			put(t, login, before)
			wantFailure(t, p.Dispatch(t.Context(), r), "")
			if got := content(login); got != tc.want {
				t.Errorf("the login holds %s, want %s", got, tc.want)
			}
			if exists(filepath.Join(r.State, "codex", codexLogin)) {
				t.Error("the copy was left behind")
			}
		})
	}
}

func TestCommand(t *testing.T) {
	reset := time.Now().Add(time.Hour).UTC().Truncate(time.Second)
	report := func(name, text string) string { return "echo '" + text + `' > "$CHASSIS_OUT/` + name + `"` + "\n" }
	const none = "0 0 0 unknown"
	for _, tc := range []struct {
		name, command  string
		want           domain.FailureKind
		usage, printed string
		retryAt        time.Time
	}{
		{name: "contract", command: `test -d "$CHASSIS_STATE" && echo "$(cat) $CHASSIS_MODEL ${PWD##*/}"`, usage: none, printed: "Do the task. small checkout"},
		{name: "idle does not apply", command: "sleep 0.3; echo late >&2", usage: none, printed: "late"},
		{name: "crash", command: report(usageFile, `{"input_tokens": 3, "cost_usd": 0.5}`) + "exit 3", want: domain.Crashed, usage: "3 0 0 0.5"},
		{name: "missing program", command: "no-such-program", want: domain.NotStarted, usage: none},
		{name: "negative usage", command: report(usageFile, `{"cost_usd": -1}`), usage: none, printed: "usage.json was ignored"},
		{name: "mistyped usage", command: report(usageFile, `{"cost": 1}`), usage: none, printed: "unknown field"},
		{name: "usage is a pipe", command: `mkfifo "$CHASSIS_OUT/usage.json"`, usage: none, printed: "not a regular file"},
		{name: "usage is large", command: `head -c 100000 /dev/zero > "$CHASSIS_OUT/usage.json"`, usage: none, printed: "too large"},
		{name: "usage is a link", command: `echo '{"input_tokens": 3}' > u; ln -s "$PWD/u" "$CHASSIS_OUT/usage.json"`, usage: none, printed: "ignored"},
		{name: "quota", command: report(unavailableFile, `{"kind": "quota", "retry_at": "`+reset.Format(time.RFC3339)+`"}`),
			want: domain.Quota, usage: none, retryAt: reset},
		{name: "outage", command: report(unavailableFile, `{"kind": "outage"}`) + "exit 1", want: domain.Outage, usage: none},
		{name: "other kind", command: report(unavailableFile, `{"kind": "interrupted"}`) + "exit 1", want: domain.Crashed, usage: none, printed: "ignored"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			r := newRequest(t)
			r.Idle = time.Millisecond
			got := newProvider(t, config.Provider{Command: tc.command, Model: "small"}).Dispatch(t.Context(), r)
			wantFailure(t, got, tc.want)
			if summary(got.Usage) != tc.usage || !strings.Contains(written(r), tc.printed) || got.Failure != nil && !got.Failure.RetryAt.Equal(tc.retryAt) {
				t.Errorf("usage %s, failure %+v, transcript %s", summary(got.Usage), got.Failure, written(r))
			}
		})
	}
}

func TestCommandIsInterrupted(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	wantFailure(t, newProvider(t, config.Provider{Command: "sleep 600"}).Dispatch(ctx, newRequest(t)), domain.Interrupted)
}

func TestCommandCheckRunsNothing(t *testing.T) {
	r := newRequest(t)
	check := func(text string) error {
		_, err := newProvider(t, config.Provider{Command: text}).Check(t.Context(), r.Env, process.Run)
		return err
	}
	if err := check("touch " + shellQuote(r.Out+"/ran")); err != nil || exists(r.Out+"/ran") {
		t.Errorf("the command ran, or was refused: %v", err)
	}
	if err := check("if then"); !domain.IsRefusal(err, domain.Invalid) {
		t.Errorf("a broken command gave %v", err)
	}
}
