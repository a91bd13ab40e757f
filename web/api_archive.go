package web

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"chassis/runner/archive"
)

// GET /api/v1/runs/:id/export
func (s *Server) exportRun(c echo.Context) error {
	ctx := c.Request().Context()
	row, err := s.db.Run(ctx, param(c, "id"))
	if err != nil {
		return err
	}
	inert(c, row.ID+".tar.gz")
	c.Response().Header().Set("Content-Type", "application/gzip")
	if err := archive.Export(ctx, s.db, row.ID, c.Response()); err != nil {
		// Part of it may have left already, so only a broken transfer can say that it is not whole.
		if ctx.Err() == nil {
			s.log.Error("an archive was not delivered", "run", row.ID, "error", err)
		}
		panic(http.ErrAbortHandler)
	}
	return nil
}

// GET /api/v1/runs/:id/verify is 200 for a broken run too: the verdict says so.
func (s *Server) verifyRun(c echo.Context) error {
	verdict, err := archive.VerifyStored(c.Request().Context(), s.db, param(c, "id"))
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, verdict)
}
