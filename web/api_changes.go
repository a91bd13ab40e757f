package web

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strconv"

	"github.com/labstack/echo/v4"

	"chassis/domain"
	"chassis/domain/expr"
	"chassis/domain/profile"
	"chassis/domain/queue"
	"chassis/runner"
)

// POST /api/v1/runs/:id/inputs/:name
func (s *Server) setInput(c echo.Context) error {
	var body struct {
		Value json.RawMessage `json:"value"`
	}
	if err := readJSON(c, &body); err != nil {
		return err
	}
	return s.changeInput(c, "value", body.Value, s.runner.SetInput)
}

// POST /api/v1/runs/:id/inputs/:name/items
func (s *Server) addItems(c echo.Context) error {
	var body struct {
		Items json.RawMessage `json:"items"`
	}
	if err := readJSON(c, &body); err != nil {
		return err
	}
	return s.changeInput(c, "items", body.Items, s.runner.AddItems)
}

func (s *Server) changeInput(c echo.Context, member string, raw json.RawMessage, do func(context.Context, runner.Change) (runner.Run, error)) error {
	value, err := expr.DecodeJSON(raw)
	if err != nil {
		return unreadableBody(errors.New("it has no " + member))
	}
	run, err := do(c.Request().Context(), remoteChange(c, param(c, "name"), value))
	if err != nil {
		return err
	}
	return s.replyWithRun(c, http.StatusOK, run)
}

func remoteChange(c echo.Context, input string, value any) runner.Change {
	return runner.Change{Run: param(c, "id"), By: callerOf(c).Name, Input: input, Given: profile.Given{Value: value, Typed: true}, Remote: true}
}

// POST /api/v1/runs/:id/unblock
func (s *Server) unblockItem(c echo.Context) error {
	var body struct {
		Item string `json:"item"`
		Note string `json:"note"`
	}
	if err := readJSON(c, &body); err != nil {
		return err
	}
	if body.Item == "" {
		return domain.Refuse(domain.Invalid, "The request names no item.").Then(`Send {"item": ID, "note": TEXT}.`)
	}
	run, err := s.runner.Unblock(c.Request().Context(), param(c, "id"), callerOf(c).Name, body.Item, body.Note)
	if err != nil {
		return err
	}
	return s.replyWithRun(c, http.StatusOK, run)
}

// GET /api/v1/runs/:id/tasks
func (s *Server) listTasks(c echo.Context) error {
	status, badStatus := oneOf(c, "status", queue.Statuses()...)
	offset, badCursor := count(c, "cursor")
	limit, badLimit := count(c, "limit")
	if err := errors.Join(badStatus, badCursor, badLimit); err != nil {
		return err
	}
	_, q, err := s.queueOf(c.Request().Context(), param(c, "id"), runner.Run{})
	if err != nil {
		return err
	}
	entries, err := q.Page(status, int(offset), int(min(cmp.Or(limit, 100), maxPage)))
	if err != nil {
		return err
	}
	if next := int(offset) + len(entries); next < q.Count(status) {
		s.linkNext(c, "cursor", strconv.Itoa(next))
	}
	return c.JSON(http.StatusOK, queue.Listing{Queue: q, Entries: entries})
}
