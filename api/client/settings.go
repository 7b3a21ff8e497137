package client

import (
	"context"

	"github.com/torq-env/torq/api/wire"
)

// Parameters lists the space's parameters and the account's. Sensitive values are hidden.
func (c *Client) Parameters(ctx context.Context) ([]wire.Parameter, error) {
	return decodeItems[wire.ParameterList](c.raw.ListParameters(ctx, c.space))
}

// SetParameter adds or replaces a parameter of the space.
func (c *Client) SetParameter(ctx context.Context, name string, request wire.ParameterRequest) (wire.Parameter, error) {
	return decode[wire.Parameter](c.raw.SetParameter(ctx, c.space, name, request))
}

// RemoveParameter removes a parameter of the space.
func (c *Client) RemoveParameter(ctx context.Context, name string) error {
	return decodeError(c.raw.RemoveParameter(ctx, c.space, name))
}

// AccountParameters lists the account's parameters, which all spaces see.
func (c *Client) AccountParameters(ctx context.Context) ([]wire.Parameter, error) {
	return decodeItems[wire.ParameterList](c.raw.ListAccountParameters(ctx))
}

// SetAccountParameter adds or replaces a parameter of the account.
func (c *Client) SetAccountParameter(ctx context.Context, name string, request wire.ParameterRequest) (wire.Parameter, error) {
	return decode[wire.Parameter](c.raw.SetAccountParameter(ctx, name, request))
}

// RemoveAccountParameter removes a parameter of the account.
func (c *Client) RemoveAccountParameter(ctx context.Context, name string) error {
	return decodeError(c.raw.RemoveAccountParameter(ctx, name))
}

// Credentials lists the space's credentials, without their values.
func (c *Client) Credentials(ctx context.Context) ([]wire.Credential, error) {
	return decodeItems[wire.CredentialList](c.raw.ListCredentials(ctx, c.space))
}

// SetCredential adds a credential, or replaces all of its values.
func (c *Client) SetCredential(ctx context.Context, name string, request wire.CredentialRequest) (wire.Credential, error) {
	return decode[wire.Credential](c.raw.SetCredential(ctx, c.space, name, request))
}

// RemoveCredential removes a credential of the space.
func (c *Client) RemoveCredential(ctx context.Context, name string) error {
	return decodeError(c.raw.RemoveCredential(ctx, c.space, name))
}

// RotateIssuerKey has a new key sign the runs' identity tokens.
func (c *Client) RotateIssuerKey(ctx context.Context, rotation wire.IssuerRotation) error {
	return decodeError(c.raw.RotateIssuerKey(ctx, rotation))
}

// Agents lists the agents that serve the space.
func (c *Client) Agents(ctx context.Context) ([]wire.Agent, error) {
	return decodeItems[wire.AgentList](c.raw.ListAgents(ctx, c.space))
}

// CreateAgent makes an agent, and returns its token.
func (c *Client) CreateAgent(ctx context.Context, request wire.AgentRequest) (wire.NewAgent, error) {
	return decode[wire.NewAgent](c.raw.CreateAgent(ctx, c.space, request))
}

// ChangeAgent replaces an agent's labels.
func (c *Client) ChangeAgent(ctx context.Context, name string, change wire.AgentChange) (wire.Agent, error) {
	change.Labels = append([]string{}, change.Labels...)
	return decode[wire.Agent](c.raw.ChangeAgent(ctx, c.space, name, change))
}

// RemoveAgent removes an agent, and revokes its token.
func (c *Client) RemoveAgent(ctx context.Context, name string, params wire.RemoveAgentParams) error {
	return decodeError(c.raw.RemoveAgent(ctx, c.space, name, &params))
}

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
