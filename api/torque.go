package api

import (
	"regexp"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/torq-env/torq/api/torque"
)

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
