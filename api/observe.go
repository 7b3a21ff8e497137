package api

import (
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/prometheus/client_golang/prometheus"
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
			took, method, status := time.Since(began), c.Request().Method, c.Response().Status
			if !slices.Contains(knownMethods, method) {
				method = "other"
			}
			requests.WithLabelValues(method, c.Path(), strconv.Itoa(status)).Observe(took.Seconds())
			h.process.Log.Log(c.Request().Context(), logLevel(c), "request",
				"method", method, "route", c.Path(), "status", status, "caller", caller(c, "").Name, "duration", took.Round(time.Microsecond).String())
			return nil
		}
	}
}

// logLevel is debug for what machines ask all day: probes, agents' calls and polls, unless they are refused.
func logLevel(c echo.Context) slog.Level {
	status := c.Response().Status
	routine := !strings.HasPrefix(c.Path(), "/api/") || c.Path() == prefix+"/server" || c.QueryParam("wait") != ""
	// 410 is how an agent's last renewal of a lease ends.
	if routine && (status < http.StatusBadRequest || status == http.StatusGone || status == http.StatusServiceUnavailable) {
		return slog.LevelDebug
	}
	return slog.LevelInfo
}

// survivePanic makes a handler's panic its error. A reply that has begun is cut off, so that it cannot pass for whole.
func survivePanic(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) (err error) {
		defer func() {
			cause := recover()
			if cause == nil {
				return
			}
			if abort, _ := cause.(error); c.Response().Committed || errors.Is(abort, http.ErrAbortHandler) {
				panic(cause)
			}
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}()
		return next(c)
	}
}
