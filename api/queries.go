package api

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/torq-env/torq/api/internal/jsonlist"
	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/engine/envs"
)

func (h *handlers) GetEnvironment(c echo.Context, space, id string, params wire.GetEnvironmentParams) error {
	return answer(c, http.StatusOK, wireEnvironment)(h.engine.Envs.Watch(ctx(c), caller(c, space), id, params.After, waitTimeout(params.Wait)))
}

func (h *handlers) GetOutputs(c echo.Context, space, id string, params wire.GetOutputsParams) error {
	outputs, err := h.engine.Envs.Outputs(ctx(c), caller(c, space), id, params.Reveal)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, outputs)
}

func (h *handlers) GetLog(c echo.Context, space, id string, params wire.GetLogParams) error {
	log, err := h.engine.Envs.Log(ctx(c), caller(c, space), id, params.Grain, params.After, waitTimeout(params.Wait))
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, wire.Log{Entries: jsonlist.Map(log.Entries, wireLogEntry), Next: log.Next, Busy: log.Busy})
}

func wireLogEntry(entry envs.LogEntry) wire.LogEntry {
	return wire.LogEntry{At: entry.At, Grain: entry.Grain, Stream: string(entry.Stream), Text: entry.Text}
}

func (h *handlers) GetHistory(c echo.Context, space, id string) error {
	return answerList[wire.History](c, func(e envs.Event) wire.Event {
		return wire.Event{At: e.At, Actor: e.Actor, Kind: e.Kind, Grain: e.Grain, Message: e.Message, Revision: e.Revision}
	})(h.engine.Envs.History(ctx(c), caller(c, space), id))
}

func (h *handlers) GetPlan(c echo.Context, space, id, grain string) error {
	return answer(c, http.StatusOK, wirePlan)(h.engine.Gates.Plan(ctx(c), caller(c, space), id, grain))
}
