package web

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"chassis/runner"
	"chassis/views"
)

// content is the data of one page.
type content interface {
	Page(views.Viewer) views.Page
}

// screen is a page that changes by itself. One reader loads it again and again,
// so load may remember what does not change.
type screen struct {
	// run is the run whose entries change it, or empty when any run's do.
	run string
	// load leaves out the log rows up to after, which the reader has.
	load func(ctx context.Context, after int64) (content, error)
}

// screenOpener reads a screen's address.
type screenOpener func(echo.Context) (screen, error)

func (s *Server) showScreen(open screenOpener) echo.HandlerFunc {
	return func(c echo.Context) error {
		screen, err := open(c)
		if err != nil {
			return err
		}
		data, err := screen.load(c.Request().Context(), 0)
		if err != nil {
			return err
		}
		return render(c, http.StatusOK, data)
	}
}

func viewerOf(c echo.Context) views.Viewer {
	who := callerOf(c)
	return views.Viewer{User: who.User, CSRF: who.formToken(), Now: time.Now()}
}

// render writes a whole page, or nothing.
func render(c echo.Context, status int, data content) error {
	viewer := viewerOf(c)
	page := data.Page(viewer)
	if len(page.Fragments) > 0 {
		query := c.Request().URL.Query()
		query.Set("after", strconv.FormatInt(page.Seq, 10))
		page.Socket = livePrefix + c.Request().URL.EscapedPath() + "?" + query.Encode()
	}
	html, err := htmlOf(c.Request().Context(), views.Layout(viewer, page))
	if err != nil {
		return err
	}
	return c.HTMLBlob(status, html)
}

func htmlOf(ctx context.Context, component templ.Component) ([]byte, error) {
	var html bytes.Buffer
	if err := component.Render(ctx, &html); err != nil {
		return nil, fmt.Errorf("render a page: %w", err)
	}
	return html.Bytes(), nil
}

func viewOf(run runner.Run) views.Run {
	return views.Run{Profile: run.Profile, State: run.State, Summary: run.Summary()}
}
