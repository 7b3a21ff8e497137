package client

import (
	"context"

	"github.com/torq-env/torq/api/wire"
)

// Server returns the server's version, its live environments and a count of its runs.
func (c *Client) Server(ctx context.Context) (wire.Server, error) {
	return decode[wire.Server](c.raw.GetServer(ctx))
}

// StopServer has the server exit once its runs have finished. It does not wait for that.
func (c *Client) StopServer(ctx context.Context, request wire.StopRequest) (wire.Server, error) {
	return decode[wire.Server](c.raw.StopServer(ctx, request))
}
