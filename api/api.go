// Package api serves torq's REST API, /api/v1, as openapi.yaml describes it. Handlers only translate:
// the engine decides, and its errors become HTTP statuses in one place.
package api

import (
	_ "embed"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/torq-env/torq/api/internal/routes"
	"github.com/torq-env/torq/engine"
)

//go:embed openapi.yaml
var description []byte

const (
	prefix = "/api/v1"
	// callerKey holds the name of the token's holder in a request's context.
	callerKey = "caller"
)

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
func New(environments *engine.Engine, process Process) http.Handler {
	h := &handlers{engine: environments, process: process}
	router := echo.New()
	router.HTTPErrorHandler = h.writeProblem
	router.Use(h.authenticate)
	router.GET(prefix+"/openapi.yaml", func(c echo.Context) error { return c.Blob(http.StatusOK, "application/yaml", description) })
	routes.RegisterHandlersWithBaseURL(router, h, prefix)
	return router
}

func (h *handlers) authenticate(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		header := c.Response().Header()
		header.Set(echo.HeaderXContentTypeOptions, "nosniff")
		header.Set(echo.HeaderCacheControl, "no-store")
		scheme, token, _ := strings.Cut(c.Request().Header.Get(echo.HeaderAuthorization), " ")
		name, ok := h.engine.Authenticate(strings.TrimSpace(token))
		if !ok || !strings.EqualFold(scheme, "Bearer") {
			header.Set(echo.HeaderWWWAuthenticate, "Bearer")
			return echo.NewHTTPError(http.StatusUnauthorized,
				"the token is missing or wrong; set TORQ_TOKEN, or send `Authorization: Bearer`, with the one in the server's server.json")
		}
		c.Set(callerKey, name)
		return next(c)
	}
}

func caller(c echo.Context, space string) engine.Caller {
	name, _ := c.Get(callerKey).(string)
	return engine.Caller{Name: name, Space: space}
}
