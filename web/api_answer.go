package web

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"chassis/domain"
	"chassis/runner"
)

// POST /api/v1/escalations/:id/answer
func (s *Server) answerEscalation(c echo.Context) error {
	var body struct {
		Choice string        `json:"choice"`
		Digest domain.Digest `json:"digest"`
		Note   string        `json:"note"`
		// Password is looked at only if the choice needs confirming.
		Password string `json:"password"`
	}
	if err := readJSON(c, &body); err != nil {
		return err
	}
	if body.Choice == "" || body.Digest == "" {
		return domain.Refuse(domain.Invalid, "An answer needs a choice and the digest of the question.").
			Then("The run's escalation lists both.")
	}
	run, err := s.runner.Answer(c.Request().Context(), callerOf(c).User,
		runner.Answer{Fork: param(c, "id"), Choice: body.Choice, Digest: body.Digest, Note: body.Note, Confirm: s.confirming(c, body.Password)})
	if err != nil {
		return err
	}
	return s.replyWithRun(c, http.StatusOK, run)
}
