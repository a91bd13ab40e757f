package main

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"chassis/domain/metrics"
	"chassis/domain/notice"
	"chassis/domain/state"
	"chassis/domain/transcript"
	"chassis/runner/notify/servicetest"
	"chassis/runner/surface/surfacetest"
	"chassis/runner/tracker/githubtest"
	"chassis/runner/workspace/gittest"
	"chassis/storage/pgtest"
)

const (
	aModel = "--provider claude"
	// thePagesWorker is the one that first-run.md writes.
	thePagesWorker = "--worker 'sh ~/scripted-worker.sh' --scripted"
	// untilTheFirstDispatch takes a run as far as it goes with no worker at all.
	untilTheFirstDispatch = "--provider handoff --no-wait"
	theirTests, ourTests  = "go test ./...", "test -f hello.txt"
	theirRemote           = "git@example.com:acme/shop.git"
)

// playManual is one user's day, with one home and its embedded cluster. Later pages use what earlier ones leave.
func playManual(t *testing.T, m *manual) {
	production := surfacetest.Start(t, surfacetest.Default)
	p := newPlayer(t, m, production.Program(t, "psql")).with("CHASSIS_DATABASE_URL=")

	server, address := playFirstRun(p)
	p = p.with("CHASSIS_PUBLIC_URL=" + address)
	p.typing("SELECT 6 * 7").play(p.block("database", "psql"), `^ +42$`)
	p.typing(testPassword+"\n").play(p.block("users", "user add", "NAME", "lead", "approver", "approver --password-stdin"), "lead")
	p.play(p.block("phone", "sign-out", "NAME", "lead"))
	token := strings.TrimSpace(p.run(0, "token", "create", "lead"))

	shop := newManualShop(p)
	p = p.in(shop.Dir)
	playRepositories(p, shop)
	playAPI(p, token)
	playNotifications(p)
	playProfiles(p)
	playTasks(p)
	playContract(p, shop)
	playAuto(p)
	p.play(p.block("shared-server", "CHASSIS_SERVER", "https://chassis.example.com", address, "=TOKEN", "="+token), `^Done: mended`)
	playQuota(p)
	server.signal(syscall.SIGTERM)
	server.wait(0)

	playPhone(p)
	playBackup(p)
	playOperator(p, address)
	playSurfaces(p.in(t.TempDir()), production)
	p.in(t.TempDir()).play(p.block("authoring", "profile new"), "4 of 4 scenarios went as expected", "flowchart TD")
	playOutput(p)

	for _, block := range m.unplayed(*p.played) {
		t.Errorf("%s: nothing plays this block. Play it in playManual, or say in excuses why no test can.", block)
	}
	// This one parses, and only playing shows it to be wrong.
	broken := p.in(t.TempDir()).begin(p.block("authoring", "profile new", "validate tidy", "validate untidy"))
	equal(t, "a broken example went on", strings.Contains(broken.wait(exitRefused), "flowchart"), false)
}

// playFirstRun returns the server that the page ends with, and its address.
func playFirstRun(p player) (*child, string) {
	repo := gittest.New(p.t, gittest.Files{"README.md": "It lacks a greeting.\n"})
	p = p.in(repo.Dir)
	p.play(p.block("first-run", "chassis init", " "+aModel, ""), `^ok +sandbox|^warning +sandbox`, `^ok +configuration`)
	p.play(p.block("first-run", "scripted-worker.sh"), `^Done: mended`)
	miscounted := p.block("first-run", "scripted-worker.sh", `"change_count": 1`, `"change_count": 2`, "scripted-worker", "miscounting")
	p.play(exiting(exitNo, miscounted), "change_count must equal", `^Not done`)

	// The page has its reader put the test command right.
	repo.Write(gittest.Files{".chassis/config.yaml": "test: " + ourTests + "\n"})
	run := strings.Fields(p.play(p.block("first-run", "run mend "+aModel, aModel, thePagesWorker), `^Done: mended`))[1]
	run = strings.TrimRight(run, ":,.")
	p.play(p.block("first-run", "git merge", "RUN", run), `^\+hello$`)
	equal(p.t, "what was merged", repo.Git("show", "HEAD:hello.txt"), "hello")
	server := p.begin(p.block("first-run", "chassis serve"))
	address := server.await(`serving at (\S+)\n`)
	equal(p.t, "the dashboard shows how to sign in", strings.HasPrefix(server.await(`(http\S+/setup/\S+)`), address), true)

	p.play(p.block("steering", "--gate", "RUN", run), `^Done: mended`)
	p.run(0, "repo", "remove", "shop")
	return server, address
}

