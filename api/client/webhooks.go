package client

import (
	"context"

	"github.com/torq-env/torq/api/wire"
)

// Webhooks lists the space's webhooks.
func (c *Client) Webhooks(ctx context.Context) ([]wire.Webhook, error) {
	list, err := decode[wire.WebhookList](c.raw.ListWebhooks(ctx, c.space))
	return list.Items, err
}

// AddWebhook has the space's notifications sent to a URL. A secret that the server made is shown this once.
func (c *Client) AddWebhook(ctx context.Context, request wire.WebhookRequest) (wire.NewWebhook, error) {
	return decode[wire.NewWebhook](c.raw.AddWebhook(ctx, c.space, request))
}

// RemoveWebhook removes a webhook, and drops its undelivered messages.
func (c *Client) RemoveWebhook(ctx context.Context, name string) error {
	_, err := decode[struct{}](c.raw.RemoveWebhook(ctx, c.space, name))
	return err
}

// TestWebhook sends a test message now. The webhook's LastError is empty if it arrived.
func (c *Client) TestWebhook(ctx context.Context, name string) (wire.Webhook, error) {
	return decode[wire.Webhook](c.raw.TestWebhook(ctx, c.space, name))
}
