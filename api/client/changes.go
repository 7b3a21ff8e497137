package client

import (
	"context"

	"github.com/torq-env/torq/api/wire"
)

// Update begins to deploy a new revision. If that would destroy grains without consent, the [Error]
// lists them in Removals.
func (c *Client) Update(ctx context.Context, env string, request wire.UpdateRequest) (wire.Environment, error) {
	return decode[wire.Environment](c.raw.UpdateEnvironment(ctx, c.space, env, request))
}

// Rollback begins to deploy an earlier revision again. It needs consent as [Client.Update] does.
func (c *Client) Rollback(ctx context.Context, env string, request wire.RollbackRequest) (wire.Environment, error) {
	return decode[wire.Environment](c.raw.RollBackEnvironment(ctx, c.space, env, request))
}

// Revisions lists an environment's revisions, oldest first.
func (c *Client) Revisions(ctx context.Context, env string) ([]wire.Revision, error) {
	return decodeItems[wire.RevisionList](c.raw.ListRevisions(ctx, c.space, env))
}

// DryRun begins to plan what an update would do. [Client.WatchInspection] gives the result.
func (c *Client) DryRun(ctx context.Context, env string, request wire.UpdateRequest) (wire.Inspection, error) {
	return decode[wire.Inspection](c.raw.DryRunUpdate(ctx, c.space, env, request))
}

// FindDrift begins to plan every grain as it was last applied. [Client.WatchInspection] gives the result.
func (c *Client) FindDrift(ctx context.Context, env string) (wire.Inspection, error) {
	return c.FindDriftWith(ctx, env, wire.DriftRequest{})
}

// FindDriftWith is [Client.FindDrift] with options.
func (c *Client) FindDriftWith(ctx context.Context, env string, request wire.DriftRequest) (wire.Inspection, error) {
	return decode[wire.Inspection](c.raw.FindDrift(ctx, c.space, env, request))
}

// FixDrift begins to apply the grains in which the last check found drift.
func (c *Client) FixDrift(ctx context.Context, env string) (wire.Environment, error) {
	return c.FixDriftWith(ctx, env, wire.FixRequest{})
}

// FixDriftWith is [Client.FixDrift] with options.
func (c *Client) FixDriftWith(ctx context.Context, env string, request wire.FixRequest) (wire.Environment, error) {
	return decode[wire.Environment](c.raw.FixDrift(ctx, c.space, env, request))
}

// PreviewTeardown begins to plan the destruction of one grain, or of all. [Client.WatchInspection]
// gives the result.
func (c *Client) PreviewTeardown(ctx context.Context, env string, request wire.TeardownPlanRequest) (wire.Inspection, error) {
	return decode[wire.Inspection](c.raw.PreviewTeardown(ctx, c.space, env, request))
}

// WatchInspection returns an inspection when it is done, or as it stands after 25 seconds.
func (c *Client) WatchInspection(ctx context.Context, env string, number int) (wire.Inspection, error) {
	return decode[wire.Inspection](c.raw.GetInspection(ctx, c.space, env, number, &wire.GetInspectionParams{Wait: waitSeconds}))
}
