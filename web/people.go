package web

import (
	"strings"

	"github.com/labstack/echo/v4"

	"chassis/domain"
	"chassis/views"
)

// GET /settings/people
func (s *Server) showPeople(c echo.Context) error { return s.renderPeople(c, views.People{}) }

func (s *Server) renderPeople(c echo.Context, page views.People) (err error) {
	if page.Users, err = s.db.Users(c.Request().Context()); err != nil {
		return err
	}
	return render(c, statusOf(page.Refusal), page)
}

func (s *Server) backToPeople(c echo.Context, path string, err error, typed domain.User) error {
	return backTo(c, path, err, func(r *domain.Refusal) error { return s.renderPeople(c, views.People{Typed: typed, Refusal: r}) })
}

// POST /settings/people
func (s *Server) addPerson(c echo.Context) error {
	user := domain.User{Name: field(c, "name"), Role: domain.Role(field(c, "role"))}
	err := s.needConfirmedSession(c)
	if err == nil {
		err = s.db.AddUser(c.Request().Context(), user.Name, user.Role, field(c, "password"))
	}
	return s.backToPeople(c, views.PeoplePath, err, user)
}

// POST /settings/people/:name/role
func (s *Server) setRole(c echo.Context) error {
	name, role, next := param(c, "name"), domain.Role(field(c, "role")), views.PeoplePath
	if name == callerOf(c).Name && role != domain.Admin {
		next = "/settings" // This section is no longer theirs.
	}
	err := s.needConfirmedSession(c)
	if err == nil {
		err = s.db.SetRole(c.Request().Context(), name, role)
	}
	return s.backToPeople(c, next, err, domain.User{})
}

// POST /settings/people/:name/remove
func (s *Server) removePerson(c echo.Context) error {
	name := param(c, "name")
	err := s.needConfirmedSession(c)
	if strings.EqualFold(name, callerOf(c).Name) {
		// The last user could otherwise lock everyone out from a page.
		err = domain.Refuse(domain.Conflict, "You cannot remove yourself here.").Then("Ask another admin, or use `chassis user remove`.")
	}
	if err == nil {
		err = s.db.RemoveUser(c.Request().Context(), name)
	}
	return s.backToPeople(c, views.PeoplePath, err, domain.User{})
}
