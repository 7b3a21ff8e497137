package client

import (
	"context"

	"github.com/torq-env/torq/api/wire"
)

// Webhooks lists the space's webhooks.
func (c *Client) Webhooks(ctx context.Context) ([]wire.Webhook, error) {
	return decodeItems[wire.WebhookList](c.raw.ListWebhooks(ctx, c.space))
}

// AddWebhook has the space's notifications sent to a URL. A secret that the server made is shown this once.
func (c *Client) AddWebhook(ctx context.Context, request wire.WebhookRequest) (wire.NewWebhook, error) {
	return decode[wire.NewWebhook](c.raw.AddWebhook(ctx, c.space, request))
}

// RemoveWebhook removes a webhook, and drops its undelivered messages.
func (c *Client) RemoveWebhook(ctx context.Context, name string) error {
	return decodeError(c.raw.RemoveWebhook(ctx, c.space, name))
}

// TestWebhook sends a test message now. The webhook's LastError is empty if it arrived.
func (c *Client) TestWebhook(ctx context.Context, name string) (wire.Webhook, error) {
	return decode[wire.Webhook](c.raw.TestWebhook(ctx, c.space, name))
}
