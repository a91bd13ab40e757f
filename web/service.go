package web

import (
	"context"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"chassis/domain"
	"chassis/static"
)

// GET /healthz is open to anyone, so it does not say where the database is.
func (s *Server) health(c echo.Context) error {
	if s.runner.Draining() {
		return errDraining
	}
	ctx, cancel := context.WithTimeout(c.Request().Context(), 3*time.Second)
	defer cancel()
	if s.db.Ping(ctx) != nil {
		return errNoDatabase
	}
	return c.JSON(http.StatusOK, map[string]string{"status": "ok"})
}

var errDraining = domain.Refuse(domain.Unavailable, "This node is draining.").Then("Use another.")

var errNoDatabase = domain.Refuse(domain.Unavailable, "The database does not answer.").Then("Run chassis doctor on the server.")

// GET /metrics
func (s *Server) metrics() echo.HandlerFunc {
	registry := prometheus.NewRegistry()
	registry.MustRegister(
		s.runner.Collector(), collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: "chassis_websockets", Help: "Open websockets of pages and streams."},
			func() float64 { return float64(s.sockets.Open()) }),
	)
	return echo.WrapHandler(promhttp.HandlerFor(registry, promhttp.HandlerOpts{DisableCompression: true}))
}

func serveAsset(asset static.Asset) echo.HandlerFunc {
	return func(c echo.Context) error {
		c.Response().Header().Set("Cache-Control", "public, max-age=31536000, immutable")
		return c.Blob(http.StatusOK, asset.ContentType, asset.Content)
	}
}
