package web

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"chassis/domain"
	"chassis/domain/runlog"
	"chassis/domain/state"
)

func answerBody(asked state.Asked, choice string) string {
	return fmt.Sprintf(`{"choice": %q, "digest": %q}`, choice, asked.Digest)
}

// nextPage returns the path in a reply's Link header, or "".
func (s *site) nextPage(r reply) string {
	return strings.TrimSuffix(strings.TrimPrefix(r.header.Get("Link"), "<"+s.url), `>; rel="next"`)
}

func TestARunFromStartToCloseThroughTheAPI(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	ok(t, s.db.AddRepository(t.Context(), "shop", s.repo.Dir))
	api := s.program("lead", domain.Approver)
	equal(t, "the empty list", strings.TrimSpace(api.get("/api/v1/runs").body), "[]")

	started := api.post("/api/v1/runs", `{"repository": "shop", "profile": "story", "id": "run", "provider": "script", "inputs": {"depth": 9007199254740993}}`).is(http.StatusCreated)
	equal(t, "its address", started.header.Get("Location"), s.url+"/api/v1/runs/run")
	asked := s.asked("run")
	run, err := s.runner.Load(t.Context(), "run")
	ok(t, err)
	equal(t, "the input", run.Inputs["depth"], any(int64(9007199254740993)))
	equal(t, "the question's link", decode[state.Summary](api.get("/api/v1/runs/run")).Escalation.URL, s.url+"/e/"+asked.ID)

	equal(t, "what it waits on", *decode[state.Summary](api.post("/api/v1/runs/run/pause", "").is(http.StatusOK)).WaitingOn, state.OnPause)
	equal(t, "what it waits on", *decode[state.Summary](api.post("/api/v1/runs/run/resume", "{}").is(http.StatusOK)).WaitingOn, state.OnHuman)

	answer := "/api/v1/escalations/" + asked.ID + "/answer"
	api.post(answer, `{"choice": "approve", "digest": "0000"}`).refused(http.StatusConflict, domain.DigestDiffers)
	api.post(answer, answerBody(asked, "yes please")).refused(http.StatusBadRequest, domain.Invalid)
	api.post(answer, answerBody(asked, "approve")).is(http.StatusOK)
	api.post(answer, answerBody(asked, "deny")).refused(http.StatusConflict, domain.AlreadyAnswered).says("lead")
	closed := s.closed("run")
	equal(t, "the terminal", *closed.Terminal, "mended")
	api.post("/api/v1/runs/run/cancel", "").refused(http.StatusConflict, domain.RunClosed)

	head := runlog.Genesis
	for path := "/api/v1/runs/run/log?limit=7"; path != ""; {
		r := api.get(path).is(http.StatusOK)
		for _, line := range decode[[]json.RawMessage](r) {
			entry, err := runlog.OpenLine(line)
			ok(t, err)
			equal(t, "an entry's prev", entry.Prev, head)
			head = entry.Hash
		}
		path = s.nextPage(r)
	}
	equal(t, "the chain's head", head, closed.Head)
}

func TestTheListIsFilteredAndPaged(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	var last state.Asked
	for _, id := range []string{"a", "b", "c", "d"} {
		last = s.question(id)
	}
	api := s.program("lead", domain.Approver)
	api.post("/api/v1/runs/d/cancel", `{"note": "Not tonight."}`).is(http.StatusOK)
	s.closed("d")
	api.post("/api/v1/escalations/"+last.ID+"/answer", answerBody(last, "ship")).is(http.StatusConflict)

	var ids string
	for path := "/api/v1/runs?limit=2&waiting_on=human"; path != ""; ids += "|" {
		r := api.get(path).is(http.StatusOK)
		for _, sum := range decode[[]state.Summary](r) {
			ids += sum.ID
		}
		path = s.nextPage(r)
	}
	equal(t, "the pages", ids, "cb|a|")
}

func TestBadRequestsAreRefusedAndChangeNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	ok(t, s.db.AddRepository(t.Context(), "shop", s.repo.Dir))
	asked, api := s.question("run"), s.program("lead", domain.Admin)
	before, answer := s.summary("run").Head, "/api/v1/escalations/"+asked.ID+"/answer"
	good := strings.TrimSuffix(answerBody(asked, "ship"), "}")

	for body, cause := range map[string]string{
		"": "needs a choice", "null": "not a JSON object", "{": "cannot be used", `{"choice": 1}`: "choice cannot be a JSON number",
		good + `, "force": true}`:    "force",
		good + `, "choice": "hold"}`: "choice",
		good + `} {}`:                "more data follows",
	} {
		api.post(answer, body).refused(http.StatusBadRequest, domain.Invalid).says(cause)
	}
	api.post(answer, good+`, "note": "`+strings.Repeat("n", 4001)+`"}`).refused(http.StatusRequestEntityTooLarge, domain.TooLarge).says("The note has")
	api.post(answer, good+strings.Repeat(" ", smallBody)+"}").refused(http.StatusRequestEntityTooLarge, domain.TooLarge)
	api.post("/api/v1/runs/run/pause", `{"note": "lost"}`).refused(http.StatusBadRequest, domain.Invalid)
	s.stranger().submit("/signin", "name", strings.Repeat("n", smallBody)).is(http.StatusRequestEntityTooLarge)

	for body, status := range map[string]int{
		`{}`: 400,
		`{"repository": "shop", "profile": "story", "worker": "true"}`:                                400,
		`{"repository": "shop", "profile": "story", "provider": "unconfigured"}`:                      400,
		`{"repository": "shop", "profile": "story", "provider": "script", "inputs": {"depth": "no"}}`: 400,
		fmt.Sprintf(`{"repository": %q, "profile": "story", "provider": "script"}`, s.repo.Dir):       404,
	} {
		api.post("/api/v1/runs", body).is(status)
	}
	for path, status := range map[string]int{
		"/api/v1/runs?status=lost": 400, "/api/v1/runs?cursor=x": 400, "/api/v1/runs?limit=-1": 400,
		"/api/v1/runs/run/log?after=x": 400, "/api/v1/runs/run/log?after=999": 400, "/api/v1/runs/run/stream": 400,
		"/api/v1/runs/none": 404, "/api/v1/runs/%00%ff": 404, "/api/v1/runs/none/log": 404, "/api/v1/nothing": 404, answer: 405,
	} {
		if refusal := decode[struct{ Error domain.Refusal }](api.get(path).is(status)).Error; refusal.Reason == "" || refusal.Remedy == "" {
			t.Errorf("%s was refused with %+v", path, refusal)
		}
	}
	lead := s.person("lead", domain.Admin)
	for path, status := range map[string]int{
		"/?show=x": 400, "/runs/run?by=x": 400, "/runs/run?at=99999999999999999999": 400, "/runs/run?stage=%00": 200, "/runs/run?at=999": 200,
		"/e/run": 404, "/e/run-f9": 404, "/e/none-f1": 404, "/runs/run/gates/x": 404, "/runs/run/work/0": 404, "/runs/run/work/9": 404,
		"/runs/run/evidence/%00": 404, "/runs/run/diff?fork=x": 404, "/start?repository=none": 404,
	} {
		lead.get(path).is(status)
	}
	equal(t, "the log's head", s.summary("run").Head, before)
	equal(t, "the number of runs", len(decode[[]state.Summary](api.get("/api/v1/runs"))), 1)
}

func TestOfSimultaneousAnswersOneCountsAndTheRestAreToldWhose(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	asked := s.question("run")
	replies, gate := make([]reply, 8), make(chan struct{})
	var all sync.WaitGroup
	for i := range replies {
		name, choice := fmt.Sprint("approver", i), asked.Choices[i/2%2]
		person, program := s.person(name, domain.Approver), s.program(name, domain.Approver)
		all.Go(func() {
			if <-gate; i%2 == 0 {
				replies[i] = person.submit("/e/"+asked.ID, "choice", choice, "digest", string(asked.Digest), "note", "Note of "+name)
			} else {
				replies[i] = program.post("/api/v1/escalations/"+asked.ID+"/answer", answerBody(asked, choice))
			}
		})
	}
	close(gate)
	all.Wait()

	equal(t, "the decisions by a person", s.closed("run").Decisions.Human, 1)
	_, fork, err := s.runner.Question(t.Context(), asked.ID)
	ok(t, err)
	for i, r := range replies {
		switch name := fmt.Sprint("approver", i); {
		case name == fork.Person:
			r.is([]int{http.StatusSeeOther, http.StatusOK}[i%2])
		case i%2 == 0:
			r.is(http.StatusConflict).says(fork.Person+" already answered", "Your note was not recorded: Note of "+name).lacks(`name="choice"`)
		default:
			r.refused(http.StatusConflict, domain.AlreadyAnswered).says(fork.Person + " already answered")
		}
	}
}
