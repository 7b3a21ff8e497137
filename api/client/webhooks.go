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

// AddWebhook asks for notifications. A secret that the server made is shown this once.
func (c *Client) AddWebhook(ctx context.Context, request wire.WebhookRequest) (wire.NewWebhook, error) {
	return decode[wire.NewWebhook](c.raw.AddWebhook(ctx, c.space, request))
}

// RemoveWebhook also drops the messages that wait for it.
func (c *Client) RemoveWebhook(ctx context.Context, name string) error {
	_, err := decode[struct{}](c.raw.RemoveWebhook(ctx, c.space, name))
	return err
}

// TestWebhook has a message sent now. LastError says how that went.
func (c *Client) TestWebhook(ctx context.Context, name string) (wire.Webhook, error) {
	return decode[wire.Webhook](c.raw.TestWebhook(ctx, c.space, name))
}
