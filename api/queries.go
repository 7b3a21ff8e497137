package api

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/torq-env/torq/api/internal/jsonlist"
	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/engine/envs"
	"github.com/torq-env/torq/engine/gates"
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
	return answer(c, http.StatusOK, func(log envs.Log) wire.Log {
		return wire.Log{Entries: jsonlist.Map(log.Entries, wireLogEntry), Next: log.Next, Busy: log.Busy}
	})(h.engine.Envs.Log(ctx(c), caller(c, space), id, params.Grain, params.After, waitTimeout(params.Wait)))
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

func (h *handlers) ListRuns(c echo.Context, space, id, grain string) error {
	return answerList[wire.RunList](c, func(run envs.Run) wire.Run {
		return wire.Run{
			ID: run.ID, Action: run.Action, Agent: run.Agent, Outcome: run.Outcome,
			QueuedAt: run.QueuedAt, StartedAt: timeOrNull(run.StartedAt), EndedAt: timeOrNull(run.EndedAt),
			Steps: jsonlist.Map(run.Steps, func(step envs.Step) wire.Step {
				return wire.Step{Name: step.Name, StartedAt: step.StartedAt, EndedAt: timeOrNull(step.EndedAt)}
			}),
		}
	})(h.engine.Envs.Runs(ctx(c), caller(c, space), id, grain))
}

func (h *handlers) GetInbox(c echo.Context, space string) error {
	inbox, err := h.engine.Gates.Inbox(ctx(c), caller(c, space))
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, wire.Inbox{More: inbox.More, Items: jsonlist.Map(inbox.Questions, func(q gates.Question) wire.Question {
		return wire.Question{
			EnvironmentID: q.EnvironmentID, Environment: q.Environment, Owner: q.Owner, Grain: q.Grain, Digest: q.Digest,
			Since: q.Since, BeforeStart: q.Gate == gates.StartGate, Removal: q.Gate == gates.RemovalGate, Message: q.Message, Refusal: q.Refusal,
		}
	})})
}
