package web

import (
	"cmp"
	"net/http"
	"strconv"

	"github.com/labstack/echo/v4"

	"chassis/domain"
	"chassis/views"
)

func (s *Server) mountInsights(get mounter) {
	get(views.InsightsPath, domain.Viewer, func(c echo.Context) error {
		page, err := s.insights(c)
		if err != nil {
			return err
		}
		return render(c, http.StatusOK, page)
	})
	get(apiPrefix+"/insights", domain.Viewer, taking(func(c echo.Context) error {
		page, err := s.insights(c)
		if err != nil {
			return err
		}
		return c.JSON(http.StatusOK, page.Insights)
	}, "days", "profile"))
	get(views.NodesPath, domain.Viewer, s.showNodes)
	get(apiPrefix+"/nodes", domain.Viewer, s.listNodes)
}

func (s *Server) insights(c echo.Context) (page views.Insights, err error) {
	period, err := oneOf(c, "days", views.Periods()...)
	if err != nil {
		return page, err
	}
	days, _ := strconv.Atoi(cmp.Or(period, "30")) // it is one of the periods
	page.Profile = domain.Printable(c.QueryParam("profile"))
	page.Insights, err = s.runner.Insights(c.Request().Context(), days, page.Profile)
	return page, err
}

// GET /settings/nodes
func (s *Server) showNodes(c echo.Context) error {
	nodes, err := s.db.Nodes(c.Request().Context())
	if err != nil {
		return err
	}
	return render(c, http.StatusOK, views.Nodes{Own: s.runner.Node(), All: nodes})
}

// GET /api/v1/nodes
func (s *Server) listNodes(c echo.Context) error {
	nodes, err := s.db.Nodes(c.Request().Context())
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, nodes)
}
