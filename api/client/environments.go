package client

import (
	"context"
	"encoding/json"

	"github.com/torq-env/torq/api/wire"
)

const (
	// waitSeconds is below the idle timeout of common proxies.
	waitSeconds = 25
	pageSize    = 100
)

// Start launches an environment. Like every command here, it returns before the work is done.
func (c *Client) Start(ctx context.Context, request wire.LaunchRequest) (wire.Environment, error) {
	return decode[wire.Environment](c.raw.StartEnvironment(ctx, c.space, nil, request))
}

// StartOnce is Start that may be repeated: with the same key, it gives the first call's environment.
func (c *Client) StartOnce(ctx context.Context, key string, request wire.LaunchRequest) (wire.Environment, error) {
	return decode[wire.Environment](c.raw.StartEnvironment(ctx, c.space, &wire.StartEnvironmentParams{IdempotencyKey: key}, request))
}

// Environments lists all that pass the filters, newest first, through every page.
func (c *Client) Environments(ctx context.Context, params wire.ListEnvironmentsParams) ([]wire.Environment, error) {
	environments := []wire.Environment{}
	for params.Limit = pageSize; ; {
		page, err := decode[wire.EnvironmentPage](c.raw.ListEnvironments(ctx, c.space, &params))
		environments = append(environments, page.Items...)
		if params.Cursor = page.Next; err != nil || page.Next == "" {
			return environments, err
		}
	}
}

// Environment returns an environment as it is now.
func (c *Client) Environment(ctx context.Context, env string) (wire.Environment, error) {
	return decode[wire.Environment](c.raw.GetEnvironment(ctx, c.space, env, nil))
}

// Watch returns the environment when it has changed since it was seen, or unchanged after a while.
func (c *Client) Watch(ctx context.Context, seen wire.Environment) (wire.Environment, error) {
	params := wire.GetEnvironmentParams{After: seen.Sequence, Wait: waitSeconds}
	return decode[wire.Environment](c.raw.GetEnvironment(ctx, c.space, seen.ID, &params))
}

// End begins a teardown, or resumes one that failed.
func (c *Client) End(ctx context.Context, env string, request wire.EndRequest) (wire.Environment, error) {
	return decode[wire.Environment](c.raw.EndEnvironment(ctx, c.space, env, request))
}

// Cancel interrupts the environment's runs, and starts no more.
func (c *Client) Cancel(ctx context.Context, env string) (wire.Environment, error) {
	return decode[wire.Environment](c.raw.CancelEnvironment(ctx, c.space, env))
}

// Retry resumes a launch or a teardown from what failed.
func (c *Client) Retry(ctx context.Context, env string, request wire.RetryRequest) (wire.Environment, error) {
	return decode[wire.Environment](c.raw.RetryEnvironment(ctx, c.space, env, request))
}

// Extend moves the expiry later.
func (c *Client) Extend(ctx context.Context, env string, request wire.ExtendRequest) (wire.Environment, error) {
	return decode[wire.Environment](c.raw.ExtendEnvironment(ctx, c.space, env, request))
}

// Outputs returns the blueprint's outputs. The history records who revealed the sensitive ones.
func (c *Client) Outputs(ctx context.Context, env string, reveal bool) (wire.Values, error) {
	return decode[wire.Values](c.raw.GetOutputs(ctx, c.space, env, &wire.GetOutputsParams{Reveal: reveal}))
}

// Log returns the next part of the log.
func (c *Client) Log(ctx context.Context, env string, params wire.GetLogParams) (wire.Log, error) {
	return decode[wire.Log](c.raw.GetLog(ctx, c.space, env, &params))
}

// History returns what has happened to the environment, oldest first.
func (c *Client) History(ctx context.Context, env string) ([]wire.Event, error) {
	history, err := decode[wire.History](c.raw.GetHistory(ctx, c.space, env))
	return history.Items, err
}

// Plan returns a grain's newest plan.
func (c *Client) Plan(ctx context.Context, env, grain string) (wire.Plan, error) {
	return decode[wire.Plan](c.raw.GetPlan(ctx, c.space, env, grain))
}

// Approve has the plan that waits at a grain's gate applied.
func (c *Client) Approve(ctx context.Context, env, grain string, verdict wire.Verdict) (wire.Environment, error) {
	return decode[wire.Environment](c.raw.ApprovePlan(ctx, c.space, env, grain, verdict))
}

// Reject discards that plan, and fails the grain.
func (c *Client) Reject(ctx context.Context, env, grain string, verdict wire.Verdict) (wire.Environment, error) {
	return decode[wire.Environment](c.raw.RejectPlan(ctx, c.space, env, grain, verdict))
}

// State returns the last state that torq has of a grain, secrets and all. The history records who read it.
func (c *Client) State(ctx context.Context, env, grain string) (json.RawMessage, error) {
	return decode[json.RawMessage](c.raw.GetState(ctx, c.space, env, grain))
}

// StateVersions lists the versions of a grain's state, oldest first.
func (c *Client) StateVersions(ctx context.Context, env, grain string) ([]wire.StateVersion, error) {
	list, err := decode[wire.StateVersionList](c.raw.ListStateVersions(ctx, c.space, env, grain))
	return list.Items, err
}

// StateAt is State for any version.
func (c *Client) StateAt(ctx context.Context, env, grain string, version int) (json.RawMessage, error) {
	return decode[json.RawMessage](c.raw.GetStateVersion(ctx, c.space, env, grain, version))
}

// RestoreState makes a version the grain's current state. It starts no run.
func (c *Client) RestoreState(ctx context.Context, env, grain string, version int) (wire.Environment, error) {
	return decode[wire.Environment](c.raw.RestoreStateVersion(ctx, c.space, env, grain, version))
}
