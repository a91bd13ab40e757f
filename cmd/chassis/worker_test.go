package main

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"chassis/domain"
	"chassis/domain/runlog"
	"chassis/domain/state"
	"chassis/runner/workspace/gittest"
	"chassis/storage"
	"chassis/storage/pgtest"
)

// night is a user with a repository, whose workers are shell scripts. The
// workers and the test leave each other notes in the board, a declared cache.
type night struct {
	terminal
	repo  *gittest.Repo
	db    *storage.DB
	board string
}

// workerTools is what every script of a night can use. BOARD is the board's folder.
const workerTools = `
BOARD=$HOME/board
note() { echo "${2:-x}" >> "$BOARD/$1"; }
noted() { if [ -f "$BOARD/$1" ]; then wc -l < "$BOARD/$1"; else echo 0; fi; }
await() { while [ "$(noted "$1")" -lt "${2:-1}" ]; do sleep 0.1; done; }
leave() { echo "$2" > "$CHASSIS_OUT/$1.json"; }
finish() { leave result '{"outcome": "done"}'; }
`

// oneWorker and manyWorkers are the profiles work and list, whose workers may write src.
const (
	oneWorker = `
version: 1
name: work
authority: {write: ["src/**"]}
terminals: {finished: success}
stages:
  - id: work
    agent: {prompt: Work., tools: [write, shell]}
    next: {done: finished}
`
	manyWorkers = `
version: 1
name: list
inputs: {keys: list}
authority: {write: ["src/**"]}
terminals: {finished: success, unfinished: failure}
stages:
  - id: work
    for_each: {in: inputs.keys, parallel: 20}
    env: {KEY: {expr: string(item)}}
    agent: {prompt: Work., tools: [write, shell]}
    next: {all: merge, some: unfinished, none: unfinished}
  - id: merge
    use: combine
    next: {combined: finished, conflict: unfinished}
`
)

// newNight commits the files. Those that end in .sh get the worker's tools, and worker.sh is the provider main.
func newNight(t testing.TB, config string, files gittest.Files) night {
	t.Helper()
	if !strings.Contains(config, "providers:") {
		config += "\nproviders: {main: {command: sh worker.sh}}"
	}
	all := gittest.Files{
		".chassis/config.yaml":        "provider: main\ncaches: [~/board]\n" + config + "\n",
		".chassis/profiles/work.yaml": oneWorker, ".chassis/profiles/list.yaml": manyWorkers, "src/file": "first\n",
	}
	for name, content := range files {
		if strings.HasSuffix(name, ".sh") {
			content = workerTools + content + "\n"
		}
		all[name] = content
	}
	n := night{repo: gittest.New(t, all)}
	n.terminal = newTerminal(t, n.repo.Dir)
	n.db = pgtest.OpenAt(t, n.getenv("CHASSIS_DATABASE_URL"))
	n.board = filepath.Join(n.getenv("HOME"), "board")
	must(t, os.Mkdir(n.board, 0o700))
	return n
}

func (n night) with(settings ...string) night {
	n.terminal = n.terminal.with(settings...)
	return n
}

// summary runs a command that prints a run.
func (n night) summary(status int, args ...string) (s state.Summary) {
	n.t.Helper()
	must(n.t, json.Unmarshal([]byte(n.run(status, append(args, "--json")...)), &s))
	return s
}

// entries returns a run's entries of some kinds.
func (n night) entries(run string, kinds ...runlog.Kind) (found []runlog.Entry) {
	n.t.Helper()
	rows, err := n.db.EntriesHolding(n.t.Context(), run, 1<<40, 10_000, nil)
	must(n.t, err)
	for _, row := range rows {
		e, err := runlog.Open(row.Body, row.Hash)
		must(n.t, err)
		if len(kinds) == 0 || slices.Contains(kinds, e.Kind) {
			found = append(found, e.Entry)
		}
	}
	return found
}

// reports returns what was observed of a run's commands and dispatches, in the order that they ended.
func (n night) reports(run string) (found []*runlog.Report) {
	n.t.Helper()
	for _, e := range n.entries(run, runlog.WorkFinished, runlog.WorkDeferred) {
		if e.WorkKind != runlog.Handover && e.WorkKind != runlog.Action {
			found = append(found, e.Event.Report)
		}
	}
	return found
}

// endings says how each of them ended in the run r: with a result, or with which failure.
func (n night) endings() string {
	n.t.Helper()
	var words []string
	for _, report := range n.reports("r") {
		if words = append(words, "result"); report.Failure != nil {
			words[len(words)-1] = string(report.Failure.Kind)
		}
	}
	return strings.Join(words, " ")
}

func (n night) evidence(digest domain.Digest) string {
	n.t.Helper()
	var content bytes.Buffer
	must(n.t, n.db.CopyEvidence(n.t.Context(), digest, &content))
	return content.String()
}

func (n night) notes(name string) []string {
	content, _ := os.ReadFile(filepath.Join(n.board, name)) // none yet
	return strings.Fields(string(content))
}

func (n night) note(name string) {
	n.t.Helper()
	must(n.t, os.WriteFile(filepath.Join(n.board, name), []byte("x\n"), 0o600))
}

func (n night) awaitNotes(name string, count int) {
	n.t.Helper()
	if !poll(func() bool { return len(n.notes(name)) >= count }) {
		n.t.Fatalf("the board has %d notes of %s, want %d", len(n.notes(name)), name, count)
	}
}

// approver returns the night of someone who may answer questions.
func (n night) approver() night {
	n.t.Helper()
	must(n.t, n.db.EnsureUser(n.t.Context(), "approver", domain.Approver))
	return n.with("CHASSIS_TOKEN=" + strings.TrimSpace(n.run(0, "token", "create", "approver")))
}

func (n night) same(what string, got, want any) {
	n.t.Helper()
	if a, b := describeValue(got), describeValue(want); a != b {
		n.t.Errorf("%s: got %s, want %s", what, a, b)
	}
}

func describeValue(value any) string {
	text, _ := json.Marshal(value) // tests compare plain values
	return string(text)
}

func (n night) holds(what, text string, parts ...string) {
	n.t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			n.t.Errorf("%s lacks %q:\n%s", what, part, domain.Clip(text, 4000))
		}
	}
}

// tidy fails if a checkout, a work folder or a run's conversation is left.
func (n night) tidy() {
	n.t.Helper()
	for _, pattern := range []string{"work/*", "conversations/runs/*"} {
		left, _ := filepath.Glob(filepath.Join(n.getenv("CHASSIS_HOME"), pattern))
		n.same("left in "+pattern, left, nil)
	}
}

// keys is the input of a list with that many items.
func keys(count int) string {
	return "--input=keys=" + strings.Join(strings.Split("abcdefghijklmnopqrst"[:count], ""), ",")
}
