package web

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"chassis/domain"
	"chassis/domain/config"
	"chassis/domain/state"
)

func TestAMemberContinuesHaltedTasksFromTheirPage(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	dana, api := s.person("dana", domain.Member), s.program("robot", domain.Member)
	ok(t, os.MkdirAll(filepath.Join(s.repo.Dir, ".chassis"), 0o755))
	ok(t, os.WriteFile(filepath.Join(s.repo.Dir, config.Path), []byte("spend: {run: 7}\n"), 0o644))
	s.startTasks("night", "continue", "[{task_id: keys, intent: Sign each export, test_command: test -f keys.txt}]")
	s.closed("night")
	dana.get("/runs/night/tasks").says("Continue the tasks")
	dana.submit("/runs/night/continue").is(http.StatusForbidden).says("chassis repo add")
	ok(t, s.db.AddRepository(t.Context(), "shop", s.summary("night").Repository))
	dana.submit("/runs/night/continue").is(http.StatusSeeOther)
	next := decode[[]state.Summary](api.get("/api/v1/runs"))[0].ID
	equal(t, "the run that it follows", s.closed(next).Follows.Run, "night")
	run, err := s.runner.Load(t.Context(), next)
	ok(t, err)
	equal(t, "its cap, which was never committed", run.State.Authority.Spend.USD, domain.Dollars(7))
}
