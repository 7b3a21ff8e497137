package api

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/engine/states"
)

func (h *handlers) GetState(c echo.Context, space, id, grain string) error {
	state, err := h.engine.Envs.State(ctx(c), caller(c, space), id, grain)
	if err != nil {
		return err
	}
	return c.JSONBlob(http.StatusOK, state)
}

func (h *handlers) GetStateVersion(c echo.Context, space, id, grain string, number int) error {
	state, err := h.engine.Envs.StateAt(ctx(c), caller(c, space), id, grain, number)
	if err != nil {
		return err
	}
	return c.JSONBlob(http.StatusOK, state)
}

func (h *handlers) ListStateVersions(c echo.Context, space, id, grain string) error {
	return answerList[wire.StateVersionList](c, func(v states.Version) wire.StateVersion {
		return wire.StateVersion{
			Version: v.Version, At: v.At, Lineage: v.Lineage, Serial: v.Serial, Current: v.Current, Recovery: v.Recovery,
			Resources: v.Resources, Strays: append([]string{}, v.UntrackedResources...),
		}
	})(h.engine.Envs.StateVersions(ctx(c), caller(c, space), id, grain))
}

func (h *handlers) RestoreStateVersion(c echo.Context, space, id, grain string, number int) error {
	return answer(c, http.StatusAccepted, wireEnvironment)(h.engine.Envs.RestoreState(ctx(c), caller(c, space), id, grain, number))
}