// manualWorker plays every role. In a run that the API starts, it first leaves what the pages say that a worker may.
const manualWorker = `
result() { echo "$1" >"$CHASSIS_OUT/result.json"; exit; }
case $CHASSIS_RUN:$CHASSIS_ATTEMPT in
nightly-1:1) cp usage.json "$CHASSIS_OUT"; result "$(cat scope.json)" ;;
nightly-1:2) result "$(cat decision.json)" ;;
quota:*) cp unavailable.json "$CHASSIS_OUT"; exit ;;
esac
case $CHASSIS_ROLE in
operator) result '{"outcome": "UTC", "reason": "It is the usual one."}' ;;
fixer) sh ~/scripted-worker.sh ;;
*) result "{\"outcome\": \"diagnosed\", \"diagnosis\": \"No tax.\", \"citations\": [$(cat citation.json)]}" ;;
esac
`

// newManualShop returns a repository whose test fails, and whose provider is a script.
func newManualShop(p player) *gittest.Repo {
	contract := p.block("contract", "# Objective").text
	return gittest.New(p.t, gittest.Files{
		".chassis/config.yaml": "test: " + ourTests + "\nwrite: [hello.txt, 'export/**']\ndetectors: ['echo src/cart.go:42:1: no tax; false']\n" +
			"provider: script\nproviders: {script: {command: sh worker.sh}}\ngithub: {repository: acme/shop}\n" +
			"delivery: [human_approval_required, pull_request_required]\n",
		"worker.sh":           manualWorker,
		"src/cart.go":         strings.Repeat("\n", 41) + "total += item.Price\n\n",
		"contracts/export.md": contract,
		"tasks.yaml":          p.block("tasks", "task_id", "go test ./invoice", "test -d invoice").text,
		"scope.json":          p.block("workers", "needs_scope").text,
		"decision.json":       p.block("workers", "needs_decision").text,
		"usage.json":          p.block("providers", "cached_tokens").text,
		"unavailable.json":    p.block("providers", "retry_at").text,
		"citation.json":       p.block("actions", "quote").text,
	})
}

func playRepositories(p player, shop *gittest.Repo) {
	remote := "file://" + shop.Publish().Dir
	shop.Git("remote", "set-url", "origin", remote)
	p.play(excerpt{text: "git clone -q . ~/src/notes && git -C ~/src/notes remote remove origin"})
	p.play(p.block("repositories", "repo add", theirRemote, remote), "shop", "notes")
	p.run(0, "repo", "remove", "shop")
	p.play(p.block("schedules", "schedule add", theirRemote, remote), `02:00 CES?T`)
	p.run(0, "schedule", "remove", "nightly")
}

func playAPI(p player, token string) {
	post := func(route string, body excerpt, status int) string {
		p.t.Helper()
		request, err := http.NewRequestWithContext(p.t.Context(), http.MethodPost, p.getenv("CHASSIS_PUBLIC_URL")+"/api/v1/"+route, strings.NewReader(body.text))
		must(p.t, err)
		request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}}
		response, err := http.DefaultClient.Do(request)
		must(p.t, err)
		defer response.Body.Close()
		reply, err := io.ReadAll(response.Body)
		must(p.t, err)
		if response.StatusCode != status {
			p.t.Fatalf("%s: got %s, want %d: %s", body, response.Status, status, reply)
		}
		return string(reply)
	}
	post("schedules", p.block("api", `"cron"`, "shop-api", "shop"), http.StatusCreated)
	p.run(0, "schedule", "remove", "nightly")
	post("runs", p.block("api", `"provider"`, "shop-api", "shop", "claude", "script"), http.StatusCreated)
	p.run(exitWaiting, "resume", "nightly-1", "--no-wait")
	p.play(p.block("api", "curl", "NAME", "lead"), `"id":"nightly-1"`)
	p.play(p.block("steering", "chassis note", "RUN", "nightly-1"))

	asking := p.summary("nightly-1")
	equal(p.t, "the tokens of the page's usage.json", asking.Cost.Tokens, 9500)
	equal(p.t, "the notes", len(asking.Notes), 1)
	answer := "escalations/" + asking.Escalation.ID + "/answer"
	refused := post(answer, p.block("api", `"choice"`, "9f2c…", strings.Repeat("9f2c", 16)), http.StatusConflict)
	equal(p.t, "the error", decoded[any](p.t, refused), decoded[any](p.t, p.block("api", `"error"`).text))
	post(answer, p.block("api", `"choice"`, "9f2c…", string(asking.Escalation.Digest)), http.StatusOK)
	p.run(0, "resume", "nightly-1")
	decisions := p.summary("nightly-1").Decisions
	equal(p.t, "the worker's questions for a person and for the operator", []int{decisions.Human, decisions.Elevated}, "[1 1]")
}

