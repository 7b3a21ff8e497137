package api

import (
	"net/http"
	"os"

	"github.com/labstack/echo/v4"

	"github.com/torq-env/torq/api/internal/jsonlist"
	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/engine"
)

func (h *handlers) GetServer(c echo.Context) error {
	return answer(c, http.StatusOK, h.describeServer)(h.engine.Load(ctx(c)))
}

func (h *handlers) StopServer(c echo.Context) error {
	request, err := readBody[wire.StopRequest](c)
	if err != nil {
		return err
	}
	load, err := h.engine.Load(ctx(c))
	if err != nil {
		return err
	}
	if request.IfIdle && load.Runs > 0 {
		return echo.NewHTTPError(http.StatusConflict, "the server has runs in flight")
	}
	h.process.Stop()
	return c.JSON(http.StatusAccepted, h.describeServer(load))
}

func (h *handlers) describeServer(load engine.Load) wire.Server {
	return wire.Server{
		Version: h.process.Version, PID: os.Getpid(), Local: h.process.Local, Stopping: h.process.Stopping(),
		StartedAt: h.process.StartedAt, Runs: load.Runs, RunsHere: load.RunsHere, RunsElsewhere: load.RunsElsewhere,
		Environments: jsonlist.Map(load.Live, wireLive), Overdue: jsonlist.Map(h.process.Overdue, wireLive),
	}
}

func wireLive(env engine.LiveEnvironment) wire.LiveEnvironment {
	return wire.LiveEnvironment{ID: env.ID, Name: env.Name, Status: wire.EnvironmentStatus(env.Status), ExpiresAt: timeOrNull(env.ExpiresAt)}
}
