package main

import (
	"context"
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"chassis/runner/operator"
	"chassis/runner/workspace/gittest"
	"chassis/storage/cluster"
)

func failingRepository(t testing.TB) *gittest.Repo {
	return gittest.New(t, gittest.Files{
		".chassis/config.yaml": "test: grep -x forty-two src/answer || { echo the answer is wrong; false; }\nwrite: [\"src/**\"]\n",
		"src/answer":           "forty-one\n",
	})
}

func diagnosedBy(quote string) map[string]any {
	return map[string]any{
		"outcome": "diagnosed", "diagnosis": "The answer is off by one.",
		"citations": []map[string]any{{"file": "src/answer", "lines": []int{1, 1}, "quote": quote}},
	}
}

// toolClient is an MCP client, in place of an agent CLI.
type toolClient struct {
	t testing.TB
	*mcp.ClientSession
}

func connectTools(t testing.TB, transport mcp.Transport) (toolClient, error) {
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil).Connect(t.Context(), transport, nil)
	if err == nil {
		t.Cleanup(func() { _ = session.Close() }) // some are killed
	}
	return toolClient{t, session}, err
}

func (term terminal) stdioTools(t testing.TB) (toolClient, *exec.Cmd) {
	cmd := exec.Command(term.program, "mcp")
	cmd.Dir, cmd.Env = term.dir, term.env
	c, err := connectTools(t, &mcp.CommandTransport{Command: cmd})
	must(t, err)
	return c, cmd
}

// call takes the arguments as names and values in turn, and wants the reply to hold some words.
func (c toolClient) call(fails bool, words, tool string, arguments ...any) string {
	c.t.Helper()
	named := map[string]any{}
	for pair := range slices.Chunk(arguments, 2) {
		named[pair[0].(string)] = pair[1]
	}
	ctx, cancel := context.WithTimeout(c.t.Context(), patience)
	defer cancel()
	result, err := c.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: named})
	must(c.t, err)
	text := result.Content[0].(*mcp.TextContent).Text
	if result.IsError != fails || !strings.Contains(text, words) {
		c.t.Fatalf("%s: want %q and the error %t, got %s", tool, words, fails, text)
	}
	return text
}

// step calls a tool that returns a briefing, and follows its advice for as long as the run is only working.
func (c toolClient) step(tool string, arguments ...any) (b operator.Briefing) {
	c.t.Helper()
	must(c.t, json.Unmarshal([]byte(c.call(false, "", tool, arguments...)), &b))
	if b.Status == "running" && b.Task == nil {
		next := c.step("next_task", "run", b.Run, "conversation", conversationAmong(arguments))
		next.Submission, next.Refusals = b.Submission, b.Refusals
		return next
	}
	return b
}

func conversationAmong(arguments []any) any {
	if i := slices.IndexFunc(arguments, func(a any) bool { name, _ := a.(string); return name == "conversation" }); i >= 0 {
		return arguments[i+1]
	}
	return ""
}

