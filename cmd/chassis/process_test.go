package main

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"chassis/runner/workspace/gittest"
	"chassis/storage/cluster"
	"chassis/web/browsertest"
)

// newSample returns a repository with the profiles "write" and "ask", and a terminal in it.
func newSample(t *testing.T) (*gittest.Repo, terminal) {
	repo := gittest.New(t, gittest.Files{
		".chassis/profiles/write.yaml": `
version: 1
name: write
terminals: {written: success}
stages:
  - {id: write, agent: {prompt: Write., tools: [write]}, next: {done: written}}
`,
		".chassis/profiles/ask.yaml": `
version: 1
name: ask
terminals: {shipped: success, refused: failure}
stages:
  - {id: ask, fork: {question: Ship it, options: [ship, refuse]}, next: {ship: shipped, refuse: refused}}
`,
	})
	return repo, newTerminal(t, repo.Dir)
}

// writeName is a worker that commits its run's name.
const writeName = `echo "$CHASSIS_RUN" >name; echo '{"outcome": "done"}' >"$CHASSIS_OUT/result.json"`

func TestCtrlCLeavesTheRunOpenAndFree(t *testing.T) {
	t.Parallel()
	_, term := newSample(t)
	latch := term.latch()
	owner := term.start("run", "write", "--id", "run", "--json", "--worker", latch.Wait()+"; "+writeName)
	worker := latch.Await()
	owner.signal(syscall.SIGINT)
	equal(t, "standard output", owner.wait(130), "")
	owner.await("Interrupted.*chassis resume run")
	equal(t, "the worker is alive", worker.Alive(), false)

	// One of two drives it on, and the other follows.
	resumed := term.start("resume", "run")
	worker = latch.Await()
	follower := term.start("resume", "run")
	follower.await("Working on write")
	worker.Release()
	resumed.wait(0)
	follower.wait(0)
	follower.await("The run closed: written")
	s := term.summary("run")
	equal(t, "dispatches and manual resumes", []int{s.Dispatches, s.ManualResumes}, []int{2, 1})
	equal(t, "taken over", strings.Contains(term.run(0, "log", "run"), "owner was lost"), false)
}

func TestADatabaseCrashInMidRunLosesNothing(t *testing.T) {
	t.Parallel()
	repo, term := newSample(t)
	term = term.with("CHASSIS_DATABASE_URL=")
	latch := term.latch()
	owner := term.start("run", "write", "--id", "run", "--worker", latch.Wait()+"; "+writeName)
	worker := latch.Await()
	follower := term.start("log", "run", "--follow")
	follower.await("Dispatched the worker")

	pidFile, err := os.ReadFile(filepath.Join(cluster.Folder(term.getenv("CHASSIS_HOME")), "data", "postmaster.pid"))
	must(t, err)
	postmaster, err := strconv.Atoi(strings.Fields(string(pidFile))[0])
	must(t, err)
	must(t, syscall.Kill(postmaster, syscall.SIGQUIT))
	worker.Release()
	owner.wait(0)
	follower.wait(0)
	follower.await("The run closed: written")
	equal(t, "the first server", syscall.Kill(postmaster, 0), syscall.ESRCH)
	equal(t, "dispatches", term.summary("run").Dispatches, 1)
	equal(t, "the branch", repo.Git("show", "chassis/run:name"), "run")
	term.run(0, "verify", "run")
}

func TestTwentyAtOnceOnOneRepository(t *testing.T) {
	t.Parallel()
	for name, id := range map[string]func(int) string{
		"each with its own id": func(i int) string { return fmt.Sprint("run-", i) },
		"all with one id":      func(int) string { return "run" },
	} {
		t.Run(name, func(t *testing.T) {
			repo, term := newSample(t)
			children, ids := make([]*child, 20), map[string]bool{}
			for i := range children {
				ids[id(i)] = true
				children[i] = term.start("run", "write", "--id", id(i), "--worker", writeName)
			}
			started := 0
			for i, c := range children {
				if strings.HasPrefix(c.wait(0), "Run ") {
					started++
				}
				equal(t, "the branch", repo.Git("show", "chassis/"+id(i)+":name"), id(i))
			}
			equal(t, "runs started", started, len(ids))
			equal(t, "runs with one dispatch", strings.Count(term.run(0, "list", "--json"), `"dispatches":1,`), len(ids))
			equal(t, "the user's checkout", repo.Git("status", "--porcelain"), "")
		})
	}
}

func TestWithNoServerTheRunServesItsOwnLink(t *testing.T) {
	t.Parallel()
	_, term := newSample(t)
	owner := term.start("run", "ask", "--id", "run")
	link := owner.await(`Open (\S+/e/\S+)\n`)
	setup := owner.await(`^  (http\S+/setup/\S+)\n`)
	before := term.summary("run").Head
	// This is what a chat's preview does to a link.
	for _, method := range []string{http.MethodGet, http.MethodHead} {
		for _, url := range []string{link + "?choice=refuse", setup} {
			request, err := http.NewRequestWithContext(t.Context(), method, url, nil)
			must(t, err)
			response, err := http.DefaultClient.Do(request)
			must(t, err)
			must(t, response.Body.Close())
			equal(t, method+" "+url, response.StatusCode, http.StatusOK)
		}
	}
	equal(t, "the log's head", term.summary("run").Head, before)

	b := browsertest.Launch(t, 390, 844)
	b.Open(setup)
	b.SignIn("lead", testPassword)
	b.Click(`[name="choice"][value="ship"]`)
	owner.wait(0)
	owner.await("lead answered: ship")
}

func TestAWaitingRunTakesOverTheDashboardOfAServerThatStops(t *testing.T) {
	t.Parallel()
	_, term := newSample(t)
	server, address := term.serve()
	owner := term.start("run", "ask", "--id", "run")
	owner.await("Open " + address + "/e/")
	server.signal(syscall.SIGTERM)
	server.wait(0)
	own := owner.await(`this command serves the dashboard, at (\S+)\.\n`)
	owner.await(own + `/setup/\w+\?next=%2Fe%2Frun-f1\n`)
	owner.await("Open " + own + "/e/")
	term.run(0, "cancel", "run")
	owner.wait(1)
}
