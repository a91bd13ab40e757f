package web

import (
	"cmp"
	"context"
	"errors"
	"net/http"

	"github.com/labstack/echo/v4"

	"chassis/domain"
	"chassis/domain/audit"
	"chassis/domain/audit/standing"
	"chassis/runner"
	"chassis/views"
)

// auditReader reads a run's audit again only when it has changed. A page has one for as long as it is followed.
type auditReader struct {
	runner  *runner.Runner
	version int64
	last    *standing.Audit
}

func (r *auditReader) read(ctx context.Context, run runner.Run) (*standing.Audit, error) {
	if version := standing.Version(run.Profile, run.State); r.last == nil || version != r.version {
		a, err := r.runner.Audit(ctx, run)
		if err != nil {
			return nil, err
		}
		r.version, r.last = version, &a
	}
	return r.last, nil
}

// auditSummary is for the run's own page, which shows the rest when the audit cannot be read.
func (s *Server) auditSummary(ctx context.Context, reader *auditReader, run runner.Run) views.AuditSummary {
	if !standing.Audits(run.Profile) {
		return views.AuditSummary{}
	}
	a, err := reader.read(ctx, run)
	if err != nil {
		return views.AuditSummary{Problem: s.problem(ctx, err)}
	}
	return views.AuditSummary{Audit: a}
}

func (s *Server) auditScreen(c echo.Context, page func(context.Context, views.AuditRun) (content, error)) screen {
	id, reader := param(c, "id"), &auditReader{runner: s.runner}
	return screen{run: id, load: func(ctx context.Context, _ int64) (content, error) {
		run, err := s.runner.Load(ctx, id)
		if err != nil {
			return nil, err
		}
		a, err := reader.read(ctx, run)
		if err != nil {
			return nil, err
		}
		return page(ctx, views.AuditRun{Run: viewOf(run), Audit: a})
	}}
}

// GET /runs/:id/findings
func (s *Server) findingsScreen(c echo.Context) (screen, error) {
	status, badStatus := oneOf(c, "status", audit.Open, audit.Closed, audit.Dismissed)
	severity, badSeverity := oneOf(c, "severity", audit.Severities()...)
	from, badFrom := count(c, "from")
	filter := views.FindingFilter{Status: status, Severity: severity, Search: domain.Clip(c.QueryParam("q"), 200), From: int(from)}
	return s.auditScreen(c, func(_ context.Context, r views.AuditRun) (content, error) {
		return views.FindingsPage{AuditRun: r, Filter: filter}, nil
	}), errors.Join(badStatus, badSeverity, badFrom)
}

// GET /runs/:id/repairs
func (s *Server) repairsScreen(c echo.Context) (screen, error) {
	from, badFrom := count(c, "from")
	var known map[domain.Commit]views.RepairChange
	return s.auditScreen(c, func(ctx context.Context, r views.AuditRun) (content, error) {
		page := views.RepairsPage{AuditRun: r, From: int(from), Changes: map[domain.Commit]views.RepairChange{}}
		for _, commit := range page.Commits() {
			change, ok := known[commit]
			if !ok {
				maker, err := s.runner.MakerOf(ctx, r.State.Run, commit)
				if err != nil {
					return nil, err
				}
				if maker != nil {
					change = views.RepairChange{Work: maker.Work, Diff: s.excerpt(ctx, r.State.Run, "the diff", maker.Event.Report.Diff, views.MaxShownBytes)}
				}
			}
			page.Changes[commit] = change
		}
		known = page.Changes
		return page, nil
	}), badFrom
}

// GET /runs/:id/scorecard
func (s *Server) scorecardScreen(c echo.Context) (screen, error) {
	return s.auditScreen(c, func(_ context.Context, r views.AuditRun) (content, error) {
		return views.ScorecardPage{AuditRun: r}, nil
	}), nil
}

// GET /runs/:id/report and /api/v1/runs/:id/report
func (s *Server) downloadReport(c echo.Context) error {
	file, err := s.runner.Report(c.Request().Context(), param(c, "id"), cmp.Or(c.QueryParam("format"), "markdown"))
	if err != nil {
		return err
	}
	inert(c, file.Name)
	c.Response().Header().Set("Content-Type", file.ContentType)
	return c.Blob(http.StatusOK, file.ContentType, file.Content)
}

// GET /api/v1/runs/:id/findings
func (s *Server) readFindings(c echo.Context) error {
	run, err := s.runner.Load(c.Request().Context(), param(c, "id"))
	if err != nil {
		return err
	}
	a, err := s.runner.Audit(c.Request().Context(), run)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, a)
}
