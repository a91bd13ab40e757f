package web

import (
	"context"
	"maps"
	"slices"

	"github.com/labstack/echo/v4"

	"chassis/domain"
	"chassis/domain/audit"
	"chassis/domain/profile"
	"chassis/domain/runlog"
	"chassis/runner"
	"chassis/views"
)

// A gate's page shows this many attempts, shared among its stages, from this many entries of each.
const (
	attemptsPerGate = 12
	entriesPerStage = 300
)

// An attempt shows this many of its artifacts, and this much of each and of its result.
const (
	artifactsPerAttempt = 2
	columnBytes         = 8 << 10
)

// GET /runs/:id/gates/:gate
func (s *Server) gateScreen(c echo.Context) (screen, error) {
	id, gate := param(c, "id"), param(c, "gate")
	return screen{run: id, load: func(ctx context.Context, _ int64) (content, error) {
		run, err := s.runner.Load(ctx, id)
		if err != nil {
			return nil, err
		}
		i := slices.IndexFunc(run.Profile.Gates, func(g profile.Gate) bool { return g.ID == gate })
		if i < 0 {
			return nil, domain.Refuse(domain.NotFound, "The run %s has no gate %q.", id, domain.Clip(gate, 80)).Then("Its page shows those it has.")
		}
		page := views.GatePage{Run: viewOf(run), Gate: run.Profile.Gates[i]}
		for _, stage := range page.Gate.Stages {
			attempts, err := s.attemptsAt(ctx, run, stage, max(attemptsPerGate/len(page.Gate.Stages), 1))
			if err != nil {
				return nil, err
			}
			page.Stages = append(page.Stages, attempts)
		}
		return page, nil
	}}, nil
}

func (s *Server) attemptsAt(ctx context.Context, run runner.Run, stage string, limit int) (views.StageAttempts, error) {
	entries, err := s.runner.History(ctx, run.State.Run, runner.HistoryFilter{Stage: stage, Before: run.State.Seq + 1, Limit: entriesPerStage})
	all := slices.DeleteFunc(views.Attempts(entries), func(a views.Attempt) bool { return a.Started != nil && a.Started.WorkKind == runlog.Watch })
	shown := all[:min(len(all), limit)]
	for i := range shown {
		s.readClaims(ctx, run, &shown[i])
		artifacts := shown[i].Report().Artifacts
		for _, name := range slices.Sorted(maps.Keys(artifacts))[:min(len(artifacts), artifactsPerAttempt)] {
			shown[i].Artifacts = append(shown[i].Artifacts, s.excerpt(ctx, run.State.Run, "the artifact "+name, artifacts[name], columnBytes))
		}
	}
	return views.StageAttempts{Stage: run.Profile.Stage(stage), Attempts: shown, More: len(all) > limit || len(entries) == entriesPerStage}, err
}

// readClaims adds what an attempt's report refers to.
func (s *Server) readClaims(ctx context.Context, run runner.Run, a *views.Attempt) {
	a.Result = s.excerpt(ctx, run.State.Run, "result.json", a.Report().Result, columnBytes)
	if a.SurfaceAction(views.SurfaceActions(run.Profile)) == views.ClaimsAction {
		a.Claims = s.claimsIn(ctx, a.Report().Result)
	}
	if a.Ended != nil && a.Ended.WorkKind == runlog.Action {
		var result audit.Counted
		s.readDocument(ctx, a.Report().Result, &result)
		if a.Problems = result.Problems; result.Differing != nil {
			a.Counted = &result
		}
	}
	s.readDocument(ctx, a.Report().Changes, &a.Changes)
}
