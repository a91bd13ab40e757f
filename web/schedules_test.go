package web

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"testing"
	"time"

	"chassis/domain"
	"chassis/domain/schedule"
	"chassis/runner"
	"chassis/runner/workspace/gittest"
	"chassis/storage"
	"chassis/views"
)

func init() {
	maps.Copy(leastRole, map[string]domain.Role{
		"GET /settings/repositories": domain.Viewer, "POST /settings/repositories": domain.Admin, "POST /settings/repositories/:name/remove": domain.Admin,
		"GET /api/v1/repositories": domain.Viewer, "POST /api/v1/repositories": domain.Admin, "POST /api/v1/repositories/:name/remove": domain.Admin,
		"GET /settings/schedules": domain.Viewer, "GET /settings/schedules/new": domain.Member, "POST /settings/schedules/new": domain.Member,
		"GET /api/v1/schedules": domain.Viewer, "GET /api/v1/schedules/:name": domain.Viewer, "POST /api/v1/schedules": domain.Member,
	})
	for _, verb := range []string{"pause", "resume", "remove", "run"} {
		leastRole["POST /settings/schedules/:name/"+verb], leastRole["POST /api/v1/schedules/:name/"+verb] = domain.Member, domain.Member
	}
}

var _ = addPages(
	pageCase{name: "schedules-empty", route: views.SchedulesPath, when: beforeRuns},
	pageCase{name: "schedules", route: views.SchedulesPath, path: (*site).withSchedules},
	pageCase{name: "schedules-new", route: views.NewSchedulePath, path: func(s *site) string {
		s.registerRemote("warehouse")
		return views.NewSchedulePath + "?repository=warehouse&profile=mend"
	}},
	pageCase{name: "repositories", route: views.RepositoriesPath, path: func(s *site) string {
		s.registerRemote("website")
		return views.RepositoriesPath
	}},
)

// remoteURL is that of a bare repository whose profile glance waits for a person's submission.
func (s *site) remoteURL() string {
	return "file://" + gittest.New(s.t, gittest.Files{".chassis/profiles/glance.yaml": `
version: 1
name: glance
inputs: {depth: {type: integer, default: 1}}
terminals: {seen: success}
stages: [{id: look, agent: {role: worker, provider: handoff, prompt: Look.}, next: {done: seen}}]
`}).Publish().Dir
}

// registerRemote registers a remote for as long as its folder lasts.
func (s *site) registerRemote(name string) {
	_, err := s.runner.AddRemote(context.Background(), name, s.remoteURL())
	ok(s.t, err)
	s.t.Cleanup(func() { ok(s.t, s.db.RemoveRepository(context.Background(), name)) })
}

func (s *site) withSchedules() string {
	ctx := context.Background()
	s.registerRemote("storefront")
	for name, cron := range map[string]string{"nightly": "0 2 29 2 *", "weekly-audit": "30 6 * * sat"} {
		_, err := s.runner.AddSchedule(ctx, runner.NewSchedule{Name: name, Cron: cron, Zone: "Europe/Berlin", Run: runner.Registered{Repository: "storefront", Profile: "glance", By: "lead"}})
		ok(s.t, err)
	}
	ok(s.t, s.db.PauseSchedule(ctx, "weekly-audit", "lead"))
	for days, outcome := range []schedule.Outcome{schedule.Skipped, schedule.Started, schedule.Refused, schedule.Missed} {
		f := schedule.Schedule{Name: "nightly"}.Firing(time.Now().AddDate(0, 0, -days), "")
		if f.Outcome = outcome; outcome != schedule.Started {
			f.Reason = fmt.Sprintf("This sentence says why the firing was %s.", outcome)
		}
		ok(s.t, s.db.RecordFiring(ctx, "nightly", f, time.Time{}))
	}
	s.t.Cleanup(func() {
		for _, name := range []string{"nightly", "weekly-audit"} {
			ok(s.t, s.db.RemoveSchedule(ctx, name))
		}
	})
	return views.SchedulesPath
}

func TestRepositoriesAndSchedulesOnPages(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	lead, url := s.person("lead", domain.Admin), s.remoteURL()
	lead.submit(views.RepositoriesPath, "name", "shop", "url", "https://me:hunter2@127.0.0.1/shop").is(http.StatusBadRequest).says("credential helper").lacks("hunter2")
	lead.submit(views.RepositoriesPath, "name", "shop", "url", s.repo.Dir).is(http.StatusBadRequest)
	lead.submit(views.RepositoriesPath, "name", "shop", "url", url).leadsTo(views.RepositoriesPath)
	lead.get(views.RepositoriesPath).says(url)

	add := func(cron string) reply {
		return lead.submit(views.NewSchedulePath, "repository", "shop", "profile", "glance", "name", "nightly", "cron", cron, "zone", "UTC", "input.depth", "7341")
	}
	add("at two").is(http.StatusBadRequest).says("not a cron expression", "7341")
	add("0 2 29 2 *").leadsTo(views.SchedulesPath)
	lead.submit(views.RepositoriesPath + "/shop/remove").is(http.StatusConflict)
	lead.submit(views.SchedulesPath + "/nightly/pause").leadsTo(views.SchedulesPath)
	run := lead.submit(views.SchedulesPath + "/nightly/run").is(http.StatusSeeOther).header.Get("Location")
	lead.get(run).says("chedule nightly (made by lead, fired by lead)")
	lead.get(views.SchedulesPath).says("Paused by lead", "7341", run)
	s.person("guest", domain.Viewer).get(views.SchedulesPath).says("nightly").lacks("Run now")
}

func TestRepositoriesAndSchedulesThroughTheAPI(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	lead, url := s.program("lead", domain.Admin), s.remoteURL()
	lead.post("/api/v1/repositories", `{"name": "shop", "url": "ext::true"}`).refused(http.StatusBadRequest, domain.Invalid)
	added := decode[storage.Repository](lead.post("/api/v1/repositories", fmt.Sprintf(`{"name": "shop", "url": %q}`, url)).is(http.StatusCreated))
	equal(t, "the location", added.Location, url)

	const path = "/api/v1/schedules"
	const body = `{"name": "nightly", "cron": "0 2 29 2 *", "zone": "Asia/Tokyo", "repository": "shop", "profile": "glance", "inputs": {"depth": %s}}`
	lead.post(path, fmt.Sprintf(body, `"deep"`)).refused(http.StatusBadRequest, domain.Invalid)
	made := decode[schedule.Schedule](lead.post(path, fmt.Sprintf(body, "2")).is(http.StatusCreated))
	equal(t, "the first firing", made.NextAt.Format("01-02 15:04"), "02-28 17:00")
	equal(t, "the next while paused", decode[schedule.Schedule](lead.post(path+"/nightly/pause", "")).NextAt, time.Time{})
	equal(t, "the next after resuming", decode[schedule.Schedule](lead.post(path+"/nightly/resume", "")).NextAt, made.NextAt)
	lead.post(path+"/nightly/run", "").is(http.StatusCreated)
	equal(t, "who fired it", decode[[]schedule.Schedule](lead.get(path))[0].Firings[0].By, "lead")
	lead.post(path+"/nightly/remove", "").is(http.StatusNoContent)
	lead.get(path+"/nightly").refused(http.StatusNotFound, domain.NotFound)
	lead.post("/api/v1/repositories/shop/remove", "").is(http.StatusNoContent)
	equal(t, "the repositories left", len(decode[[]storage.Repository](lead.get("/api/v1/repositories"))), 0)
}
