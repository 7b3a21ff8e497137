package api

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/engine"
)

func (h *handlers) GetState(c echo.Context, space, id, grain string) error {
	state, err := h.engine.State(c.Request().Context(), caller(c, space), id, grain)
	if err != nil {
		return err
	}
	return c.JSONBlob(http.StatusOK, state)
}

func (h *handlers) GetStateVersion(c echo.Context, space, id, grain string, number int) error {
	state, err := h.engine.StateAt(c.Request().Context(), caller(c, space), id, grain, number)
	if err != nil {
		return err
	}
	return c.JSONBlob(http.StatusOK, state)
}

func (h *handlers) ListStateVersions(c echo.Context, space, id, grain string) error {
	return answer(c, http.StatusOK, func(versions []engine.StateVersion) wire.StateVersionList {
		return wire.StateVersionList{Items: convertAll(versions, func(v engine.StateVersion) wire.StateVersion {
			return wire.StateVersion{
				Version: v.Version, At: v.At, Lineage: v.Lineage, Serial: v.Serial, Current: v.Current, Recovery: v.Recovery,
				Resources: v.Resources, Strays: append([]string{}, v.Strays...),
			}
		})}
	})(h.engine.StateVersions(c.Request().Context(), caller(c, space), id, grain))
}

func (h *handlers) RestoreStateVersion(c echo.Context, space, id, grain string, number int) error {
	return answer(c, http.StatusAccepted, wireEnvironment)(h.engine.RestoreState(c.Request().Context(), caller(c, space), id, grain, number))
}
