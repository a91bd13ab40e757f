package web

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"chassis/domain/profile"
	"chassis/runner"
	"chassis/views"
)

// GET /start
func (s *Server) showStart(c echo.Context) error {
	return s.renderStart(c, views.Start{Repository: c.QueryParam("repository")}, c.QueryParam("profile"))
}

func (s *Server) renderStart(c echo.Context, page views.Start, chosen string) error {
	page, err := s.withOffers(c, page, chosen)
	if err != nil {
		return err
	}
	return render(c, statusOf(page.Refusal), page)
}

// withOffers fills in what a form may choose from.
func (s *Server) withOffers(c echo.Context, page views.Start, chosen string) (views.Start, error) {
	ctx := c.Request().Context()
	repositories, err := s.db.Repositories(ctx)
	if err != nil {
		return page, err
	}
	for _, repository := range repositories {
		page.Repositories, page.Repository = append(page.Repositories, repository.Name), cmp.Or(page.Repository, repository.Name)
	}
	if page.Repository != "" {
		offer, err := s.runner.Offers(ctx, page.Repository)
		if err != nil && refusalIn(err) == nil {
			return page, err
		}
		page.Profiles, page.Providers, page.Refusal = offer.Profiles, offer.Providers, cmp.Or(page.Refusal, refusalIn(err))
	}
	for _, p := range page.Profiles {
		if page.Profile == nil || p.Name == chosen {
			page.Profile = p
		}
	}
	return page, nil
}

// typedRun reads the run that a form asks for, and every field as it was typed.
func typedRun(c echo.Context) (runner.Registered, map[string]string) {
	request := runner.Registered{
		Repository: field(c, "repository"), Profile: field(c, "profile"), Ref: strings.TrimSpace(field(c, "ref")),
		Provider: field(c, "provider"), By: callerOf(c).Name, Inputs: map[string]profile.Given{},
	}
	typed := map[string]string{}
	for name := range c.Request().PostForm {
		typed[name] = typedText(c, name)
		if input, ok := strings.CutPrefix(name, views.InputField); ok && typed[name] != "" {
			request.Inputs[input] = profile.Given{Text: typed[name]}
		}
	}
	return request, typed
}

// POST /start gives a refused form back with all that was typed.
func (s *Server) start(c echo.Context) error {
	request, typed := typedRun(c)
	run, err := s.runner.StartRegistered(c.Request().Context(), request)
	if refusal := refusalIn(err); refusal != nil {
		return s.renderStart(c, views.Start{Repository: request.Repository, Typed: typed, Refusal: refusal}, request.Profile)
	}
	if err != nil {
		return err
	}
	return c.Redirect(http.StatusSeeOther, views.RunPath(run.State.Run))
}
