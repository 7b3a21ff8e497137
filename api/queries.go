package api

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/engine/envs"
)

func (h *handlers) GetEnvironment(c echo.Context, space, id string, params wire.GetEnvironmentParams) error {
	return answer(c, http.StatusOK, wireEnvironment)(h.engine.Envs.Watch(c.Request().Context(), caller(c, space), id, params.After, patience(params.Wait)))
}

func (h *handlers) GetOutputs(c echo.Context, space, id string, params wire.GetOutputsParams) error {
	outputs, err := h.engine.Envs.Outputs(c.Request().Context(), caller(c, space), id, params.Reveal)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, outputs)
}

func (h *handlers) GetLog(c echo.Context, space, id string, params wire.GetLogParams) error {
	log, err := h.engine.Envs.Log(c.Request().Context(), caller(c, space), id, params.Grain, params.After, patience(params.Wait))
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, wire.Log{Entries: convertAll(log.Entries, wireLogEntry), Next: log.Next, Busy: log.Busy})
}

func wireLogEntry(entry envs.LogEntry) wire.LogEntry {
	return wire.LogEntry{At: entry.At, Grain: entry.Grain, Stream: string(entry.Stream), Text: entry.Text}
}

func (h *handlers) GetHistory(c echo.Context, space, id string) error {
	events, err := h.engine.Envs.History(c.Request().Context(), caller(c, space), id)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, wire.History{Items: convertAll(events, func(event envs.Event) wire.Event {
		return wire.Event{At: event.At, Actor: event.Actor, Kind: event.Kind, Grain: event.Grain, Message: event.Message, Revision: event.Revision}
	})})
}

func (h *handlers) GetPlan(c echo.Context, space, id, grain string) error {
	return answer(c, http.StatusOK, wirePlan)(h.engine.Gates.Plan(c.Request().Context(), caller(c, space), id, grain))
}