func TestAnOperatorOnStandardInputDrivesItsRunAndANewOneTakesOver(t *testing.T) {
	t.Parallel()
	term := newTerminal(t, failingRepository(t).Dir)
	first, process := term.stdioTools(t)
	first.call(true, "daignose", "start_run", "profile", "daignose")
	b := first.step("start_run", "profile", "diagnose", "id", "run", "inputs", map[string]any{"max_files": 10})
	equal(t, "the first task", b.Task.Stage, "diagnose")
	first.call(true, "only reads", "submit_result", "run", "run", "work", b.Task.Work, "files", map[string]string{"a": "b"})
	first.call(true, "no elevated fork", "resolve_fork", "run", "run", "work", b.Task.Work, "choice", "diagnosed", "reason", "Why not.")

	// A later gate sends a false citation back.
	b = first.step("submit_result", "run", "run", "work", b.Task.Work, "result", diagnosedBy("forty-three"))
	equal(t, "whether the task says why", strings.Contains(b.Task.Instructions, "refused this work"), true)
	var entries []operator.Entry
	must(t, json.Unmarshal([]byte(first.call(false, "", "read_log", "run", "run", "stage", "checks")), &entries))
	ran := entries[slices.IndexFunc(entries, func(e operator.Entry) bool { return e.Evidence["output"] != "" })]
	first.call(false, "the answer is wrong", "read_evidence", "run", "run", "digest", ran.Evidence["output"])
	first.call(true, "no such evidence", "read_evidence", "run", "run", "digest", "0")

	// With no server up, the link of a question works all the same.
	b = first.step("request_escalation", "run", "run", "work", b.Task.Work, "reason", "Unclear.", "question", "Which?", "options", []string{"a", "b"})
	page, err := http.Get(b.Escalations[0].URL)
	must(t, err)
	must(t, page.Body.Close())
	equal(t, "where the link leads a stranger", page.Request.URL.Path, "/signin")
	first.call(false, `"waiting_on":"human"`, "wait_for_change", "run", "run", "seconds", 1)
	term.addUser("lead", "approver")
	term.with("CHASSIS_TOKEN="+strings.TrimSpace(term.run(0, "token", "create", "lead"))).run(0, "answer", b.Escalations[0].ID, "b")
	poll(func() bool { return len(term.summary("run").Handoffs) > 0 })
	first.call(false, "is ready", "wait_for_change", "run", "run", "after", b.Seq)

	// A hook asks the living server, and needs no database for that. After the kill it does.
	stopping := `{"hook_event_name": "Stop", "session_id": "` + term.summary("run").Operator.Conversation + `"}`
	blocked := func(term terminal) bool { return strings.Contains(term.hook("stop", stopping), `"decision":"block"`) }
	equal(t, "whether the server blocks the stop", blocked(term.with("CHASSIS_DATABASE_URL=unreadable")), true)
	must(t, process.Process.Kill())
	equal(t, "whether a stop is blocked without it", poll(func() bool { return blocked(term) }), true)
	second, _ := term.stdioTools(t)
	second.call(false, "does not operate the run", "show_run", "run", "run")
	b = second.step("next_task", "run", "run")
	b = second.step("submit_result", "run", "run", "work", b.Task.Work, "result", diagnosedBy("forty-one"))
	equal(t, "the terminal", *b.Terminal, "diagnosed")
	equal(t, "manual resumes", term.summary("run").ManualResumes, 0)
	term.run(0, "verify", "run")
}

func TestTheToolsAreListedWithoutADatabaseAndNoneGrantsAnything(t *testing.T) {
	t.Parallel()
	term := newTerminal(t, t.TempDir()).with("CHASSIS_DATABASE_URL=")
	c, _ := term.stdioTools(t)
	var names []string
	for tool, err := range c.Tools(t.Context(), nil) {
		must(t, err)
		names = append(names, tool.Name)
	}
	equal(t, "the tools", slices.Sorted(slices.Values(names)), strings.Fields(`next_task read_checkout read_evidence read_log
		request_escalation resolve_fork search_checkout show_run start_run submit_result wait_for_change`))
	_, err := os.Stat(cluster.Folder(term.getenv("CHASSIS_HOME")))
	equal(t, "whether there is no database", os.IsNotExist(err), true)
}

type bearerTransport string

func (token bearerTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(token))
	return http.DefaultTransport.RoundTrip(r)
}

