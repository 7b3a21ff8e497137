package api

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/torq-env/torq/api/internal/jsonlist"
	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/engine/envs"
	"github.com/torq-env/torq/engine/gates"
)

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
