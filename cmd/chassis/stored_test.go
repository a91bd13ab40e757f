package main

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"chassis/domain/notice"
	"chassis/runner"
	"chassis/runner/archive"
	"chassis/runner/notify/servicetest"
	"chassis/runner/workspace/gittest"
	"chassis/storage/pgtest"
)

// The sample installation is what a round trip and every stored fixture hold.
const (
	sampleKey  = "CHASSIS_SECRET_KEY=the key of the sample installation, and no secret"
	sampleHost = "sample"
)

var sampleRepository = gittest.Files{
	".chassis/profiles/note.yaml": `
version: 1
name: note
terminals: {written: success, wrong: failure}
stages:
  - {id: write, agent: {prompt: Write a note., tools: [write]}, next: {done: check}}
  - {id: check, run: cat note, next: {passed: written, failed: wrong}}
`,
	// It makes no checkout, so it can go on where its repository is not.
	".chassis/profiles/ask.yaml": `
version: 1
name: ask
terminals: {shipped: success, held: failure}
stages:
  - {id: ask, fork: {question: Ship it, options: [ship, hold]}, next: {ship: sure, hold: held}}
  - {id: sure, fork: {question: Is it sure, options: [ship, hold], rules: [{when: "true", choose: ship}]}, next: {ship: shipped, hold: held}}
`,
}

const sampleWorker = `echo "Scripted worker of $CHASSIS_RUN"; echo "Note of $CHASSIS_RUN" >note; echo '{"outcome": "done"}' >"$CHASSIS_OUT/result.json"`

