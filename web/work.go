package web

import (
	"bytes"
	"context"
	"strconv"

	"github.com/labstack/echo/v4"

	"chassis/domain"
	"chassis/domain/task"
	"chassis/domain/transcript"
	"chassis/runner"
	"chassis/views"
)

// The most of a transcript's end that a page shows.
const (
	transcriptBytes = 128 << 10
	transcriptLines = 1000
)

// GET /runs/:id/work/:work
func (s *Server) workScreen(c echo.Context) (screen, error) {
	id := param(c, "id")
	missing := domain.Refuse(domain.NotFound, "The run has started no work %q.", domain.Clip(c.Param("work"), 40)).Then("Its log links to the work that it has.")
	work, err := strconv.ParseInt(c.Param("work"), 10, 32)
	if err != nil || work < 1 {
		return screen{}, missing
	}
	return screen{run: id, load: func(ctx context.Context, _ int64) (content, error) {
		run, err := s.runner.Load(ctx, id)
		if err != nil {
			return nil, err
		}
		entries, err := s.runner.History(ctx, id, runner.HistoryFilter{Work: int(work), Before: run.State.Seq + 1, Limit: entriesPerStage})
		if err != nil {
			return nil, err
		}
		attempts := views.Attempts(entries)
		if len(attempts) == 0 {
			return nil, missing
		}
		// Any later ones are visits that reused this work's outcome.
		page := views.WorkPage{Run: viewOf(run), Attempt: attempts[len(attempts)-1]}
		s.readClaims(ctx, run, &page.Attempt)
		page.Prompt = s.excerpt(ctx, id, "the prompt", page.Launch().Prompt, views.MaxShownBytes)
		page.Diff = s.excerpt(ctx, id, "the diff", page.Report().Diff, views.MaxShownBytes)
		if given := new(task.Task); s.readDocument(ctx, page.Launch().Task, given) && page.Launch().Prompt != "" {
			page.Task = given
		}
		page.Transcript = s.transcript(ctx, id, page.Attempt)
		return page, nil
	}}, nil
}

func (s *Server) transcript(ctx context.Context, run string, a views.Attempt) views.Transcript {
	end, err := s.transcriptEnd(ctx, run, a)
	if err != nil {
		return views.Transcript{Problem: s.problem(ctx, err)}
	}
	cut := len(end) == transcriptBytes
	if _, whole, found := bytes.Cut(end, []byte("\n")); cut && found && len(whole) > 0 {
		end = whole
	}
	lines := transcript.Read(end)
	return views.Transcript{Lines: lines[max(len(lines)-transcriptLines, 0):], Cut: cut || len(lines) > transcriptLines}
}

func (s *Server) transcriptEnd(ctx context.Context, run string, a views.Attempt) ([]byte, error) {
	output := a.Report().Output
	if output == "" {
		return s.db.Live(ctx, run, a.Work, transcriptBytes)
	}
	end, size, err := s.db.EvidenceSlice(ctx, output, 0, transcriptBytes)
	if err == nil && size > transcriptBytes {
		end, _, err = s.db.EvidenceSlice(ctx, output, size-transcriptBytes, transcriptBytes)
	}
	return end, err
}
