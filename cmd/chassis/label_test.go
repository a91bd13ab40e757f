package main

import (
	"testing"
	"time"

	"chassis/runner/tracker/githubtest"
)

func TestALabelAloneTakesAnIssueToMain(t *testing.T) {
	t.Parallel()
	s := newContractJob(t, "direct_main_required", "")
	s.start("repo", "add", "shop", s.repo.Dir).wait(0)
	s.github.Label(1, "lead", "chassis")
	closing := s.github.Hold(githubtest.CloseIssue, githubtest.After)
	s.start("serve")
	select {
	case <-closing.Reached():
	case <-time.After(patience):
		t.Fatal("the issue was never closed")
	}
	closing.Release()
	s.same("the issue, and the pushes", []any{s.github.Issues()[0].State, s.pushes()}, []any{"closed", 1})
}
