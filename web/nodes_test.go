package web

import (
	"path/filepath"

	"chassis/domain/state"
	"chassis/runner"
	"chassis/runner/workspace/gittest"
	"chassis/views"
)

var _ = addPages(pageCase{name: "run-stranded", route: "/runs/:id", path: func(s *site) string {
	repo := gittest.New(s.t, gittest.Files{
		".chassis/config.yaml": "min_free_disk: 1000000GB",
		"roomy.yaml":           "version: 1\nname: roomy\nterminals: {built: success}\nstages:\n  - {id: build, run: make, next: {passed: built, failed: elevated}}",
	})
	plan, err := runner.Prepare(s.t.Context(), runner.Request{Profile: filepath.Join(repo.Dir, "roomy.yaml"), Repository: repo.Dir, ID: "stranded", By: "lead"})
	ok(s.t, err)
	_, _, err = s.runner.Start(s.t.Context(), plan)
	ok(s.t, err)
	s.until("stranded", "without a node", func(state.Summary) bool {
		causes, err := s.runner.Stranded(s.t.Context(), "stranded")
		ok(s.t, err)
		return len(causes) > 0
	})
	return views.RunPath("stranded")
}})