// decoded reads JSON that has no member which T lacks.
func decoded[T any](t *testing.T, text string) (value T) {
	t.Helper()
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&value); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return value
}

func playNotifications(p player) {
	slack := servicetest.Start(p.t, notice.Slack)
	p.write("url.txt", slack.URL+"\n")
	p.in(p.getenv("HOME")).play(p.block("notifications", "channel add"))
	slack.Await("A test from Chassis")
	p.run(0, "channel", "remove", "slack")

	hook := servicetest.Start(p.t, notice.Webhook)
	hook.Trust(regexp.MustCompile(`whsec_\S+`).FindString(p.run(0, "channel", "add", "webhook", hook.URL)))
	p.play(p.block("mend", "run mend", aModel, thePagesWorker+" --id night", theirTests, ourTests, "internal/**", "*.txt"), `^Done: mended`)
	type event struct {
		Type, Timestamp string
		Data            map[string]any
	}
	gist := func(text string) []any {
		e := decoded[event](p.t, text)
		return []any{e.Type, slices.Sorted(maps.Keys(e.Data)), e.Data["title"], e.Data["terminal"], e.Data["success"]}
	}
	equal(p.t, "the webhook", gist(string(hook.Await("Done: night").Body)), gist(p.block("notifications", `"type"`).text))
	p.run(0, "channel", "remove", "webhook")
}

func playProfiles(p player) {
	p.play(p.block("README", "chassis init", "chassis init", "chassis init --print", aModel, "--provider script"), `^Done: mended`)
	p.play(p.block("diagnose", "run diagnose", aModel, "", theirTests, ourTests), `^Done: diagnosed`)
	p.play(exiting(exitWaiting, p.block("cure-v2", "run cure-v2", aModel, untilTheFirstDispatch)))
	p.play(p.block("cure-v3", "run cure-v3", aModel, untilTheFirstDispatch+" || test $? = 3"))
}

// playQuota leaves the shop's provider held, so no run of it may follow.
func playQuota(p player) {
	waiting := decoded[state.Summary](p.t, p.run(exitWaiting, "run", "mend", "--id", "quota", "--no-wait", "--json"))
	equal(p.t, "after the page's unavailable.json, a run waits on", *waiting.WaitingOn, "provider")
	p.run(0, "cancel", "quota")
}

func playTasks(p player) {
	blocked := `--id halted --worker "sh ` + p.write("blocked.sh", `echo '{"outcome": "blocked", "reason": "No."}' >"$CHASSIS_OUT/result.json"`) + `"`
	p.play(exiting(exitNo, p.block("tasks", "run tasks", aModel, blocked)), "halted")
	p.play(p.block("tasks", "--remaining", "RUN", "halted", "@left.json", "@left.json --id again || test $? = 1"))
	equal(p.t, "the run that is continued", p.summary("again").Follows.Run, "halted")
}

func playContract(p player, shop *gittest.Repo) {
	github := githubtest.Start(strings.TrimPrefix(shop.Git("remote", "get-url", "origin"), "file://"))
	p.t.Cleanup(github.Close)
	issue := github.AddIssue("reporter", "Export", p.block("github", "# Objective", `"src/**"`, `"export/**"`).text)
	block := p.block("contract", "run contract", aModel, untilTheFirstDispatch, "#12", fmt.Sprint("#", issue))
	p.with(github.Environ()...).play(exiting(exitWaiting, block))
}

