package web

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"chassis/domain"
	"chassis/views"
)

func (s *Server) mountWatchdog(get, post mounter) {
	get(views.WatchdogPath, domain.Viewer, s.showWatchdog)
	post(views.WatchdogPath+"/scan", domain.Member, s.scanFromPage)
	post(views.WatchdogPath+"/:id/dismiss", domain.Member, s.dismissFinding(backToWatchdog))
	get(apiPrefix+"/watchdog", domain.Viewer, s.readWatchdog)
	post(apiPrefix+"/watchdog/scan", domain.Member, s.scanFromAPI)
	post(apiPrefix+"/watchdog/:id/dismiss", domain.Member, bodiless(s.dismissFinding(s.readWatchdog)))
}

func backToWatchdog(c echo.Context) error { return c.Redirect(http.StatusSeeOther, views.WatchdogPath) }

// GET /watchdog
func (s *Server) showWatchdog(c echo.Context) error {
	report, err := s.runner.Findings(c.Request().Context())
	if err != nil {
		return err
	}
	return render(c, http.StatusOK, views.Watchdog{Report: report})
}

// GET /api/v1/watchdog
func (s *Server) readWatchdog(c echo.Context) error {
	report, err := s.runner.Findings(c.Request().Context())
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, report)
}

// POST /watchdog/scan
func (s *Server) scanFromPage(c echo.Context) error {
	report, err := s.runner.Scan(c.Request().Context(), false)
	if err != nil {
		return err
	} else if len(report.Unreadable) > 0 {
		return render(c, http.StatusOK, views.Watchdog{Report: report})
	}
	return backToWatchdog(c)
}

// POST /api/v1/watchdog/scan
func (s *Server) scanFromAPI(c echo.Context) error {
	var body struct {
		DryRun bool `json:"dry_run"`
	}
	if err := readJSON(c, &body); err != nil {
		return err
	}
	report, err := s.runner.Scan(c.Request().Context(), body.DryRun)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, report)
}

// POST /watchdog/:id/dismiss, and the same in the API
func (s *Server) dismissFinding(reply echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		if err := s.db.DismissFinding(c.Request().Context(), param(c, "id"), callerOf(c).Name); err != nil {
			return err
		}
		return reply(c)
	}
}
