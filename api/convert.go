package api

import (
	"net/http"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/engine/envs"
)

func wireEnvironment(env envs.Environment) wire.Environment {
	grains := make(map[string]wire.Grain, len(env.Grains))
	for position, g := range env.Grains {
		view := wire.Grain{
			Kind: g.Kind, Status: wire.GrainStatus(g.Status), Reason: g.Reason, Step: g.Step, Position: position,
			Agent: g.Agent, DependsOn: append([]string{}, g.DependsOn...), TFVersion: g.TFVersion, TGVersion: g.TGVersion,
			Repository: g.Repository, Commit: g.Commit, Drifted: g.Drifted, Leaving: g.Leaving,
			PlanDigest: g.PlanDigest, State: g.State, Resources: g.Resources, Warnings: g.Warnings, Outputs: g.Outputs,
		}
		if whole, isUnit := grains[g.UnitOf]; isUnit {
			if whole.Units == nil {
				whole.Units = map[string]wire.Grain{}
			}
			whole.Units[strings.TrimPrefix(g.Name, g.UnitOf+"/")], whole.Drifted = view, whole.Drifted || g.Drifted
			grains[g.UnitOf] = whole
		} else {
			grains[g.Name] = view
		}
	}
	return wire.Environment{
		ID: env.ID, Name: env.Name, Space: env.Space, Blueprint: env.Blueprint, Owner: env.Owner, ETag: etag(env.Version()), Repository: env.Repository, Commit: env.Commit,
		Status: wire.EnvironmentStatus(env.Status), Reason: env.Reason, Revision: env.Revision, Sequence: env.Sequence,
		CreatedAt: env.CreatedAt, ExpiresAt: timeOrNull(env.ExpiresAt), EndedAt: env.EndedAt,
		Change: env.Change, NewerCommits: env.NewerCommits, DriftInspection: env.LastDrift, DriftCheckedAt: env.CheckedAt,
		Labels: env.Labels, Warnings: env.Warnings, Instructions: env.Instructions,
		ShellVariables: env.ShellVariables, Inputs: env.Inputs, Outputs: env.Outputs, Grains: grains,
	}
}

func timeOrNull(t time.Time) *time.Time {
	if t.IsZero() {
		return nil
	}
	return &t
}

// convertAll never returns nil, so that an empty list is [] and not null.
func convertAll[From, To any](from []From, convert func(From) To) []To {
	to := make([]To, len(from))
	for i, item := range from {
		to[i] = convert(item)
	}
	return to
}

// answer sends a result as the wire has it, unless there is an error.
func answer[From, To any](c echo.Context, status int, convert func(From) To) func(From, error) error {
	return func(result From, err error) error {
		if err != nil {
			return err
		}
		setETag(c, result)
		return c.JSON(status, convert(result))
	}
}

// done answers a request that has no result.
func done(c echo.Context, err error) error {
	if err != nil {
		return err
	}
	return c.NoContent(http.StatusNoContent)
}
