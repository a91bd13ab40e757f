package runner

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"chassis/domain"
	"chassis/domain/profile"
	"chassis/domain/runlog"
	"chassis/domain/schedule"
	"chassis/runner/workspace/gittest"
	"chassis/storage"
)

const scheduledProfile = `
inputs: {count: integer}
terminals: {seen: success}
stages:
  - {id: look, require: ["inputs.count == 3"], next: {passed: seen, failed: elevated}}
`

func nightly(cron string) NewSchedule {
	return NewSchedule{Name: "nightly", Cron: cron, Zone: "Asia/Tokyo", Run: Registered{
		Repository: "shop", Profile: "sample", By: "lead", Inputs: map[string]profile.Given{"count": {Text: "3"}},
	}}
}

// scheduled makes the schedule nightly, and returns it with two nodes.
func (w *world) scheduled(cron string) (schedule.Schedule, *Runner, *Runner) {
	r := w.node(Options{})
	w.must(r.db.AddRepository(w.ctx, "shop", w.repo.Dir))
	s, err := r.AddSchedule(w.ctx, nightly(cron))
	w.must(err)
	return s, r, w.node(Options{})
}

// fired has the nodes look at the same moment, and checks the outcomes so far, newest first.
func (w *world) fired(now time.Time, outcomes string, nodes ...*Runner) schedule.Schedule {
	w.Helper()
	var firing sync.WaitGroup
	for _, r := range nodes {
		firing.Go(func() { w.equal("the chore's error", r.fireDue(w.ctx, now), nil) })
	}
	firing.Wait()
	s, err := nodes[0].db.Schedule(w.ctx, "nightly")
	w.must(err)
	var got []string
	for _, f := range s.Firings {
		got = append(got, string(f.Outcome))
	}
	w.equal(fmt.Sprint("the outcomes of ", s.Firings), strings.Join(got, " "), outcomes)
	return s
}

func TestAScheduleFiresOnceAndNeverOverlaps(t *testing.T) {
	w := newWorld(t, scheduledProfile)
	s, first, second := w.scheduled("0 2 * * *")
	w.fired(s.NextAt.Add(-time.Second), "", first)
	s = w.fired(s.NextAt, "started", first, second, first, second)
	id := s.Firings[0].ID
	s = w.fired(s.NextAt, "skipped started", first, second)
	w.equal("whether the open run is named", strings.Contains(s.Firings[0].Reason, id), true)

	rival, err := second.planRegistered(w.ctx, nightly("").Run)
	w.must(err)
	rival.schedule = "nightly"
	_, _, err = second.Start(w.ctx, rival)
	w.equal("whether the database refuses an overlap", strings.Contains(fmt.Sprint(err), id+" is still open"), true)

	w.equal("the terminal", *w.carry(second, id, Closed).Summary().Terminal, "seen")
	var log []runlog.Sealed
	w.must(first.Follow(w.ctx, id, 0, func(e runlog.Sealed) error {
		log = append(log, e)
		return nil
	}))
	w.equal("who started it", log[0].Event.By, "schedule nightly (made by lead)")

	w.repo.Git("rm", "--quiet", ".chassis/profiles/sample.yaml")
	w.repo.Commit(gittest.Files{})
	s = w.fired(s.NextAt, "refused skipped started", first)
	w.equal("whether the cause is kept", strings.Contains(s.Firings[0].Reason, "no profile called"), true)
	w.equal("the days until the next", s.NextAt.Sub(s.Firings[0].At), 24*time.Hour)
	runs, _, err := first.List(w.ctx, storage.Filter{})
	w.must(err)
	w.equal("the runs", len(runs), 1)
}

func TestMissedFirings(t *testing.T) {
	w := newWorld(t, scheduledProfile)
	s, r, _ := w.scheduled("0 2 * * *")
	const day = 24 * time.Hour
	began := s.NextAt
	s = w.fired(began.Add(day+lateness+time.Minute), "missed", r)
	w.equal("the next after two were missed", s.NextAt, began.Add(2*day))
	s = w.fired(began.Add(400*day+lateness), "started missed missed", r)
	w.equal("the one that started, and the next", []any{s.Firings[0].At, s.NextAt}, []any{began.Add(400 * day), began.Add(401 * day)})
	w.carry(r, s.Firings[0].ID, Closed)

	// A node dies between a run's start and its record.
	_, err := r.startFiring(w.ctx, s, s.Firing(s.NextAt, ""))
	w.must(err)
	s = w.fired(s.NextAt.Add(2*lateness), "started started missed missed", r)

	w.must(r.db.PauseSchedule(w.ctx, "nightly", "lead"))
	w.fired(s.NextAt, "started started missed missed", r)
}

func TestAFiringIsTriedAgainWhileItsCauseMayPass(t *testing.T) {
	w := newWorld(t, scheduledProfile)
	s, r, _ := w.scheduled("0 2 * * *")
	w.repo.Commit(gittest.Files{".chassis/profiles/sample.yaml": "version: 1\nname: sample\ninputs: {count: integer}\nterminals: {seen: success}\n" +
		"stages: [{id: ask, agent: {role: worker, provider: codex, prompt: Look.}, next: {done: seen}}]"})
	lacking := w.node(Options{})
	lacking.performer.Environ = []string{"PATH=" + t.TempDir()}
	w.equal("the next firing", w.fired(s.NextAt, "refused", lacking).NextAt, s.NextAt)
	w.repo.Git("revert", "--no-edit", "HEAD")
	w.fired(s.NextAt.Add(time.Minute), "started", r)
}

