package client

import (
	"context"

	"github.com/torq-env/torq/api/wire"
)

// Agents lists the agents that serve the space.
func (c *Client) Agents(ctx context.Context) ([]wire.Agent, error) {
	list, err := decode[wire.AgentList](c.raw.ListAgents(ctx, c.space))
	return list.Items, err
}

// CreateAgent makes an agent, and returns its token.
func (c *Client) CreateAgent(ctx context.Context, request wire.AgentRequest) (wire.NewAgent, error) {
	return decode[wire.NewAgent](c.raw.CreateAgent(ctx, c.space, request))
}

// RemoveAgent removes an agent, and revokes its token.
func (c *Client) RemoveAgent(ctx context.Context, name string, params wire.RemoveAgentParams) error {
	_, err := decode[struct{}](c.raw.RemoveAgent(ctx, c.space, name, &params))
	return err
}
