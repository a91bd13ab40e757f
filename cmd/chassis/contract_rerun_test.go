package main

import (
	"strings"
	"testing"

	"chassis/domain/state"
	"chassis/runner/workspace/gittest"
)

func TestARerunOfAContractIsApprovedAnewAndReadsTheContractAgain(t *testing.T) {
	t.Parallel()
	s := newContractJob(t, "human_approval_required", "")
	s.contract(3, fromFile, "--no-wait")
	s.answer("deny")
	s.run(1, "resume", "r")

	again := s.summary(3, "rerun", "r", "--id=again", "--no-wait")
	s.same("the gate, the stage, the dispatches and the pushes", []any{again.Follows.Gate, again.Stage, again.Dispatches, s.pushes()}, []any{"delivery", "approval", 0, 0})
	s.approver().run(0, "answer", again.Escalation.ID, "approve")
	s.same("the delivery", s.summary(0, "resume", "again").Delivery.State, state.Integrated)
	s.run(0, "verify", "again")
	s.holds("the gates after the approval", s.run(0, "rerun", "again", "--list"), `rests on the answer "approve"`)

	s.moveMain(gittest.Files{"contract.md": strings.Replace(contractText("direct_main_required"), `"src/**"`, `"src/**", "docs/**"`, 1)})
	stale := s.summary(3, "rerun", "r", "--no-wait")
	s.holds("the question", stale.Escalation.Question, "Its scope adds docs/**")
	s.same("pushes", s.pushes(), 1)
}
