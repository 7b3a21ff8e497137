package api

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/engine"
)

func (h *handlers) ListAgents(c echo.Context, space string) error {
	return answer(c, http.StatusOK, func(agents []engine.Agent) wire.AgentList {
		return wire.AgentList{Items: convertAll(agents, h.wireAgent)}
	})(h.engine.Agents(c.Request().Context(), caller(c, space)))
}

func (h *handlers) CreateAgent(c echo.Context, space string) error {
	body, err := readBody[wire.AgentRequest](c)
	if err != nil {
		return err
	}
	request := engine.AgentRequest{Name: body.Name, Labels: body.Labels, Replace: body.Replace}
	return answer(c, http.StatusCreated, func(made engine.NewAgent) wire.NewAgent {
		return wire.NewAgent{Name: made.Name, Labels: append([]string{}, made.Labels...), Token: made.Token}
	})(h.engine.CreateAgent(c.Request().Context(), caller(c, space), request))
}

func (h *handlers) RemoveAgent(c echo.Context, space, name string, params wire.RemoveAgentParams) error {
	return done(c, h.engine.RemoveAgent(c.Request().Context(), caller(c, space), name, params.Force))
}

func (h *handlers) wireAgent(agent engine.Agent) wire.Agent {
	if agent.BuiltIn {
		agent.Release = h.process.Version
	}
	return wire.Agent{
		Name: agent.Name, Status: agent.Status, BuiltIn: agent.BuiltIn,
		Labels: append([]string{}, agent.Labels...), FixedLabels: append([]string{}, agent.FixedLabels...),
		Processes: agent.Processes, Runs: agent.Runs, MaxRuns: agent.MaxRuns, Queued: agent.Queued,
		Version: agent.Release, SeenAt: timeOrNull(agent.SeenAt),
	}
}
