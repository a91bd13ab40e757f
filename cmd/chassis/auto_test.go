package main

import (
	"fmt"
	"testing"

	"chassis/domain/state"
	"chassis/runner/workspace/gittest"
)

// autoRoles are scripted. The one step writes src/r, and the scribe changes nothing.
const autoRoles = `
scribe() { leave result '{"outcome": "done", "report": "Fixes #1, says @lead."}'; }
`

// auto carries the run r of a plan with one step until it exits with the status.
func (s contractJob) auto(status int, delivery string) state.Summary {
	s.t.Helper()
	plan := fmt.Sprintf("---\nscope: src/**\nverify: test -e src/r\ndelivery: %s\n---\n1. Add a file\n", delivery)
	return s.summary(status, "run", "auto", "--id=r", "--no-wait", "--input=plan="+plan)
}

func TestAutoCorrectsAndAsksAgainAfterARebase(t *testing.T) {
	t.Parallel()
	s := newContractJob(t, "candidate_only", autoRoles+`
worker() { cat theirs > src/r 2> /dev/null || echo first > src/r; finish; }
auditor() { if [ -e theirs ] && ! cmp -s theirs src/r; then verdict request_changes "" '"Follow theirs."'; else pass; fi; }`)
	first := s.auto(3, "human_approval_required").Commit
	s.moveMain(gittest.Files{"theirs": "new\n"})
	s.holds("the first question", s.answer("approve"), string(first))
	second := s.summary(3, "resume", "r", "--no-wait").Commit
	s.same("pushes on the first approval", s.pushes(), 0)
	s.holds("the second question", s.answer("approve"), string(second))
	s.run(0, "resume", "r")
	s.stands("delivered", state.Integrated, "main contains it", "open")
	s.same("main", []any{s.origin.Head(), s.origin.Git("show", "main:src/r")}, []any{second, "new"})
}

func TestAutoProposesItsReportInertly(t *testing.T) {
	t.Parallel()
	s := newContractJob(t, "candidate_only", autoRoles)
	s.auto(3, "pull_request_required")
	s.holds("the pull request", s.github.Issues()[1].Body, "Fixes #\u200b1, says @\u200blead.")
	_, err := s.github.Squash(2)
	must(t, err)
	s.run(0, "resume", "r")
	s.stands("delivered", state.Integrated, "main contains it", "open")
}
