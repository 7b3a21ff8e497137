package api

import (
	"net/http"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/torq-env/torq/api/internal/jsonlist"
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
		if parent, isUnit := grains[g.UnitOf]; isUnit {
			if parent.Units == nil {
				parent.Units = map[string]wire.Grain{}
			}
			parent.Units[strings.TrimPrefix(g.Name, g.UnitOf+"/")] = view
			parent.Drifted = parent.Drifted || g.Drifted
			grains[g.UnitOf] = parent
		} else {
			grains[g.Name] = view
		}
	}
	return wire.Environment{
		ID: env.ID, Name: env.Name, Space: env.Space, Blueprint: env.Blueprint, Owner: env.Owner, ETag: etag(env.Version()),
		Repository: env.Repository, Commit: env.Commit,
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

// answer returns a function that takes an engine call's results, and replies with the converted value or returns the
// error.
func answer[From, To any](c echo.Context, code int, convert func(From) To) func(From, error) error {
	return func(result From, err error) error {
		if err != nil {
			return err
		}
		setETag(c, result)
		return c.JSON(code, convert(result))
	}
}

// answerList is answer for a reply that is only a list.
func answerList[List ~itemList[To], From, To any](c echo.Context, convert func(From) To) func([]From, error) error {
	return answer(c, http.StatusOK, func(items []From) List { return List{Items: jsonlist.Map(items, convert)} })
}

type itemList[T any] = struct {
	Items []T `json:"items"`
}

// command reads the request's body, passes it to do, and answers with the result.
func command[Body, From, To any](c echo.Context, code int, convert func(From) To, do func(Body) (From, error)) error {
	body, err := readBody[Body](c)
	if err != nil {
		return err
	}
	return answer(c, code, convert)(do(body))
}

// done answers a request that has no result.
func done(c echo.Context, err error) error {
	if err != nil {
		return err
	}
	return c.NoContent(http.StatusNoContent)
}
