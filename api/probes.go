package api

import (
	"net/http"

	"github.com/labstack/echo/v4"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

const (
	healthPath  = "/healthz"
	readyPath   = "/readyz"
	metricsPath = "/metrics"
	// maxScrapes keeps anonymous requests from taking all of the database's connections.
	maxScrapes = 4
)

// IsProbe reports whether a request is a health check or a scrape of metrics.
func IsProbe(request *http.Request) bool {
	path := request.URL.Path
	return path == healthPath || path == readyPath || path == metricsPath
}

// addProbes adds the routes for monitors, which need no token.
func (h *handlers) addProbes(router *echo.Echo, requests prometheus.Collector) {
	registry := prometheus.NewRegistry()
	registry.MustRegister(append(h.engine.Metrics(), requests, collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))...)
	router.GET(metricsPath, echo.WrapHandler(promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: maxScrapes})))
	methods := []string{http.MethodGet, http.MethodHead}
	router.Match(methods, healthPath, healthy)
	router.Match(methods, readyPath, h.ready)
}

func healthy(c echo.Context) error { return c.String(http.StatusOK, "ok\n") }

func (h *handlers) ready(c echo.Context) error {
	if h.process.Stopping() {
		return echo.NewHTTPError(http.StatusServiceUnavailable, "the server is stopping")
	}
	if err := h.engine.Ping(ctx(c)); err != nil {
		h.process.Log.Error("the database does not answer", "error", err)
		return echo.NewHTTPError(http.StatusServiceUnavailable, "the database does not answer; the server's log says why")
	}
	return healthy(c)
}
