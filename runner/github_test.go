package runner

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"chassis/domain/state"
	"chassis/runner/tracker/githubtest"
)

// resultOf is the result of a top-level stage, as JSON.
func (w *world) resultOf(r *Runner, run Run, stage string) string {
	w.Helper()
	record := run.State.Track(state.Root).Records[stage]
	if record == nil || record.Result == "" {
		w.Fatalf("%s has no result: %s %q", stage, run.Summary().Standing(), run.Summary().Reasons)
	}
	content, err := r.db.Evidence(w.ctx, record.Result)
	w.must(err)
	return string(content)
}

func TestARunTouchesOnlyWhatIsItsOwnOnGitHub(t *testing.T) {
	const closing = `{id: %s, use: issue_close, next: {closed: %[2]s, refused: %[2]s},
     with: {ref: {expr: stages.%s.result.ref}, version: {expr: stages.%[3]s.result.version}, commit: {expr: run.commit}}}`
	w := newWorld(t, `
from: origin
authority: {deliver: direct_main_required}
terminals: {read: failure, kept_out: success}
stages:
  - {id: first, use: issue_create, with: {key: a, title: One, body: Text}, next: {created: second, unclear: elevated, refused: elevated}}
  - {id: second, use: issue_create, with: {key: b, title: Two, body: Text}, next: {created: audit, unclear: elevated, refused: elevated}}
  - {id: audit, agent: {role: auditor, certifies: pass, prompt: Audit.}, next: {pass: back}}
  - {id: back, use: read_back, next: {contained: verify, absent: elevated}}
  - {id: verify, use: verify, with: {commands: ['! env | grep GITHUB'], commit: {expr: stages.back.result.tip}}, next: {passed: other, failed: elevated}}
  - `+fmt.Sprintf(closing, "other", "own", "second")+`
  - `+fmt.Sprintf(closing, "own", "pull", "first")+`
  - {id: pull, use: pull_read, with: {number: 1}, next: {open: read, merged: read, closed: read, error: kept_out}}
`)
	github := w.withGitHub()
	w.repo.Publish()
	github.Limit(githubtest.CreateIssue, http.StatusForbidden, 1)
	r := w.node(Options{})
	const auditor = `! env | grep GITHUB && echo "{\"outcome\": \"pass\", \"commit\": \"$CHASSIS_COMMIT\"}" >"$CHASSIS_OUT/result.json"`
	for _, id := range []string{"run", "again"} {
		_, _, err := r.Start(w.ctx, w.plan(id, auditor))
		w.must(err)
		run := w.carry(r, id, Closed)
		w.equal("whether another issue is refused", strings.Contains(w.resultOf(r, run, "other"), "is not this run's issue"), true)
		w.equal("whether its own is closed", strings.Contains(w.resultOf(r, run, "own"), `"outcome":"closed"`), true)
		w.equal("the terminal", *run.Summary().Terminal, "kept_out")
	}
	issues := github.Issues()
	w.equal("the issues", []any{len(issues), issues[0].State, issues[1].State}, "[2 closed open]")
	w.equal("the closes", github.Writes(githubtest.CloseIssue), 1)
	w.equal("the readings of a pull request", github.Requests(githubtest.ReadPull), 0)
	w.equal("the requests to create, one of which met a limit", github.Requests(githubtest.CreateIssue), 3)
	w.closed(r)
}
