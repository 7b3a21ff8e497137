package client

import (
	"context"
	"encoding/json"

	"github.com/torq-env/torq/api/wire"
)

// Runs lists a grain's last 20 runs with their steps, newest first.
func (c *Client) Runs(ctx context.Context, env, grain string) ([]wire.Run, error) {
	return decodeItems[wire.RunList](c.raw.ListRuns(ctx, c.space, env, grain))
}

// Inbox lists what waits for approval in the space, from the oldest environment on.
func (c *Client) Inbox(ctx context.Context) (wire.Inbox, error) {
	return decode[wire.Inbox](c.raw.GetInbox(ctx, c.space))
}

// Plan returns a grain's newest plan.
func (c *Client) Plan(ctx context.Context, env, grain string) (wire.Plan, error) {
	return decode[wire.Plan](c.raw.GetPlan(ctx, c.space, env, grain))
}

// Approve lets a grain that waits for approval go on: it starts, or its plan is applied.
func (c *Client) Approve(ctx context.Context, env, grain string, verdict wire.Verdict) (wire.Environment, error) {
	return decode[wire.Environment](c.raw.ApprovePlan(ctx, c.space, env, grain, verdict))
}

// Reject refuses what a grain waits for, and so fails the grain.
func (c *Client) Reject(ctx context.Context, env, grain string, verdict wire.Verdict) (wire.Environment, error) {
	return decode[wire.Environment](c.raw.RejectPlan(ctx, c.space, env, grain, verdict))
}

// State returns a grain's current Terraform state, with its secrets in clear. The history records who read it.
func (c *Client) State(ctx context.Context, env, grain string) (json.RawMessage, error) {
	return decode[json.RawMessage](c.raw.GetState(ctx, c.space, env, grain))
}

// StateVersions lists the versions of a grain's state, oldest first.
func (c *Client) StateVersions(ctx context.Context, env, grain string) ([]wire.StateVersion, error) {
	return decodeItems[wire.StateVersionList](c.raw.ListStateVersions(ctx, c.space, env, grain))
}

// StateAt is [Client.State] for one of the [Client.StateVersions].
func (c *Client) StateAt(ctx context.Context, env, grain string, version int) (json.RawMessage, error) {
	return decode[json.RawMessage](c.raw.GetStateVersion(ctx, c.space, env, grain, version))
}

// RestoreState makes a version the grain's current state. It starts no run.
func (c *Client) RestoreState(ctx context.Context, env, grain string, version int) (wire.Environment, error) {
	return decode[wire.Environment](c.raw.RestoreStateVersion(ctx, c.space, env, grain, version))
}
