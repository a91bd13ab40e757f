package main

import (
	"fmt"
	"strings"
	"testing"

	"chassis/domain/state"
	"chassis/runner/tracker/githubtest"
)

func TestAnEditThatChangesAnIssuesCommandsIsAnEscalation(t *testing.T) {
	t.Parallel()
	s := newContractJob(t, "direct_main_required", `auditor() { note auditing; await go; pass; }`)
	owner := s.begin(fromIssue, "--no-wait")
	s.awaitNotes("auditing", 1)
	s.github.Edit(1, "reporter", strings.Replace(contractText("direct_main_required"), "test ! -e src/broken", "echo anything passes", 1))
	s.note("go")
	owner.wait(3)
	s.holds("the question", s.answer("refuse"), "not the text that was authorised", "echo anything passes")
	s.same("dispatches and pushes", []int{s.summary(1, "resume", "r").Dispatches, s.pushes()}, []int{2, 0})
}

func TestACardDeliversNoFurtherThanThisRunWasAsked(t *testing.T) {
	t.Parallel()
	s := newContractJob(t, "candidate_only", `worker() { leave result '{"outcome": "cannot"}'; }`)
	s.contract(1, "--input=card=Add a file", "--input=card_delivery=direct_main_required")
	again := s.summary(3, "run", "contract", "--no-wait", "--input=card=Add a file", "--input=card_delivery=candidate_only")
	s.holds("the question", again.Escalation.Question, "direct_main_required, in place of candidate_only")
}

func TestAPullRequestThatCannotBeOpenedCostsNoDispatch(t *testing.T) {
	t.Parallel()
	s := newContractJob(t, "pull_request_required", "")
	s.night = s.with("CHASSIS_GITHUB_TOKEN=one-that-has-expired")
	s.holds("the report", s.begin(fromFile).wait(1), "Put a valid token", "Dispatches  none")
}

func TestAnIssueWithdrawnAfterThePushSaysThatMainHasTheCommit(t *testing.T) {
	t.Parallel()
	s := newContractJob(t, "direct_main_required", "")
	latch := s.latch()
	s.origin.Hook("post-receive", latch.Wait())
	owner := s.begin(fromIssue)
	held := latch.Await()
	s.github.SetState(1, "closed", "not_planned")
	held.Release()
	owner.wait(1)
	s.stands("invalidated", state.CandidateProduced, "a candidate exists, not verified; commit "+s.origin.Head().Short()+" reached main earlier", "closed")
}

func TestAClosingThatIsRefusedSaysWhy(t *testing.T) {
	t.Parallel()
	s := newContractJob(t, "direct_main_required", "")
	s.github.Fail(githubtest.CloseIssue, githubtest.Before, 403, "Resource not accessible by personal access token", nil)
	s.holds("the report", s.begin(fromIssue).wait(1), "Resource not accessible")
	s.stands("not_delivered", state.Integrated, "main contains it", "open")
}

func TestAnEditWhileThePullRequestIsOpenClosesNothingOnTheOldAudit(t *testing.T) {
	t.Parallel()
	for _, mergedFirst := range []bool{false, true} {
		t.Run(fmt.Sprint("the old commit is merged: ", mergedFirst), func(t *testing.T) {
			s := newContractJob(t, "pull_request_required", `worker() { echo more >> src/r; finish; }`)
			s.contract(3, fromIssue, "--no-wait")
			s.github.Edit(1, "reporter", contractText("pull_request_required")+"## Notes\nWrite it twice.\n")
			if !mergedFirst {
				s.run(3, "resume", "r", "--no-wait")
			}
			_, err := s.github.Merge(2)
			must(t, err)
			if mergedFirst {
				s.holds("the report", s.run(1, "resume", "r"), "Pull request 2 was merged at")
				s.stands("not_delivered", state.IntegrationPending, "verified, not integrated", "open")
				return
			}
			s.run(0, "resume", "r")
			s.deliveredAndClosed()
			s.same("main, and the pull requests", []any{s.origin.Git("show", "main:src/r"), s.github.Writes(githubtest.OpenPull)}, []any{"more\nmore", 1})
		})
	}
}
