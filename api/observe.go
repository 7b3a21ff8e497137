package api

import (
	"log/slog"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/torq-env/torq/api/status"
)

var knownMethods = []string{http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete}

func newRequestMetric() *prometheus.HistogramVec {
	return prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name: "torq_http_request_duration_seconds", Help: "Requests that were answered. Polls and streams count their wait.",
		Buckets: []float64{.005, .025, .1, .5, 2.5, 10, 60},
	}, []string{"method", "route", "status"})
}

// observe logs and counts each request by its route's pattern. A path, a query or a body may hold a secret.
func (h *handlers) observe(requests *prometheus.HistogramVec) echo.MiddlewareFunc {
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			began := time.Now()
			if err := next(c); err != nil {
				c.Error(err)
			}
			took, method, code := time.Since(began), c.Request().Method, c.Response().Status
			if !slices.Contains(knownMethods, method) {
				method = "other"
			}
			requests.WithLabelValues(method, c.Path(), strconv.Itoa(code)).Observe(took.Seconds())
			h.process.Log.Log(ctx(c), logLevel(c), "request",
				"method", method, "route", c.Path(), "status", code, "caller", caller(c, "").Name, "duration", took.Round(time.Microsecond).String())
			return nil
		}
	}
}

// logLevel is debug for routine traffic (probes, agents' calls and long polls), unless it is refused.
func logLevel(c echo.Context) slog.Level {
	code := c.Response().Status
	routine := !strings.HasPrefix(c.Path(), "/api/") || c.Path() == prefix+"/server" || c.QueryParam("wait") != ""
	// 410 is how an agent's last renewal of a lease ends.
	if routine && (code < http.StatusBadRequest || code == http.StatusGone || code == http.StatusServiceUnavailable) {
		return slog.LevelDebug
	}
	return slog.LevelInfo
}

func recoverPanic(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) (err error) {
		defer status.Recover(&err, func() bool { return c.Response().Committed })
		return next(c)
	}
}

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
