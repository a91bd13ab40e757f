package web

import (
	"net/http"
	"testing"

	"chassis/domain"
	"chassis/domain/state"
	"chassis/runner"
)

const rerunnable = `
version: 1
name: ship
terminals: {shipped: success, held: failure}
stages:
  - {id: plan, title: Plan the release, agent: {prompt: Plan.}, next: {done: release}}
  - id: release
    title: Approve the release
    fork: {question: Ship it, options: [ship, hold], otherwise: human}
    next: {ship: announce, hold: held}
  - {id: announce, title: Announce it, agent: {prompt: Announce.}, next: {done: held}}
`

const agreeing = `echo '{"outcome": "done"}' >"$CHASSIS_OUT/result.json"`

// approvedRun closes a run that has a gate on either side of a person's answer.
func (s *site) approvedRun(id string) string {
	s.start(id, rerunnable, agreeing)
	s.decide(s.asked(id), "ship")
	return s.closed(id).ID
}

var _ = addPages(
	pageCase{name: "rerun", route: "/runs/:id/rerun", path: func(s *site) string { return "/runs/" + s.approvedRun("to-rerun") + "/rerun" }},
	pageCase{name: "rerun-with-a-note", route: "/runs/:id", path: func(s *site) string {
		plan, err := s.runner.PrepareRerun(s.t.Context(), runner.Rerun{Run: s.approvedRun("earlier"), ID: "later", By: "lead"})
		ok(s.t, err)
		_, _, err = s.runner.StartHere(s.t.Context(), plan, runner.Waiting)
		ok(s.t, err)
		s.asked("later")
		_, err = s.runner.AddNote(s.t.Context(), "later", "lead", "Mention the new tax rate.\nKeep it short.", "announce")
		ok(s.t, err)
		return "/runs/later"
	}},
)

func TestAMemberRerunsAndLeavesANoteFromThePages(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	dana, api := s.person("dana", domain.Member), s.program("robot", domain.Member)
	s.approvedRun("old")
	dana.get("/runs/old").says("Rerun from a gate")
	dana.get("/runs/old/rerun").says("inherits plan", "no answer is inherited")
	dana.submit("/runs/old/rerun", "gate", "release").is(http.StatusForbidden).says("is not registered")
	ok(t, s.db.AddRepository(t.Context(), "shop", s.summary("old").Repository))
	api.post("/api/v1/runs/old/rerun", `{"gate": "announce"}`).refused(http.StatusConflict, domain.Conflict)
	dana.submit("/runs/old/rerun", "gate", "release").is(http.StatusSeeOther)

	id := decode[[]state.Summary](api.get("/api/v1/runs"))[0].ID
	asked := s.asked(id)
	api.post("/api/v1/runs/"+id+"/rerun", `{}`).refused(http.StatusConflict, domain.Conflict)
	api.post("/api/v1/runs/old/rerun", `{"gate": "plan", "id": "`+id+`"}`).refused(http.StatusConflict, domain.Conflict)
	dana.get("/runs/" + id + "/gates/plan").says("evidence is inherited")
	dana.submit("/runs/"+id+"/notes", "note", "<b>Be brief.</b>", "stage", "announce").is(http.StatusSeeOther)
	dana.get("/runs/"+id).says("Inherited, and not done again", "dana started a run", "Be brief.", "waits for the next worker")
	s.decide(asked, "ship")
	s.closed(id)
	dana.get("/runs/" + id).says("read by a worker")
}