func TestANodeThatLacksTheFolderLeavesTheFiringToAnother(t *testing.T) {
	w := newWorld(t, scheduledProfile)
	s, first, second := w.scheduled("0 2 * * *")
	w.must(os.Rename(w.repo.Dir, w.repo.Dir+"-away"))
	w.equal("the next firing", w.fired(s.NextAt, "refused", first).NextAt, s.NextAt)
	w.must(os.Rename(w.repo.Dir+"-away", w.repo.Dir))
	w.fired(s.NextAt, "started", second)
}

func TestAFiringBringsNoCommandAndClaimsNoOthersRun(t *testing.T) {
	w := newWorld(t, strings.NewReplacer("integer", "string", "== 3", "!= ''").Replace(scheduledProfile))
	s, r, _ := w.scheduled("0 2 * * *")
	other := nightly("").Run
	other.ID = s.Firing(s.NextAt, "").ID
	_, err := r.StartRegistered(w.ctx, other)
	w.must(err)
	s = w.fired(s.NextAt, "refused", r)
	w.equal(s.Firings[0].Reason, strings.Contains(s.Firings[0].Reason, "the schedule did not start it"), true)

	w.repo.Commit(gittest.Files{".chassis/profiles/sample.yaml": "version: 1\nname: sample\ninputs: {count: string}\nterminals: {seen: success}\n" +
		`stages: [{id: look, run: {expr: inputs.count}, next: {passed: seen, failed: elevated}}]`})
	s = w.fired(s.NextAt, "refused refused", r)
	w.equal(s.Firings[0].Reason, strings.Contains(s.Firings[0].Reason, "becomes a command"), true)
}

func TestAStalledRemoteHoldsUpNoOthersSchedule(t *testing.T) {
	w := newWorld(t, scheduledProfile)
	s, r, _ := w.scheduled("0 2 * * *")
	asked, answer := make(chan struct{}, 10), make(chan struct{})
	stalled := httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, _ *http.Request) {
		asked <- struct{}{}
		<-answer
		reply.WriteHeader(http.StatusBadGateway)
	}))
	t.Cleanup(stalled.Close)
	w.must(r.db.AddRepository(w.ctx, "far", stalled.URL+"/far.git"))
	far := s
	far.Name, far.Repository, far.NextAt = "far", "far", s.NextAt.Add(-time.Minute)
	w.must(r.db.AddSchedule(w.ctx, far))

	var first sync.WaitGroup
	first.Go(func() { w.equal("the chore's error", r.fireDue(w.ctx, far.NextAt), nil) })
	<-asked
	w.fired(s.NextAt, "started", r)
	close(answer)
	first.Wait()
	after, err := r.db.Schedule(w.ctx, "far")
	w.must(err)
	w.equal("its outcome, and the next firing", []any{after.Firings[0].Outcome, after.NextAt}, []any{schedule.Refused, far.NextAt})
}

func TestAServerFiresWhatIsDue(t *testing.T) {
	w := newWorld(t, scheduledProfile)
	s, r, _ := w.scheduled("0 0 1 1 *")
	w.must(r.db.PauseSchedule(w.ctx, "nightly", "lead"))
	s.NextAt = time.Now().Truncate(time.Minute)
	w.must(r.db.ResumeSchedule(w.ctx, "nightly", s.NextAt))
	w.server(Options{})
	w.eventually("the firing's run has closed", func() bool {
		row, err := r.db.Run(w.ctx, s.Firing(s.NextAt, "").ID)
		return err == nil && row.Terminal == "seen"
	})
}

func TestAScheduleIsCheckedWhenItIsMade(t *testing.T) {
	w := newWorld(t, scheduledProfile)
	_, r, _ := w.scheduled("@daily")
	for says, change := range map[string]func(*NewSchedule){
		"already":                func(*NewSchedule) {},
		"cannot name a schedule": func(s *NewSchedule) { s.Name = "a/b" },
		"not a cron expression":  func(s *NewSchedule) { s.Cron = "nightly" },
		"not a time zone":        func(s *NewSchedule) { s.Zone = "" },
		"No repository":          func(s *NewSchedule) { s.Run.Repository = "other" },
		"no profile called":      func(s *NewSchedule) { s.Run.Profile = "other" },
		"count is required":      func(s *NewSchedule) { s.Run.Inputs = nil },
		"not a provider":         func(s *NewSchedule) { s.Run.Provider = "codex" },
		"no provider is named. Chassis never guesses one, because it spends money. Set provider in the repository's": func(s *NewSchedule) {
			s.Run.Profile, s.Run.Inputs = "mend", map[string]profile.Given{"test": {Text: "true"}}
		},
	} {
		req := nightly("@daily")
		change(&req)
		if _, err := r.AddSchedule(w.ctx, req); !strings.Contains(fmt.Sprint(err), says) {
			t.Errorf("got %v, want %q", err, says)
		}
	}
	w.equal("whether its repository stays", domain.IsRefusal(r.db.RemoveRepository(w.ctx, "shop"), domain.Conflict), true)
}