// populate gives a terminal's database a user, a channel, a schedule and the runs
// "pruned", "closed" and "waiting", all made in the folder dir.
func populate(t *testing.T, term terminal, dir string) *servicetest.Server {
	repo := gittest.At(t, filepath.Join(dir, "shop"))
	must(t, os.Mkdir(repo.Dir, 0o755))
	repo.Git("init", "--quiet", "--template=", "--initial-branch=main")
	repo.Commit(sampleRepository)

	term.addUser("lead", "admin")
	term = term.with(sampleKey, "CHASSIS_TOKEN="+strings.TrimSpace(term.run(0, "token", "create", "lead")))
	term.run(0, "repo", "add", "shop", repo.Dir)
	term.run(0, "schedule", "add", "yearly", "ask", "--repo=shop", "--cron=@yearly", "--zone=UTC")
	term.run(0, "retention", "set", "--checkouts=7d")

	r, err := runner.New(pgtest.OpenAt(t, term.getenv("CHASSIS_DATABASE_URL")), runner.Options{
		Home: filepath.Join(dir, "data"), Host: sampleHost, Environ: []string{"PATH=" + term.getenv("PATH"), "HOME=" + filepath.Join(dir, "home")},
	})
	must(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	run := func(id, profile string, until runner.Until) {
		plan, err := runner.Prepare(ctx, runner.Request{Profile: profile, Repository: repo.Dir, ID: id, By: "lead", Worker: sampleWorker, Scripted: true})
		must(t, err)
		_, _, err = r.Start(ctx, plan)
		must(t, err)
		_, err = r.Carry(ctx, id, until)
		must(t, err)
	}
	run("pruned", "note", runner.Closed)
	term.run(0, "prune", "--transcripts=1ms")
	run("closed", "note", runner.Closed)
	run("waiting", "ask", runner.Waiting)
	r.Close()

	chat := servicetest.Start(t, notice.Slack)
	term.run(0, "channel", "add", "slack", chat.URL)
	return chat
}

// recorded is what an installation says of itself. Later releases may add members to these types, and must keep those there.
type recorded struct {
	Runs  map[string]recordedRun `json:"runs"`
	Users []struct {
		Name string `json:"name"`
		Role string `json:"role"`
	} `json:"users"`
	Channels []struct {
		Name    string `json:"name"`
		Problem string `json:"problem"`
	} `json:"channels"`
	Schedules []struct {
		Name string `json:"name"`
		Cron string `json:"cron"`
	} `json:"schedules"`
	Retention struct {
		Transcripts string `json:"transcripts"`
		Checkouts   string `json:"checkouts"`
	} `json:"retention"`
}

type recordedRun struct {
	Terminal string `json:"terminal"`
	Commit   string `json:"commit"`
	Entries  int64  `json:"entries"`
	Head     string `json:"head"`
	Evidence int    `json:"evidence"`
	Pruned   int    `json:"pruned"`
}

func (r *recordedRun) take(v archive.Verdict) {
	r.Entries, r.Head, r.Evidence, r.Pruned = v.Entries, string(v.Head), v.Evidence, v.Pruned
}

func (term terminal) decode(into any, args ...string) {
	term.t.Helper()
	must(term.t, json.Unmarshal([]byte(term.run(0, append(args, "--json")...)), into))
}

// record verifies every run on the way.
func record(term terminal) recorded {
	r := recorded{Runs: map[string]recordedRun{}}
	var runs []struct{ ID, Terminal, Commit string }
	term.decode(&runs, "list")
	for _, listed := range runs {
		var verdict archive.Verdict
		term.decode(&verdict, "verify", listed.ID)
		run := recordedRun{Terminal: listed.Terminal, Commit: listed.Commit}
		run.take(verdict)
		r.Runs[listed.ID] = run
	}
	term.decode(&r.Users, "user", "list")
	term.with(sampleKey).decode(&r.Channels, "channel", "list")
	term.decode(&r.Schedules, "schedule", "list")
	term.decode(&r.Retention, "retention", "show")
	return r
}

// visitor is a browser without scripts.
type visitor struct {
	t    *testing.T
	base string
	http *http.Client
}

var hiddenField = regexp.MustCompile(`<input type="hidden"[^>]* name="([^"]+)" value="([^"]*)"`)

func signInAt(t *testing.T, base string) visitor {
	jar, err := cookiejar.New(nil)
	must(t, err)
	v := visitor{t, base, &http.Client{Jar: jar}}
	form := url.Values{"name": {"lead"}, "password": {testPassword}}
	for _, field := range hiddenField.FindAllStringSubmatch(v.request("/signin", nil, http.StatusOK), -1) {
		form.Set(field[1], field[2])
	}
	v.request("/signin", form, http.StatusOK)
	return v
}

func (v visitor) request(path string, form url.Values, status int) string {
	v.t.Helper()
	method := http.MethodGet
	if form != nil {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(v.t.Context(), method, v.base+path, strings.NewReader(form.Encode()))
	must(v.t, err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := v.http.Do(request)
	must(v.t, err)
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	must(v.t, err)
	equal(v.t, path, response.StatusCode, status)
	return string(page)
}

// sees returns the last group of a pattern that the page must match.
func (v visitor) sees(path, pattern string, status int) string {
	v.t.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(v.request(path, nil, status))
	if match == nil {
		v.t.Fatalf("%s does not say %s", path, pattern)
	}
	return match[len(match)-1]
}

// useRestored looks at a restored sample installation, answers its question and switches work on. It returns the server.
func useRestored(t *testing.T, term terminal) *child {
	server, address := term.serve()
	server.await("this database was restored")
	v := signInAt(t, address)
	for path, says := range map[string]string{
		"/": "Ship it", "/e/waiting-f1": "Ship it", "/runs/closed": "written", "/runs/pruned": "written",
		"/runs/closed/work/1": `Scripted worker of closed[\s\S]*Note of closed`, "/runs/pruned/work/1": `pruned on \d{4}-[\s\S]*Note of pruned`,
		"/settings/switches": "chassis restore",
	} {
		v.sees(path, says, http.StatusOK)
	}
	v.sees("/runs/pruned/evidence/"+v.sees("/api/v1/runs/pruned/log", `"output":"(\w{64})"`, http.StatusOK), "pruned on", http.StatusGone)

	lead := term.with("CHASSIS_TOKEN=" + strings.TrimSpace(term.run(0, "token", "create", "lead")))
	lead.run(0, "answer", "waiting-f1", "ship")
	equal(t, "closed while held", term.summary("waiting").Terminal != nil, false)
	lead.run(0, "switch", "on", "work")
	return server
}

// endsIn follows a run to its close, and verifies it.
func (term terminal) endsIn(id, want string) {
	term.t.Helper()
	term.run(0, "log", id, "--follow")
	equal(term.t, "the terminal of "+id, *term.summary(id).Terminal, want)
	term.run(0, "verify", id)
}
