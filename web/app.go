package web

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"chassis/static"
	"chassis/views"
)

// offline is the same for everybody, because the service worker keeps it.
func offline(c echo.Context) ([]byte, error) {
	var nobody views.Viewer
	return htmlOf(c.Request().Context(), views.Layout(nobody, views.Offline{}.Page(nobody)))
}

// GET /offline
func showOffline(c echo.Context) error {
	page, err := offline(c)
	if err != nil {
		return err
	}
	return c.HTMLBlob(http.StatusOK, page)
}

// GET /service-worker.js
func serveServiceWorker(c echo.Context) error {
	page, err := offline(c)
	if err != nil {
		return err
	}
	return c.Blob(http.StatusOK, static.Script.ContentType, static.ServiceWorker(page))
}

// GET /manifest.webmanifest keeps one address, by which an installed app looks for changes.
func serveManifest(c echo.Context) error {
	return c.Blob(http.StatusOK, "application/manifest+json", static.Manifest())
}
