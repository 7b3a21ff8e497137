// Package api serves torq's REST API, /api/v1, as openapi.yaml describes it. Handlers only translate:
// the engine decides, and its errors become HTTP statuses in one place.
package api

import (
	_ "embed"
	"log/slog"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/torq-env/torq/api/internal/agentapi"
	"github.com/torq-env/torq/api/internal/routes"
	"github.com/torq-env/torq/api/torque"
	"github.com/torq-env/torq/engine"
)

//go:embed openapi.yaml
var description []byte

const prefix = "/api/v1"

// Process is the server that the API is part of.
type Process struct {
	Version   string
	Local     bool
	StartedAt time.Time
	// Overdue lists the environments that had expired, and not ended, by then.
	Overdue []engine.LiveEnvironment
	// Stop begins a graceful stop, and Stopping tells whether one has begun.
	Stop     func()
	Stopping func() bool
	Log      *slog.Logger
}

type handlers struct {
	engine  *engine.Engine
	process Process
}

// New returns the handler of every route.
func New(e *engine.Engine, process Process) http.Handler {
	h := &handlers{engine: e, process: process}
	router := echo.New()
	router.HTTPErrorHandler = h.writeProblem
	requests := newRequestMetric()
	router.Use(h.observe(requests), recoverPanic, privateHeaders, h.routeTorque(), h.authorize)
	h.addProbes(router, requests)
	router.GET(prefix+"/openapi.yaml", func(c echo.Context) error { return c.Blob(http.StatusOK, "application/yaml", description) })
	router.POST(agentapi.Prefix+"*", echo.WrapHandler(agentapi.New(e, process.Version, process.Log)))
	h.addIssuer(router)
	routes.RegisterHandlersWithBaseURL(router, h, prefix)
	return router
}

// Serves reports whether a request is for the API, as opposed to a web page.
func Serves(request *http.Request) bool {
	below := func(root string) bool { return strings.HasPrefix(request.URL.Path, root) }
	return IsProbe(request) || below("/api/") || below(agentapi.Prefix) || below("/.well-known/")
}

func privateHeaders(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		c.Response().Header().Set(echo.HeaderXContentTypeOptions, "nosniff")
		c.Response().Header().Set(echo.HeaderCacheControl, "no-store")
		return next(c)
	}
}

// versioned matches the paths that are torq's own. Torque's have no version.
var versioned = regexp.MustCompile(`^/api/v\d+(/|$)`)

// routeTorque sends Torque's routes to their adapter, which authorizes them itself. They are logged and counted like
// the rest.
func (h *handlers) routeTorque() echo.MiddlewareFunc {
	adapter := torque.New(h.engine, h.authenticate, h.process.Log)
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			request := c.Request()
			if !strings.HasPrefix(request.URL.Path, "/api/") || versioned.MatchString(request.URL.Path) {
				return next(c)
			}
			if holder, err := h.authenticate(request); err == nil {
				c.Set(callerKey, holder)
			}
			adapter.ServeHTTP(c.Response(), request)
			// A redirect's pattern is the caller's own path, which must not become a label of the metrics.
			c.SetPath("/api/")
			if c.Response().Status/100 != 3 {
				c.SetPath(request.Pattern[strings.IndexByte(request.Pattern, ' ')+1:])
			}
			return nil
		}
	}
}
