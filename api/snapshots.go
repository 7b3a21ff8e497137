package api

import (
	"net/http"

	"github.com/labstack/echo/v4"
)

func (h *handlers) FindSnapshot(c echo.Context, space, digest string) error {
	stored, err := h.engine.Sources.HasSnapshot(ctx(c), caller(c, space), digest)
	if err == nil && !stored {
		return c.NoContent(http.StatusNotFound)
	}
	return done(c, err)
}

func (h *handlers) PutSnapshot(c echo.Context, space, digest string) error {
	return done(c, h.engine.Sources.AddSnapshot(ctx(c), caller(c, space), digest, c.Request().Body))
}
