package client

import (
	"context"

	"github.com/torq-env/torq/api/wire"
)

// Update makes a new revision. If that would destroy grains without consent, the [Error] lists them in Removals.
func (c *Client) Update(ctx context.Context, env string, request wire.UpdateRequest) (wire.Environment, error) {
	return decode[wire.Environment](c.raw.UpdateEnvironment(ctx, c.space, env, request))
}

// Rollback makes a new revision from an earlier one. It needs consent as Update does.
func (c *Client) Rollback(ctx context.Context, env string, request wire.RollbackRequest) (wire.Environment, error) {
	return decode[wire.Environment](c.raw.RollBackEnvironment(ctx, c.space, env, request))
}

// Revisions lists an environment's revisions, oldest first.
func (c *Client) Revisions(ctx context.Context, env string) ([]wire.Revision, error) {
	list, err := decode[wire.RevisionList](c.raw.ListRevisions(ctx, c.space, env))
	return list.Items, err
}

// DryRun begins to plan what an update would do.
func (c *Client) DryRun(ctx context.Context, env string, request wire.UpdateRequest) (wire.Inspection, error) {
	return decode[wire.Inspection](c.raw.DryRunUpdate(ctx, c.space, env, request))
}

// FindDrift begins to plan every grain as it was last applied.
func (c *Client) FindDrift(ctx context.Context, env string) (wire.Inspection, error) {
	return decode[wire.Inspection](c.raw.FindDrift(ctx, c.space, env))
}

// FixDrift applies the grains in which the last look found drift.
func (c *Client) FixDrift(ctx context.Context, env string) (wire.Environment, error) {
	return decode[wire.Environment](c.raw.FixDrift(ctx, c.space, env))
}

// PreviewTeardown begins to plan the destruction of a grain, or with "" of all.
func (c *Client) PreviewTeardown(ctx context.Context, env, grain string) (wire.Inspection, error) {
	return decode[wire.Inspection](c.raw.PreviewTeardown(ctx, c.space, env, wire.TeardownPlanRequest{Grain: grain}))
}

// WatchInspection returns an inspection when it is done, or as it stands after a while.
func (c *Client) WatchInspection(ctx context.Context, env string, number int) (wire.Inspection, error) {
	return decode[wire.Inspection](c.raw.GetInspection(ctx, c.space, env, number, &wire.GetInspectionParams{Wait: waitSeconds}))
}
