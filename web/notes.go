package web

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"chassis/views"
)

// POST /runs/:id/notes
func (s *Server) addNote(c echo.Context) error {
	id := param(c, "id")
	if _, err := s.runner.AddNote(c.Request().Context(), id, callerOf(c).Name, typedText(c, "note"), field(c, "stage")); err != nil {
		return err
	}
	return c.Redirect(http.StatusSeeOther, views.RunPath(id)+"#notes")
}

// POST /api/v1/runs/:id/notes
func (s *Server) addNoteFromAPI(c echo.Context) error {
	var body struct {
		Note  string `json:"note"`
		Stage string `json:"stage"`
	}
	if err := readJSON(c, &body); err != nil {
		return err
	}
	run, err := s.runner.AddNote(c.Request().Context(), param(c, "id"), callerOf(c).Name, body.Note, body.Stage)
	if err != nil {
		return err
	}
	return s.replyWithRun(c, http.StatusOK, run)
}
