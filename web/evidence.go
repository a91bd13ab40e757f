package web

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"strconv"

	"github.com/labstack/echo/v4"

	"chassis/domain"
	"chassis/runner"
	"chassis/views"
)

// maxDocument is the largest JSON that a page reads for what is inside it.
const maxDocument = 8 << 20

// GET /runs/:id/evidence/:digest
func (s *Server) downloadEvidence(c echo.Context) error {
	ctx, digest := c.Request().Context(), domain.Digest(param(c, "digest"))
	held, err := s.db.HasEvidence(ctx, param(c, "id"), digest)
	if err != nil {
		return err
	}
	if !held {
		return domain.Refuse(domain.NotFound, "The run has no such evidence.").Then("Check the link.")
	}
	_, size, err := s.db.EvidenceSlice(ctx, digest, 0, 1)
	if err != nil {
		return err
	}
	inert(c, digest.Short()+".txt")
	if c.Request().Method == http.MethodHead {
		c.Response().Header().Set("Content-Length", strconv.FormatInt(size, 10))
		return c.NoContent(http.StatusOK)
	}
	if err := s.db.CopyEvidence(ctx, digest, c.Response()); err != nil {
		// The hash is known only at the end. A broken transfer is the one way left to say that it is wrong.
		if ctx.Err() == nil {
			s.log.Error("evidence was not delivered", "digest", digest, "error", err)
		}
		panic(http.ErrAbortHandler)
	}
	return nil
}

// GET /runs/:id/diff is from the baseline to the head, or to the commit of the question in ?fork.
func (s *Server) downloadDiff(c echo.Context) error {
	ctx := c.Request().Context()
	run, err := s.runner.Load(ctx, param(c, "id"))
	if err != nil {
		return err
	}
	to := run.State.Commit()
	if id := c.QueryParam("fork"); id != "" {
		fork := run.State.Fork(id)
		if fork == nil {
			return domain.Refuse(domain.NotFound, "The run has no such question.").Then("Check the link.")
		}
		to = fork.Commit
	}
	diff, err := s.runner.Diff(ctx, run, to)
	if err != nil {
		return err
	}
	inert(c, to.Short()+".diff")
	return c.Blob(http.StatusOK, echo.MIMETextPlainCharsetUTF8, diff)
}

// inert makes a reply a file that no browser will run, whatever a worker put in it.
func inert(c echo.Context, name string) {
	h := c.Response().Header()
	h.Set("Content-Type", echo.MIMETextPlainCharsetUTF8)
	h.Set("Content-Disposition", `attachment; filename="`+name+`"`)
	h.Set("Content-Security-Policy", "default-src 'none'; sandbox")
}

// excerpt reads the start of some evidence. When it cannot, the page says so and shows the rest.
func (s *Server) excerpt(ctx context.Context, run, name string, digest domain.Digest, limit int64) views.Excerpt {
	if digest == "" {
		return views.Excerpt{}
	}
	start, size, err := s.db.EvidenceSlice(ctx, digest, 0, limit)
	if err != nil {
		return views.Excerpt{Problem: s.problem(ctx, err)}
	}
	return views.NewExcerpt(name, views.EvidencePath(run, digest), start, int(size))
}

func (s *Server) diffExcerpt(ctx context.Context, run runner.Run, to domain.Commit, fork string) views.Excerpt {
	if to == run.State.Baseline {
		return views.Excerpt{}
	}
	diff, err := s.runner.Diff(ctx, run, to)
	if err != nil {
		return views.Excerpt{Problem: s.problem(ctx, err)}
	}
	path := views.RunPath(run.State.Run) + "/diff"
	if fork != "" {
		path += "?fork=" + url.QueryEscape(fork)
	}
	return views.NewExcerpt("the diff", path, diff, len(diff))
}

// readDocument reads evidence that is JSON, and reports whether it could. Evidence may have been pruned.
func (s *Server) readDocument(ctx context.Context, digest domain.Digest, into any) bool {
	if digest == "" {
		return false
	}
	content, _, err := s.db.EvidenceSlice(ctx, digest, 0, maxDocument)
	if err != nil {
		s.problem(ctx, err)
		return false
	}
	return json.Unmarshal(bytes.TrimPrefix(content, []byte("\uFEFF")), into) == nil
}

// problem words the failure of one part of a page, and logs it if it is no refusal.
func (s *Server) problem(ctx context.Context, err error) string {
	if refusal := refusalIn(err); refusal != nil {
		return refusal.Error()
	}
	if ctx.Err() == nil {
		s.log.Error("part of a page could not be read", "error", err)
	}
	return "This could not be read. The server's log has the cause."
}
