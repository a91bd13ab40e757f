package main

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/coder/websocket"
	"github.com/jackc/pgx/v5"

	"chassis/domain"
	"chassis/runner/workspace/gittest"
	"chassis/storage/pgtest"
)

const sharedKey = "CHASSIS_SECRET_KEY=the same on every node of this test"

// node starts a server with a home of its own.
func (term terminal) node(name string, flags ...string) *child {
	return term.with("CHASSIS_HOME=" + term.getenv("CHASSIS_HOME") + "-" + name).start(append([]string{"serve"}, flags...)...)
}

func (c *child) address() string { return c.await(`^Chassis is .* at (http\S+)\n`) }

func (term terminal) nodes() (nodes []domain.Node) {
	term.t.Helper()
	must(term.t, json.Unmarshal([]byte(term.run(0, "node", "list", "--json")), &nodes))
	return nodes
}

// visit returns the status and the body of a page.
func visit(t *testing.T, client *http.Client, address string) (int, string) {
	t.Helper()
	response, err := client.Get(address)
	must(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	must(t, err)
	return response.StatusCode, string(body)
}

// signedIn takes the form from one node, and sends it to another.
func signedIn(t *testing.T, from, to, name string) *http.Client {
	t.Helper()
	jar, err := cookiejar.New(nil)
	must(t, err)
	client := &http.Client{Jar: jar}
	_, page := visit(t, client, from+"/signin")
	form := url.Values{"name": {name}, "password": {testPassword}}
	for _, field := range regexp.MustCompile(`hidden name="(\w+)" value="([^"]*)"`).FindAllStringSubmatch(page, -1) {
		form.Set(field[1], field[2])
	}
	response, err := client.PostForm(to+"/signin", form)
	must(t, err)
	must(t, response.Body.Close())
	equal(t, "where signing in leads", response.Request.URL.Path, "/")
	return client
}

func TestNodesBehindPgBouncerShareARunAndDrain(t *testing.T) {
	t.Parallel()
	repo, term := newSample(t)
	latch, direct := term.latch(), pgtest.EmptyURL(t)
	term = term.with(sharedKey, "CHASSIS_DATABASE_URL="+pgtest.Pooler(t, direct, "transaction"), "CHASSIS_DATABASE_URL_DIRECT="+direct)
	repo.Commit(gittest.Files{
		".chassis/config.yaml": "provider: script\nproviders: {script: {command: sh worker.sh, parallel: 1}}\nspend: {day: {tokens: 1000}}",
		"worker.sh":            latch.Wait() + `; echo "$CHASSIS_STAGE" >>stages; echo '{"outcome": "done"}' >"$CHASSIS_OUT/result.json"`,
		".chassis/profiles/twice.yaml": `
version: 1
name: twice
terminals: {written: success}
stages:
  - {id: first, agent: {prompt: Write., tools: [write]}, next: {done: second}}
  - {id: second, agent: {prompt: Write., tools: [write]}, next: {done: written}}
`,
	})
	origin := repo.Publish()
	web, unable := term.node("web", "--role", "web"), term.node("unable", "--role", "runner", "--providers", "other")
	front, back := web.address(), unable.address()
	term.addUser("lead", "admin")
	term.run(0, "repo", "add", "shop", "file://"+origin.Dir)
	remote := term.with("CHASSIS_SERVER="+front, "CHASSIS_TOKEN="+strings.TrimSpace(term.run(0, "token", "create", "lead")))
	for path, want := range map[string]int{"/healthz": 200, "/metrics": 401, "/": 404, "/signin": 404, "/api/v1/runs": 404, "/mcp": 404} {
		status, _ := visit(t, http.DefaultClient, back+path)
		equal(t, "a runner's "+path, status, want)
	}

	follower := remote.start("run", "twice", "--repo", "shop", "--id", "run")
	follower.await("twice")
	const cause = "The provider script is not among its --providers"
	equal(t, "show names the cause", poll(func() bool { return strings.Contains(remote.run(0, "show", "run"), cause) }), true)
	equal(t, "the standing", term.summary("run").Standing(), "Waiting for a node that can take it.")
	equal(t, "list names the cause", strings.Contains(remote.run(0, "list"), cause), true)

	first := term.node("first", "--drain", "10m")
	worker := latch.Await()
	browser := signedIn(t, first.address(), front, "lead")
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	socket, _, err := websocket.Dial(ctx, first.address()+"/live/runs/run", &websocket.DialOptions{ //nolint:bodyclose // the socket owns it
		HTTPClient: browser, HTTPHeader: http.Header{"Origin": {first.address()}},
	})
	must(t, err)
	socket.SetReadLimit(-1)
	defer socket.CloseNow() //nolint:errcheck // the server has closed it

	first.signal(syscall.SIGTERM)
	first.await("Draining")
	for err == nil {
		_, _, err = socket.Read(ctx)
	}
	must(t, ctx.Err())
	status, _ := visit(t, browser, first.address()+"/healthz")
	equal(t, "readiness", status, http.StatusServiceUnavailable)
	equal(t, "the list has it as draining", poll(func() bool {
		return slices.ContainsFunc(remote.nodes(), func(n domain.Node) bool { return n.Draining && slices.Equal(n.Runs, []string{"run"}) })
	}), true)
	equal(t, "the worker is alive", worker.Alive(), true)
	worker.Release()
	first.wait(0)
	equal(t, "the page names the cause", poll(func() bool {
		_, page := visit(t, browser, front+"/runs/run")
		return strings.Contains(page, cause)
	}), true)

	term.node("second", "--role", "runner")
	latch.Await().Release()
	follower.wait(0)
	equal(t, "dispatches", term.summary("run").Dispatches, 2)
	equal(t, "the remote's branch", origin.Git("show", "chassis/run:stages"), "first\nsecond")
	equal(t, "taken over", strings.Contains(term.run(0, "log", "run"), "owner was lost"), false)
	term.run(0, "verify", "run")
}

func TestANodeEndsWhenItsTimeIsUpOrItIsToldAgainOrTheSchemaMoves(t *testing.T) {
	t.Parallel()
	_, term := newSample(t)
	term = term.with(sharedKey)
	for _, flags := range [][]string{{"--role", "both"}, {"--role", "web", "--providers", "claude"}, {"--drain", "-1s"}} {
		term.node("refused", flags...).wait(2)
	}
	latch := term.latch()
	owner := term.start("run", "write", "--id", "run", "--worker", latch.Wait()+"; "+writeName)
	latch.Await()
	owner.signal(syscall.SIGINT)
	owner.wait(130)

	hasty := term.node("hasty", "--drain", "100ms")
	worker := latch.Await()
	hasty.signal(syscall.SIGTERM)
	hasty.wait(0)
	equal(t, "the worker is alive", worker.Alive(), false)
	equal(t, "nodes and claims", term.nodes(), []domain.Node{})

	old := term.node("old")
	worker = latch.Await()
	stranger := term.with("CHASSIS_SECRET_KEY=").node("stranger", "--role", "web")
	stranger.await("wrong secret key.*CHASSIS_SECRET_KEY")
	equal(t, "nodes with the wrong key", strings.Count(term.run(0, "node", "list"), "Wrong secret key"), 1)
	conn, err := pgx.Connect(t.Context(), term.getenv("CHASSIS_DATABASE_URL"))
	must(t, err)
	defer conn.Close(t.Context())
	_, err = conn.Exec(t.Context(), `INSERT INTO chassis_migrations (version_id, is_applied) VALUES (99999, true)`)
	must(t, err)
	for _, node := range []*child{old, stranger} {
		node.wait(2)
		node.await("A newer Chassis has migrated this database")
	}
	equal(t, "the worker is alive", worker.Alive(), false)
	_, err = conn.Exec(t.Context(), `DELETE FROM chassis_migrations WHERE version_id = 99999`)
	must(t, err)

	patient := term.node("patient", "--drain", "1h")
	worker = latch.Await()
	equal(t, "taken over", strings.Contains(term.run(0, "log", "run"), "owner was lost"), false)
	patient.signal(syscall.SIGTERM)
	patient.await("Draining")
	patient.signal(syscall.SIGTERM)
	patient.wait(killed)
	worker.AwaitEnd()
}
