package api

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/engine/agents"
	"github.com/torq-env/torq/engine/fault"
)

func (h *handlers) ListAgents(c echo.Context, space string) error {
	return answerList[wire.AgentList](c, h.wireAgent)(h.engine.Agents.List(ctx(c), caller(c, space)))
}

func (h *handlers) GetAgent(c echo.Context, space, name string) error {
	named := findNamed("agent", name, func(agent agents.Agent) bool { return agent.Name == name })
	return answer(c, http.StatusOK, h.wireAgent)(named(h.engine.Agents.List(ctx(c), caller(c, space))))
}

func (h *handlers) ChangeAgent(c echo.Context, space, name string) error {
	body, err := readBody[wire.AgentChange](c)
	if err != nil {
		return err
	} else if body.Labels == nil {
		return fault.Field("labels", `the field "labels" is required; send [] for none`)
	} else if err := h.engine.Agents.SetLabels(ctx(c), caller(c, space), name, body.Labels); err != nil {
		return err
	}
	return h.GetAgent(c, space, name)
}

func (h *handlers) CreateAgent(c echo.Context, space string) error {
	body, err := readBody[wire.AgentRequest](c)
	if err != nil {
		return err
	}
	request := agents.Request{Name: body.Name, Replace: body.Replace}
	// The engine keeps an agent's labels only for nil, and this route keeps them for an empty list too.
	if len(body.Labels) > 0 {
		request.Labels = body.Labels
	}
	return answer(c, http.StatusCreated, func(made agents.Created) wire.NewAgent {
		return wire.NewAgent{Name: made.Name, Labels: append([]string{}, made.Labels...), Token: made.Token}
	})(h.engine.Agents.Create(ctx(c), caller(c, space), request))
}

func (h *handlers) RemoveAgent(c echo.Context, space, name string, params wire.RemoveAgentParams) error {
	return done(c, h.engine.Agents.Remove(ctx(c), caller(c, space), name, params.Force))
}

func (h *handlers) wireAgent(agent agents.Agent) wire.Agent {
	if agent.BuiltIn {
		agent.Release = h.process.Version
	}
	return wire.Agent{
		Name: agent.Name, Status: agent.Status, BuiltIn: agent.BuiltIn,
		Labels: append([]string{}, agent.Labels...), FixedLabels: append([]string{}, agent.FixedLabels...),
		Processes: agent.Processes, Runs: agent.Runs, MaxRuns: agent.MaxRuns, Queued: agent.Queued,
		Version: agent.Release, SeenAt: timeOrNull(agent.SeenAt), Unconfined: agent.Unconfined, ETag: etag(agent.Version),
	}
}
