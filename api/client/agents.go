package client

import (
	"context"

	"github.com/torq-env/torq/api/wire"
)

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
