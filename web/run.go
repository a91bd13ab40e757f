package web

import (
	"context"
	"errors"
	"slices"

	"github.com/labstack/echo/v4"

	"chassis/domain/metrics"
	"chassis/domain/runlog"
	"chassis/runner"
	"chassis/views"
)

const (
	// entryContext is how many later entries come with one that is linked to.
	entryContext = 20
	// promptMetrics is the longest log that a page waits to read for its metrics. A longer one's come by the socket.
	promptMetrics = 2000
)

// GET /runs/:id
func (s *Server) runScreen(c echo.Context) (screen, error) {
	id := param(c, "id")
	by, badBy := oneOf(c, "by", runlog.Rule, runlog.Operator, runlog.Human)
	before, badBefore := count(c, "before")
	at, badAt := count(c, "at")
	if at > 0 {
		before = at + entryContext + 1
	}
	filter := runner.HistoryFilter{Stage: c.QueryParam("stage"), DecidedBy: by, Before: before}
	var counter metrics.Counter
	var counted int64
	audits := &auditReader{runner: s.runner}

	return screen{run: id, load: func(ctx context.Context, after int64) (content, error) {
		run, err := s.runner.Load(ctx, id)
		if err != nil {
			return nil, err
		}
		past := before > 0 && (before <= run.State.Seq || !run.State.Closed())
		page := views.RunPage{Run: viewOf(run), Log: views.Log{Stage: filter.Stage, DecidedBy: by, Past: past}}
		if page.Summary.Stranded, err = s.runner.Stranded(ctx, id); err != nil {
			return nil, err
		}
		page.Audit = s.auditSummary(ctx, audits, run)
		if page.Log.Entries, err = s.logRows(ctx, run, filter, after); err != nil {
			return nil, err
		}
		if after > 0 || run.State.Seq <= promptMetrics {
			err := s.runner.Log(ctx, id, counted, func(e runlog.Sealed) error {
				counter.Add(e.Entry)
				counted = e.Seq
				return nil
			})
			if err != nil {
				return nil, err
			}
			page.Metrics = counter.Run()
		}
		if run.State.Closed() {
			page.Changes = s.diffExcerpt(ctx, run, run.State.Commit(), "")
		}
		return page, nil
	}}, errors.Join(badBy, badBefore, badAt)
}

// logRows returns the newest entries that the reader lacks, up to the state's. When more
// are new than a page holds, they push all its older rows out, so it still has no gap.
func (s *Server) logRows(ctx context.Context, run runner.Run, filter runner.HistoryFilter, after int64) ([]runlog.Sealed, error) {
	if after >= run.State.Seq || filter.Before > 0 && after > 0 {
		return nil, nil
	}
	if filter.Before == 0 {
		filter.Before = run.State.Seq + 1
	}
	filter.Limit = int(min(views.LogLimit, run.State.Seq-after))
	entries, err := s.runner.History(ctx, run.State.Run, filter)
	return slices.DeleteFunc(entries, func(e runlog.Sealed) bool { return e.Seq <= after }), err
}
