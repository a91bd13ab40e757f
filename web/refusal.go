package web

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"runtime/debug"

	"github.com/labstack/echo/v4"

	"chassis/domain"
	"chassis/views"
)

// internal is the code of a fault that the caller can do nothing about.
const internal domain.Code = "internal"

// statusOf is the one mapping from a refusal to HTTP.
func statusOf(r *domain.Refusal) int {
	if r == nil {
		return http.StatusOK
	}
	switch r.Code {
	case domain.Invalid:
		return http.StatusBadRequest
	case domain.Unauthenticated:
		return http.StatusUnauthorized
	case domain.Forbidden, domain.Unconfirmed:
		return http.StatusForbidden
	case domain.NotFound:
		return http.StatusNotFound
	case domain.Conflict, domain.AlreadyAnswered, domain.QuestionVoid, domain.DigestDiffers, domain.RunClosed, domain.Stale:
		return http.StatusConflict
	case domain.Pruned:
		return http.StatusGone
	case domain.TooLarge:
		return http.StatusRequestEntityTooLarge
	case domain.RateLimited:
		return http.StatusTooManyRequests
	case domain.Unavailable:
		return http.StatusServiceUnavailable
	}
	return http.StatusInternalServerError
}

var problemTitles = map[int]string{
	http.StatusUnauthorized:        "This does not sign you in",
	http.StatusForbidden:           "Not allowed",
	http.StatusNotFound:            "Not found",
	http.StatusGone:                "No longer kept",
	http.StatusConflict:            "Things have moved on",
	http.StatusServiceUnavailable:  "Not available now",
	http.StatusInternalServerError: "Something went wrong",
}

func refusalIn(err error) *domain.Refusal {
	refusal, _ := errors.AsType[*domain.Refusal](err)
	return refusal
}

// refuse turns any handler's error into a reply.
func (s *Server) refuse(err error, c echo.Context) {
	refusal := refusalIn(err)
	status := statusOf(refusal)
	switch {
	case status == http.StatusServiceUnavailable && callerOf(c).Name == "":
		// A stranger is not told where the database is.
		refusal = errNoDatabase
	case refusal != nil:
	case errors.Is(err, echo.ErrNotFound):
		refusal, status = domain.Refuse(domain.NotFound, "There is nothing at this address.").Then("Check the link."), http.StatusNotFound
	case errors.Is(err, echo.ErrMethodNotAllowed):
		refusal, status = domain.Refuse(domain.Invalid, "This address does not take that method.").Then("The Allow header lists those it takes."), http.StatusMethodNotAllowed
	default:
		refusal, status = domain.Refuse(internal, "Chassis failed at this request.").Then("Its log has the cause."), http.StatusInternalServerError
	}
	// The route's pattern is logged, and not the path, which may hold a link's token.
	if status == http.StatusInternalServerError && (c.Request().Context().Err() == nil || c.IsWebSocket()) {
		s.log.Error("a request failed", "method", c.Request().Method, "route", c.Path(), "error", err)
	}
	if c.Response().Committed {
		return
	}
	if err := s.reply(c, status, refusal); err != nil {
		s.log.Debug("a refusal was not delivered", "error", err)
	}
}

func (s *Server) reply(c echo.Context, status int, refusal *domain.Refusal) error {
	if forProgram(c) || callerOf(c).bearer {
		if status == http.StatusUnauthorized {
			c.Response().Header().Set("WWW-Authenticate", "Bearer")
		}
		return c.JSON(status, map[string]*domain.Refusal{"error": refusal})
	}
	if status == http.StatusUnauthorized && c.Param("token") == "" {
		return c.Redirect(http.StatusSeeOther, "/signin"+nextQuery(pageOf(c.Request())))
	}
	title, known := problemTitles[status]
	if !known {
		title = "That did not work"
	}
	return render(c, status, views.Problem{Title: title, Refusal: refusal})
}

// pageOf is the page that a request asks for, or that its form was on.
func pageOf(r *http.Request) string {
	if r.Method != http.MethodPost {
		return r.URL.RequestURI()
	}
	from, err := url.Parse(r.Referer())
	if err != nil {
		return "/"
	}
	return from.RequestURI()
}

// recovering makes a panic the fault of one request.
func recovering(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error { return contained(func() error { return next(c) }) }
}

func contained(do func() error) (err error) {
	defer func() {
		cause := recover()
		if failure, ok := cause.(error); ok && errors.Is(failure, http.ErrAbortHandler) {
			panic(cause)
		}
		if cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	return do()
}
