package api

import (
	"cmp"
	"maps"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/engine/envs"
	"github.com/torq-env/torq/engine/gates"
	"github.com/torq-env/torq/engine/inspections"
	"github.com/torq-env/torq/engine/updates"
)

func (h *handlers) UpdateEnvironment(c echo.Context, space, id string) error {
	return command(c, http.StatusAccepted, func(request wire.UpdateRequest) (envs.Environment, error) {
		return h.engine.Updates.Update(c.Request().Context(), caller(c, space), id, update(request))
	})
}

func (h *handlers) DryRunUpdate(c echo.Context, space, id string) error {
	request, err := readBody[wire.UpdateRequest](c)
	if err != nil {
		return err
	}
	return answer(c, http.StatusAccepted, wireInspection)(h.engine.Inspections.DryRun(c.Request().Context(), caller(c, space), id, update(request)))
}

func update(request wire.UpdateRequest) updates.Update {
	asked := updates.Update{
		Inputs: request.Inputs, Latest: request.Latest, Run: request.Run, Snapshots: map[string]string{}, Shell: request.Shell,
		Consent: updates.Consent{Yes: request.Yes, Remove: request.Remove, AlreadyGone: request.AlreadyGone},
	}
	maps.Copy(asked.Snapshots, request.Stores)
	if file := request.File; file != nil {
		asked.File, asked.Source, asked.Snapshots[""] = cmp.Or(file.Path, "the blueprint"), file.Content, file.Snapshot
	}
	return asked
}

func (h *handlers) RollBackEnvironment(c echo.Context, space, id string) error {
	return command(c, http.StatusAccepted, func(request wire.RollbackRequest) (envs.Environment, error) {
		consent := updates.Consent{Yes: request.Yes, Remove: request.Remove, AlreadyGone: request.AlreadyGone}
		return h.engine.Updates.Rollback(c.Request().Context(), caller(c, space), id, request.To, consent)
	})
}

func (h *handlers) ListRevisions(c echo.Context, space, id string) error {
	return answer(c, http.StatusOK, func(revisions []envs.Revision) wire.RevisionList {
		return wire.RevisionList{Items: convertAll(revisions, func(r envs.Revision) wire.Revision {
			return wire.Revision{Number: r.Number, At: r.At, Actor: r.By, Kind: r.Kind, Summary: r.Summary, WasActive: r.Good}
		})}
	})(h.engine.Envs.Revisions(c.Request().Context(), caller(c, space), id))
}

func (h *handlers) FindDrift(c echo.Context, space, id string) error {
	request, err := readBody[wire.DriftRequest](c)
	if err != nil {
		return err
	}
	return answer(c, http.StatusAccepted, wireInspection)(h.engine.Inspections.FindDrift(c.Request().Context(), caller(c, space), id, request.Shell))
}

func (h *handlers) FixDrift(c echo.Context, space, id string) error {
	return command(c, http.StatusAccepted, func(request wire.FixRequest) (envs.Environment, error) {
		return h.engine.Updates.FixDrift(c.Request().Context(), caller(c, space), id, updates.Consent{AlreadyGone: request.AlreadyGone})
	})
}

func (h *handlers) PreviewTeardown(c echo.Context, space, id string) error {
	request, err := readBody[wire.TeardownPlanRequest](c)
	if err != nil {
		return err
	}
	return answer(c, http.StatusAccepted, wireInspection)(h.engine.Inspections.PreviewTeardown(c.Request().Context(), caller(c, space), id, request.Grain))
}

func (h *handlers) GetInspection(c echo.Context, space, id string, number int, params wire.GetInspectionParams) error {
	return answer(c, http.StatusOK, wireInspection)(h.engine.Inspections.Get(c.Request().Context(), caller(c, space), id, number, patience(params.Wait)))
}

func wireInspection(inspection inspections.Inspection) wire.Inspection {
	return wire.Inspection{
		Number: inspection.Number, Kind: inspection.Kind, At: inspection.At, Done: inspection.Done,
		Findings: convertAll(inspection.Findings, func(finding inspections.Finding) wire.Finding {
			view := wire.Finding{Grain: finding.Grain, Verdict: finding.Verdict, Reason: finding.Reason}
			if finding.Plan != nil {
				view.Plan = new(wirePlan(*finding.Plan))
			}
			return view
		}),
	}
}

func wirePlan(plan gates.Plan) wire.Plan {
	return wire.Plan{
		Digest: plan.Digest, Waiting: plan.Waiting, BeforeStart: plan.Gate == gates.StartGate, Removal: plan.Gate == gates.RemovalGate, ReplacesStale: plan.ReplacesStale,
		Text: plan.Text, JSON: plan.JSON,
		Changes: convertAll(plan.Changes, func(change gates.Change) wire.Change { return wire.Change(change) }),
	}
}
