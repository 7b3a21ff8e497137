package api

import (
	"cmp"
	"maps"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/engine"
)

func (h *handlers) UpdateEnvironment(c echo.Context, space, id string) error {
	return command(c, http.StatusAccepted, func(request wire.UpdateRequest) (engine.Environment, error) {
		return h.engine.Update(c.Request().Context(), caller(c, space), id, update(request))
	})
}

func (h *handlers) DryRunUpdate(c echo.Context, space, id string) error {
	request, err := readBody[wire.UpdateRequest](c)
	if err != nil {
		return err
	}
	return answer(c, http.StatusAccepted, wireInspection)(h.engine.DryRun(c.Request().Context(), caller(c, space), id, update(request)))
}

func update(request wire.UpdateRequest) engine.Update {
	asked := engine.Update{
		Inputs: request.Inputs, Latest: request.Latest, Run: request.Run, Snapshots: map[string]string{}, Shell: request.Shell,
		Consent: engine.Consent{Yes: request.Yes, Remove: request.Remove, AlreadyGone: request.AlreadyGone},
	}
	maps.Copy(asked.Snapshots, request.Stores)
	if file := request.File; file != nil {
		asked.File, asked.Source, asked.Snapshots[""] = cmp.Or(file.Path, "the blueprint"), file.Content, file.Snapshot
	}
	return asked
}

func (h *handlers) RollBackEnvironment(c echo.Context, space, id string) error {
	return command(c, http.StatusAccepted, func(request wire.RollbackRequest) (engine.Environment, error) {
		consent := engine.Consent{Yes: request.Yes, Remove: request.Remove, AlreadyGone: request.AlreadyGone}
		return h.engine.Rollback(c.Request().Context(), caller(c, space), id, request.To, consent)
	})
}

func (h *handlers) ListRevisions(c echo.Context, space, id string) error {
	return answer(c, http.StatusOK, func(revisions []engine.Revision) wire.RevisionList {
		return wire.RevisionList{Items: convertAll(revisions, func(r engine.Revision) wire.Revision {
			return wire.Revision{Number: r.Number, At: r.At, Actor: r.By, Kind: r.Kind, Summary: r.Summary, WasActive: r.Good}
		})}
	})(h.engine.Revisions(c.Request().Context(), caller(c, space), id))
}

func (h *handlers) FindDrift(c echo.Context, space, id string) error {
	request, err := readBody[wire.DriftRequest](c)
	if err != nil {
		return err
	}
	return answer(c, http.StatusAccepted, wireInspection)(h.engine.FindDrift(c.Request().Context(), caller(c, space), id, request.Shell))
}

func (h *handlers) FixDrift(c echo.Context, space, id string) error {
	return command(c, http.StatusAccepted, func(request wire.FixRequest) (engine.Environment, error) {
		return h.engine.FixDrift(c.Request().Context(), caller(c, space), id, engine.Consent{AlreadyGone: request.AlreadyGone})
	})
}

func (h *handlers) PreviewTeardown(c echo.Context, space, id string) error {
	request, err := readBody[wire.TeardownPlanRequest](c)
	if err != nil {
		return err
	}
	return answer(c, http.StatusAccepted, wireInspection)(h.engine.PreviewTeardown(c.Request().Context(), caller(c, space), id, request.Grain))
}

func (h *handlers) GetInspection(c echo.Context, space, id string, number int, params wire.GetInspectionParams) error {
	return answer(c, http.StatusOK, wireInspection)(h.engine.Inspection(c.Request().Context(), caller(c, space), id, number, patience(params.Wait)))
}

func wireInspection(inspection engine.Inspection) wire.Inspection {
	return wire.Inspection{
		Number: inspection.Number, Kind: inspection.Kind, At: inspection.At, Done: inspection.Done,
		Findings: convertAll(inspection.Findings, func(finding engine.Finding) wire.Finding {
			view := wire.Finding{Grain: finding.Grain, Verdict: finding.Verdict, Reason: finding.Reason}
			if finding.Plan != nil {
				view.Plan = new(wirePlan(*finding.Plan))
			}
			return view
		}),
	}
}

func wirePlan(plan engine.Plan) wire.Plan {
	return wire.Plan{
		Digest: plan.Digest, Waiting: plan.Waiting, BeforeStart: plan.BeforeStart, Removal: plan.Removal, ReplacesStale: plan.ReplacesStale,
		Text: plan.Text, JSON: plan.JSON,
		Changes: convertAll(plan.Changes, func(change engine.Change) wire.Change { return wire.Change(change) }),
	}
}
