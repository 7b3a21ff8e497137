package client

import (
	"context"
	"encoding/json"
	"errors"
	"io"

	"github.com/torq-env/torq/api/wire"
)

// waitSeconds is how long the server may hold a request for news. It is below the idle timeout of common proxies.
const waitSeconds = 25

// Start launches an environment from the catalog, or from a file that the request holds. It returns
// before the work is done; see [Client.Watch].
func (c *Client) Start(ctx context.Context, request wire.LaunchRequest) (wire.Environment, error) {
	return decode[wire.Environment](c.raw.StartEnvironment(ctx, c.space, nil, request))
}

// StartOnce is [Client.Start] with an idempotency key: repeated with the same key and request, it
// returns the first call's environment.
func (c *Client) StartOnce(ctx context.Context, key string, request wire.LaunchRequest) (wire.Environment, error) {
	return decode[wire.Environment](c.raw.StartEnvironment(ctx, c.space, &wire.StartEnvironmentParams{IdempotencyKey: key}, request))
}

// UploadSnapshot sends a tree of files for a launch or an update to use, unless the server has it.
// The digest and the archive come from [github.com/torq-env/torq/grain/source.Pack].
func (c *Client) UploadSnapshot(ctx context.Context, digest string, archive io.Reader) error {
	err := decodeError(c.raw.FindSnapshot(ctx, c.space, digest))
	// A reply to HEAD has no body, so the upload is left to explain any refusal.
	if refusal := (*Error)(nil); errors.As(err, &refusal) {
		err = decodeError(c.raw.PutSnapshotWithBody(ctx, c.space, digest, "application/octet-stream", io.NopCloser(archive)))
	}
	return err
}

// Environments lists the environments that pass the filters, newest first. It reads every page, or
// stops at params.Limit environments.
func (c *Client) Environments(ctx context.Context, params wire.ListEnvironmentsParams) ([]wire.Environment, error) {
	return readPages(params.Limit, func(size int) ([]wire.Environment, bool, error) {
		params.Limit = size
		page, err := decode[wire.EnvironmentPage](c.raw.ListEnvironments(ctx, c.space, &params))
		params.Cursor = page.Next
		return page.Items, page.Next != "", err
	})
}

// EachEnvironment is [Client.Environments] for a list that may not fit in memory. It holds a few megabytes of it at a
// time, and stops at visit's first error.
func (c *Client) EachEnvironment(ctx context.Context, params wire.ListEnvironmentsParams, visit func(wire.Environment) error) error {
	params.ShortPages = true
	_, err := readPages(params.Limit, func(size int) ([]struct{}, bool, error) {
		params.Limit = size
		page, err := decode[wire.EnvironmentPage](c.raw.ListEnvironments(ctx, c.space, &params))
		for i := 0; i < len(page.Items) && err == nil; i++ {
			err = visit(page.Items[i])
		}
		params.Cursor = page.Next
		return make([]struct{}, len(page.Items)), page.Next != "", err
	})
	return err
}

// Environment returns an environment as it is now.
func (c *Client) Environment(ctx context.Context, env string) (wire.Environment, error) {
	return decode[wire.Environment](c.raw.GetEnvironment(ctx, c.space, env, nil))
}

// Watch waits until the environment has changed since seen, and returns it. After 25 seconds it
// returns it unchanged, so call it in a loop.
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

// Extend moves the environment's expiry later.
func (c *Client) Extend(ctx context.Context, env string, request wire.ExtendRequest) (wire.Environment, error) {
	return decode[wire.Environment](c.raw.ExtendEnvironment(ctx, c.space, env, request))
}

// Outputs returns the blueprint's outputs. A sensitive one reads "***" unless params.Reveal is set,
// which the history records.
func (c *Client) Outputs(ctx context.Context, env string, params wire.GetOutputsParams) (wire.Values, error) {
	return decode[wire.Values](c.raw.GetOutputs(ctx, c.space, env, &params))
}

// Log returns the part of the log that follows params.After.
func (c *Client) Log(ctx context.Context, env string, params wire.GetLogParams) (wire.Log, error) {
	return decode[wire.Log](c.raw.GetLog(ctx, c.space, env, &params))
}

// History returns what has happened to the environment, oldest first.
func (c *Client) History(ctx context.Context, env string) ([]wire.Event, error) {
	return decodeItems[wire.History](c.raw.GetHistory(ctx, c.space, env))
}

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
