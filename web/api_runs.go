package web

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/labstack/echo/v4"

	"chassis/domain"
	"chassis/domain/expr"
	"chassis/domain/profile"
	"chassis/domain/state"
	"chassis/runner"
	"chassis/storage"
)

// GET /api/v1/runs
func (s *Server) listRuns(c echo.Context) error {
	status, badStatus := oneOf(c, "status", state.StatusRunning, state.StatusWaiting, state.StatusClosed)
	wait, badWait := oneOf(c, "waiting_on", state.OnHuman, state.OnHandoff, state.OnProvider, state.OnRemote, state.OnPause)
	limit, badLimit := count(c, "limit")
	if err := errors.Join(badStatus, badWait, badLimit); err != nil {
		return err
	}
	runs, next, err := s.runner.List(c.Request().Context(), storage.Filter{
		Status: string(status), WaitingOn: string(wait), Profile: c.QueryParam("profile"), Repository: c.QueryParam("repository"),
		Search: c.QueryParam("q"), Before: c.QueryParam("cursor"), Limit: int(min(limit, maxPage)),
	})
	if err != nil {
		return err
	}
	linked := make([]state.Summary, len(runs))
	for i, sum := range runs {
		linked[i] = sum.Linked(s.base(c))
	}
	if next != "" {
		s.linkNext(c, "cursor", next)
	}
	return c.JSON(http.StatusOK, linked)
}

// maxPage is the most runs or entries in one reply.
const maxPage = 1000

// linkNext points to the same request with one parameter moved on.
func (s *Server) linkNext(c echo.Context, name, value string) {
	query := c.Request().URL.Query()
	query.Set(name, value)
	c.Response().Header().Set("Link", fmt.Sprintf(`<%s%s?%s>; rel="next"`, s.base(c), c.Request().URL.EscapedPath(), query.Encode()))
}

// GET /api/v1/runs/:id
func (s *Server) readRun(c echo.Context) error {
	run, err := s.runner.Load(c.Request().Context(), param(c, "id"))
	if err != nil {
		return err
	}
	sum := run.Summary().Linked(s.base(c))
	if sum.Stranded, err = s.runner.Stranded(c.Request().Context(), sum.ID); err != nil {
		return err
	}
	return c.JSON(http.StatusOK, sum)
}

// POST /api/v1/runs
func (s *Server) startRun(c echo.Context) error {
	var body struct {
		Repository string                     `json:"repository"`
		Profile    string                     `json:"profile"`
		Ref        string                     `json:"ref"`
		ID         string                     `json:"id"`
		Provider   string                     `json:"provider"`
		Inputs     map[string]json.RawMessage `json:"inputs"`
		// Origin stands in place of Repository. Texts and Files are inputs as a terminal has them, before their types are known.
		Origin string            `json:"origin"`
		Texts  map[string]string `json:"input_texts"`
		Files  map[string][]byte `json:"input_files"`
	}
	err := readJSON(c, &body)
	if err == nil && body.Repository == "" && body.Origin != "" {
		body.Repository, err = s.runner.RegisteredWith(c.Request().Context(), body.Origin)
	}
	if err != nil {
		return err
	}
	if body.Repository == "" || body.Profile == "" {
		return domain.Refuse(domain.Invalid, "A run needs a repository and a profile.").
			Then(`Send {"repository": NAME, "profile": NAME}, with the name of a registered repository.`)
	}
	inputs, err := sentInputs(body.Inputs)
	if err != nil {
		return err
	}
	for name, text := range body.Texts {
		inputs[name] = profile.Given{Text: text}
	}
	for name, content := range body.Files {
		inputs[name] = profile.Given{Text: string(content), FromFile: true}
	}
	if len(inputs) < len(body.Inputs)+len(body.Texts)+len(body.Files) {
		return domain.Refuse(domain.Invalid, "An input is given twice.").Then("Give each in only one of inputs, input_texts and input_files.")
	}
	run, err := s.runner.StartRegistered(c.Request().Context(), runner.Registered{
		Repository: body.Repository, Profile: body.Profile, Ref: body.Ref, ID: body.ID, Provider: body.Provider,
		By: callerOf(c).Name, Inputs: inputs,
	})
	return s.replyWithNewRun(c, run, err)
}

func sentInputs(sent map[string]json.RawMessage) (map[string]profile.Given, error) {
	inputs := map[string]profile.Given{}
	for name, raw := range sent {
		value, err := expr.DecodeJSON(raw)
		if err != nil {
			return nil, unreadableBody(err)
		}
		inputs[name] = profile.Given{Value: value, Typed: true}
	}
	return inputs, nil
}

func (s *Server) replyWithRun(c echo.Context, status int, run runner.Run) error {
	return c.JSON(status, run.Summary().Linked(s.base(c)))
}
