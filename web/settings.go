package web

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"chassis/views"
)

// GET /settings
func showSettings(c echo.Context) error { return render(c, http.StatusOK, views.Settings{}) }
