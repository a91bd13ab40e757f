package web

import (
	"net/http"
	"testing"

	"chassis/domain"
	"chassis/runner"
	"chassis/runner/operator"
	"chassis/runner/perform"
)

const audited = `
version: 1
name: audited
authority: {write: ["src/**"]}
terminals: {finished: success}
stages:
  - {id: work, agent: {prompt: Do it., provider: handoff, tools: [write]}, next: {done: audit}}
  - {id: audit, agent: {prompt: Check it., provider: handoff}, next: {done: finished}}
`

var writer = runner.Caller{Conversation: "0b9c2f6e-51d4-4c1a-9d35-7e0f3a8c6b12", Client: "<b>claude-code</b>", By: "lead"}

// operated has a conversation claim the first task of a run, try to stop, and try to ask.
func (s *site) operated(id string) (work int) {
	s.start(id, audited, "")
	b, err := s.desk.Next(s.t.Context(), writer, id)
	ok(s.t, err)
	_, err = s.desk.Stop(s.t.Context(), writer)
	ok(s.t, err)
	_, err = s.desk.Ask(s.t.Context(), writer, []string{"Shall I <i>go on</i>?"})
	ok(s.t, err)
	return b.Task.Work
}

func (s *site) written(id string, work int) {
	_, err := s.desk.Submit(s.t.Context(), writer, id, work, perform.Contents{
		Result: []byte(`{"outcome": "done"}`), Files: map[string]*string{"src/cart.txt": new("total = price\n")},
	})
	ok(s.t, err)
}

var _ = addPages(pageCase{name: "run-operated", route: "/runs/:id", path: func(s *site) string {
	s.written("operated", s.operated("operated"))
	return "/runs/operated"
}})

func TestTheRunPageShowsItsOperatorAndWhatTheGuardsDid(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	work, viewer := s.operated("run"), s.person("viewer", domain.Viewer)
	agent := s.program("agent", domain.Member)
	ruling := decode[operator.Ruling](agent.post("/api/v1/operator/stop", `{"conversation": "`+writer.Conversation+`"}`).is(http.StatusOK))
	equal(t, "whether the stop is blocked", ruling.Refusal != "", true)
	equal(t, "the ruling for a stranger", decode[operator.Ruling](agent.post("/api/v1/operator/ask", `{"conversation": "0b9c2f6e"}`)), operator.Ruling{})

	page := viewer.get("/runs/run").says(
		"A conversation in <b>claude-code</b>, for lead", writer.Conversation, "Blocked stops 2", "Denied questions 1", "Manual resumes 0",
		"The operator holds", "The question was denied",
	).lacks("chassis submit")
	viewer.get(page.matches(`href="([^"]+)"[^>]*>Its words`)[0]).is(http.StatusOK).says("go on")

	s.written("run", work)
	viewer.get("/runs/run").says("Waiting for another conversation", "Continue the Chassis run run")
}