func playAuto(p player) {
	dir := filepath.Join(p.t.TempDir(), "greet")
	printed := p.in(projectRoot).play(p.block("auto", "examples/auto", "/tmp/greet", dir, "--scripted", "--scripted --id greet"))
	run, origin := p.summary("greet"), gittest.At(p.t, dir+".git")
	equal(p.t, "the close", []any{*run.Terminal, *run.Delivery.State, run.ManualResumes, run.Decisions.Human}, "[delivered integrated 0 0]")
	equal(p.t, "main", origin.Head(), run.Commit)
	equal(p.t, "its commits: three steps, a correction and the paperwork", origin.Git("rev-list", "--count", string(run.Baseline)+"..main"), 5)
	equal(p.t, "dispatches: those five, four audits of steps and two of the whole", run.Dispatches, 11)
	equal(p.t, "the audited commit", run.Delivery.Rungs[1].Commit, run.Commit)
	equal(p.t, "the report", strings.Contains(printed, "installation not checked"), true)
	p.run(0, "verify", "greet")
	p.in(dir).play(exiting(exitWaiting, p.block("auto", aModel, aModel, untilTheFirstDispatch)))
}

func playPhone(p player) {
	tls := filepath.Join(p.getenv("HOME"), ".local/share/chassis/tls")
	must(p.t, os.MkdirAll(tls, 0o700))
	cert, _ := writeCertificate(p.t, tls, "localhost", 90*day)
	must(p.t, os.Rename(cert, filepath.Join(tls, "fullchain.pem")))
	for address, block := range map[string]excerpt{
		"https://localhost:7420": p.block("phone", "CHASSIS_TLS_CERT", "chassis.example.com", "localhost", "0.0.0.0:7420", "127.0.0.1:0"),
		"http://localhost:8080":  p.block("phone", "192.168.1.20", "192.168.1.20", "localhost", "0.0.0.0:8080", "127.0.0.1:0"),
	} {
		server := p.begin(block)
		server.await("serving at " + address)
		server.signal(syscall.SIGTERM)
		server.wait(0)
	}
}

func playBackup(p player) {
	elsewhere := []string{"CHASSIS_HOME=" + filepath.Join(p.t.TempDir(), "new"), "CHASSIS_DATABASE_URL=" + pgtest.EmptyURL(p.t)}
	p.play(p.block("backup", "chassis restore", "CHASSIS_HOME=/srv/chassis-new", "env '"+strings.Join(elsewhere, "' '")+"'"))
	equal(p.t, "a restored run's head", p.with(elsewhere...).summary("night").Head, p.summary("night").Head)
	p.play(p.block("backup", "retention set"), "90")
}

func playOperator(p player, address string) {
	p.play(p.block("operator", "Use Chassis", `claude "`, `: "`), "installed in claude")
	p.play(p.block("operator", "--server", "https://chassis.example.com", address), "installed in claude")
}

func playSurfaces(p player, production surfacetest.Database) {
	const schema = "CREATE ROLE guest; CREATE TABLE people (name text, password_digest text); GRANT SELECT (name) ON people TO guest;"
	production.Exec(p.t, schema)
	gittest.At(p.t, p.dir).Write(gittest.Files{"db/migrations/1_people.sql": schema})
	p.play(p.block("surfaces", "surface can", "postgres://reader@db.example.com/shop", "'"+production.URL+"'"), "(?i)no drift", "password_digest")
	p.with("CHASSIS_PRODUCTION_URL="+production.URL).play(p.block("surfaces", "surface capture"), "(?i)no drift")
}

// playOutput compares what the pages show Chassis to write with the real thing.
func playOutput(p player) {
	sample, line := p.block("metrics", "duration_ms").text, p.block("providers", `"tool"`).text
	for shown, read := range map[string]any{sample: decoded[metrics.Sample](p.t, sample), line: transcript.Read([]byte(line))[0]} {
		written, err := json.Marshal(read)
		must(p.t, err)
		equal(p.t, "the line, read and written again", string(written)+"\n", shown)
	}
	// A test's PATH lacks only Go, and the second line depends on the machine's package manager.
	shown, _, _ := strings.Cut(p.block("install", "The demo needs", "git, PostgreSQL and Go", "Go").text, "\n")
	demo := p.start("demo")
	demo.wait(exitRefused)
	demo.await("^" + regexp.QuoteMeta(shown) + "$")
}
