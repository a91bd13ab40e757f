package web

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"chassis/domain"
	"chassis/runner/transport"
	"chassis/views"
)

func (s *Server) mountRepositories(get, post func(string, domain.Role, echo.HandlerFunc)) {
	get(views.RepositoriesPath, domain.Viewer, s.showRepositories)
	post(views.RepositoriesPath, domain.Admin, s.addRepository)
	post(views.RepositoriesPath+"/:name/remove", domain.Admin, s.removeRepository)
	get(apiPrefix+"/repositories", domain.Viewer, s.listRepositories)
	post(apiPrefix+"/repositories", domain.Admin, s.addRepositoryFromAPI)
	post(apiPrefix+"/repositories/:name/remove", domain.Admin, bodiless(s.removeRepositoryFromAPI))
}

// GET /settings/repositories
func (s *Server) showRepositories(c echo.Context) error {
	return s.renderRepositories(c, views.Repositories{})
}

func (s *Server) renderRepositories(c echo.Context, page views.Repositories) error {
	all, err := s.db.Repositories(c.Request().Context())
	if err != nil {
		return err
	}
	for _, r := range all {
		page.All = append(page.All, views.Repository{Name: r.Name, Location: r.Location, Remote: transport.IsURL(r.Location)})
	}
	return render(c, statusOf(page.Refusal), page)
}

// POST /settings/repositories gives a refused URL back only if it can hold no secret.
func (s *Server) addRepository(c echo.Context) error {
	name, url := field(c, "name"), field(c, "url")
	_, err := s.runner.AddRemote(c.Request().Context(), name, url)
	return backTo(c, views.RepositoriesPath, err, func(r *domain.Refusal) error {
		plain, _ := transport.ParseURL(url)
		return s.renderRepositories(c, views.Repositories{Refusal: r, Typed: views.Repository{Name: name, Location: plain}})
	})
}

// POST /settings/repositories/:name/remove
func (s *Server) removeRepository(c echo.Context) error {
	return backTo(c, views.RepositoriesPath, s.db.RemoveRepository(c.Request().Context(), param(c, "name")), func(r *domain.Refusal) error {
		return s.renderRepositories(c, views.Repositories{Refusal: r})
	})
}

// GET /api/v1/repositories
func (s *Server) listRepositories(c echo.Context) error {
	all, err := s.db.Repositories(c.Request().Context())
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, asList(all))
}

// asList keeps no items from being null in JSON.
func asList[T any](items []T) domain.List[T] { return items }

// POST /api/v1/repositories
func (s *Server) addRepositoryFromAPI(c echo.Context) error {
	var body struct {
		Name string `json:"name"`
		URL  string `json:"url"`
	}
	if err := readJSON(c, &body); err != nil {
		return err
	}
	if _, err := s.runner.AddRemote(c.Request().Context(), body.Name, body.URL); err != nil {
		return err
	}
	added, err := s.db.Repository(c.Request().Context(), body.Name)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusCreated, added)
}

// POST /api/v1/repositories/:name/remove
func (s *Server) removeRepositoryFromAPI(c echo.Context) error {
	if err := s.db.RemoveRepository(c.Request().Context(), param(c, "name")); err != nil {
		return err
	}
	return c.NoContent(http.StatusNoContent)
}