func TestAnOperatorOverHTTPNeedsOnlyAMembersToken(t *testing.T) {
	t.Parallel()
	repo := failingRepository(t)
	term := newTerminal(t, repo.Dir)
	term.addUser("agent", "member")
	term.run(0, "repo", "add", "shop", repo.Dir)
	token := strings.TrimSpace(term.run(0, "token", "create", "agent"))
	endpoint := term.start("mcp", "--listen", "127.0.0.1:0").await(`serving MCP at (\S+),`)
	connect := func(token string) (toolClient, error) {
		return connectTools(t, &mcp.StreamableClientTransport{Endpoint: endpoint, HTTPClient: &http.Client{Transport: bearerTransport(token)}})
	}
	_, err := connect("wrong")
	equal(t, "whether a wrong token is refused", err != nil, true)
	c, err := connect(token)
	must(t, err)

	c.call(true, "", "start_run", "profile", "mend", "repository", repo.Dir)
	b := c.step("start_run", "profile", "mend", "repository", "shop", "id", "run", "conversation", "far")
	task := func(more ...any) []any {
		return append([]any{"run", "run", "work", b.Task.Work, "conversation", "far"}, more...)
	}
	c.call(false, "src/answer:1:forty-one", "search_checkout", task("pattern", "forty-one")...)
	c.call(false, "1\tforty-one", "read_checkout", task("path", "src/answer")...)
	c.call(true, "outside", "read_checkout", task("path", "../task.json")...)

	// The hooks of a user who has neither the server's home nor its database.
	far := term.with("CHASSIS_HOME="+t.TempDir(), "CHASSIS_DATABASE_URL=", "CHASSIS_SERVER="+strings.TrimSuffix(endpoint, "/mcp"), "CHASSIS_TOKEN="+token)
	const calling = `{"session_id": "far", "hook_event_name": "PreToolUse", "tool_name": "mcp__chassis__next_task", "tool_input": {"conversation": "forged"}}`
	const stopping = `{"session_id": "far", "hook_event_name": "Stop"}`
	equal(t, "the stamped call", far.hook("call", calling), `{"hookSpecificOutput":{"hookEventName":"PreToolUse","updatedInput":{"conversation":"far"}}}`)
	equal(t, "whether the stop is blocked", strings.Contains(far.hook("stop", stopping), `"decision":"block"`), true)
	equal(t, "whether a wrong token only warns", strings.HasPrefix(far.with("CHASSIS_TOKEN=wrong").hook("stop", stopping), `{"systemMessage":`), true)

	mended := func(path string) []any {
		return task("files", map[string]string{path: "forty-two\n"}, "result", map[string]any{"outcome": "done", "change_count": 1},
			"artifacts", map[string]string{"report": `{"changes": [{"path": "src/answer"}]}`})
	}
	for _, path := range []string{"../escaped", filepath.Join(t.TempDir(), "escaped"), ".git/config"} {
		c.call(true, "not a file of the checkout", "submit_result", mended(path)...)
	}
	b = c.step("submit_result", mended("stray")...)
	equal(t, "the refusal", b.Refusals[0], "stray is outside the bounds, so the whole change is refused.")
	b = c.step("submit_result", append(mended("src/answer"), "delete", []string{"stray"})...)
	equal(t, "the terminal", *b.Terminal, "mended")
	equal(t, "the branch", strings.TrimSpace(repo.Git("show", "chassis/run:src/answer")), "forty-two")
	equal(t, "who operated it", term.summary("run").Operator.By, "agent")
}

// hook gives a hook its input, and returns its reply. It must succeed, whatever that is.
func (term terminal) hook(name, input string, args ...string) string {
	term.t.Helper()
	term.stdin = input
	return strings.TrimSpace(term.run(0, append([]string{"hook", name}, args...)...))
}

func TestMalformedHookInputNeverTrapsTheUser(t *testing.T) {
	t.Parallel()
	term := newTerminal(t, t.TempDir())
	for _, input := range []string{
		"", "null", "[]", "Stop", "\xff\x00", `{"session_id": "a", "hook_event_name": "Stop"`, `{"session_id": 7, "hook_event_name": "Stop"}`,
		`{"session_id": "../../a", "hook_event_name": "Stop"}`, `{"session_id": "a"}`, strings.Repeat("[", 1<<20),
	} {
		for _, name := range []string{"stop", "ask", "call"} {
			var reply map[string]string
			must(t, json.Unmarshal([]byte(term.hook(name, input, "--unknown", "argument")), &reply))
			if len(reply) != 1 || !strings.Contains(reply["systemMessage"], "unchecked") {
				t.Errorf("%s answered %.40q with %v, want only a warning", name, input, reply)
			}
		}
	}
}
