package main

import (
	"testing"
	"time"

	"chassis/domain/state"
	"chassis/runner/tracker/githubtest"
)

func TestKilledAroundThePushItHappensOnce(t *testing.T) {
	t.Parallel()
	for hook, script := range map[string]func(wait string) string{
		// The first push dies with its sender.
		"pre-receive":  func(wait string) string { return "if mkdir held; then " + wait + "; exit 1; fi" },
		"post-receive": func(wait string) string { return "cat >> received; " + wait },
	} {
		t.Run(hook, func(t *testing.T) {
			t.Parallel()
			s := newContractJob(t, "direct_main_required", "")
			latch := s.latch()
			s.origin.Hook(hook, script(latch.Wait()))
			owner := s.begin(fromIssue)
			held := latch.Await()
			s.kill(owner)
			s.same("main has moved", s.origin.Head() != s.repo.Head(), hook == "post-receive")
			held.Release()
			s.run(0, "resume", "r")
			run := s.deliveredAndClosed()
			s.same("main, pushes and dispatches", []any{s.origin.Head(), s.pushes(), run.Dispatches}, []any{run.Commit, 1, 2})
		})
	}
}

// killAt kills the run r's owner while GitHub holds one of its requests.
func (s contractJob) killAt(op githubtest.Op, when githubtest.When, args ...string) {
	s.t.Helper()
	hook := s.github.Hold(op, when)
	owner := s.begin(args...)
	select {
	case <-hook.Reached():
	case <-time.After(patience):
		s.t.Fatalf("no request came to %s", op)
	}
	s.kill(owner)
	hook.Drop()
}

func TestKilledAroundTheCloseItHappensOnce(t *testing.T) {
	t.Parallel()
	for _, when := range []githubtest.When{githubtest.Before, githubtest.After} {
		t.Run(string(when), func(t *testing.T) {
			t.Parallel()
			s := newContractJob(t, "direct_main_required", "")
			s.killAt(githubtest.CloseIssue, when, fromIssue)
			s.same("the state at the kill", s.summary(0, "show", "r").Delivery.State, state.Integrated)
			s.run(0, "resume", "r")
			s.deliveredAndClosed()
			s.same("pushes", s.pushes(), 1)
		})
	}
}

func TestKilledAroundTheCreationItHappensOnce(t *testing.T) {
	t.Parallel()
	card := []string{"--input=card=Add a file", "--input=card_delivery=candidate_only"}
	for _, when := range []githubtest.When{githubtest.Before, githubtest.After} {
		t.Run(string(when), func(t *testing.T) {
			t.Parallel()
			s := newContractJob(t, "candidate_only", "")
			s.killAt(githubtest.CreateIssue, when, card...)
			if when == githubtest.Before {
				// Chassis cannot tell a request that was lost from one that is slow, so it asks.
				s.run(3, "resume", "r", "--no-wait")
				s.same("sent before a person said so", s.github.Requests(githubtest.CreateIssue), 1)
				s.answer("send_again")
			}
			first := s.summary(0, "resume", "r")
			second := s.summary(0, append([]string{"run", "contract"}, card...)...)
			s.same("issues created", s.github.Writes(githubtest.CreateIssue), 1)
			s.same("the contracts of two runs", []string{first.Delivery.Contract, second.Delivery.Contract}, []string{githubtest.Ref(2), githubtest.Ref(2)})
		})
	}
}
