package web

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strconv"

	"github.com/labstack/echo/v4"

	"chassis/domain"
	"chassis/domain/runlog"
	"chassis/storage"
)

// GET /api/v1/runs/:id/log writes the stored bytes as they are, so that each hash can be checked.
func (s *Server) readLog(c echo.Context) error {
	limit, badLimit := count(c, "limit")
	row, after, err := s.logPosition(c)
	if err := errors.Join(badLimit, err); err != nil {
		return err
	}
	entries, err := s.db.Entries(c.Request().Context(), row.ID, after, int(min(cmp.Or(limit, maxPage), maxPage)))
	if err != nil {
		return err
	}
	body := []byte("[")
	for i, e := range entries {
		if i > 0 {
			body = append(body, ",\n"...)
		}
		body, after = append(body, runlog.Line(e.Body, e.Hash)...), e.Seq
	}
	if after < row.Seq {
		s.linkNext(c, "after", strconv.FormatInt(after, 10))
	}
	return c.JSONBlob(http.StatusOK, append(body, "]\n"...))
}

// GET /api/v1/runs/:id/stream
func (s *Server) streamLog(c echo.Context) error {
	row, after, err := s.logPosition(c)
	if err != nil {
		return err
	}
	if err := needSocket(c); err != nil {
		return err
	}
	return s.serveSocket(c, func(ctx context.Context, send func([]byte) error) error {
		return s.runner.Follow(ctx, row.ID, after, func(e runlog.Sealed) error { return send(runlog.Line(e.Body, e.Hash)) })
	})
}

func (s *Server) logPosition(c echo.Context) (storage.RunRow, int64, error) {
	after, err := count(c, "after")
	if err != nil {
		return storage.RunRow{}, 0, err
	}
	row, err := s.db.Run(c.Request().Context(), param(c, "id"))
	if err == nil && after > row.Seq {
		err = domain.Refuse(domain.Invalid, "The log ends at entry %d, before %d.", row.Seq, after).Then("Give the last seq that you have, or 0.")
	}
	return row, after, err
}
