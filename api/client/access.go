package client

import (
	"context"

	"github.com/torq-env/torq/api/wire"
)

// Spaces lists the spaces in which the caller has a role.
func (c *Client) Spaces(ctx context.Context) ([]wire.Space, error) {
	return decodeItems[wire.SpaceList](c.raw.ListSpaces(ctx))
}

// CreateSpace makes an empty space.
func (c *Client) CreateSpace(ctx context.Context, request wire.SpaceRequest) (wire.Space, error) {
	return decode[wire.Space](c.raw.CreateSpace(ctx, request))
}

// RemoveSpace removes a space that has no live environment, with all that it holds.
func (c *Client) RemoveSpace(ctx context.Context, name string) error {
	return decodeError(c.raw.RemoveSpace(ctx, name))
}

// SpaceLimits returns the limits that hold for every launch and extension in a space.
func (c *Client) SpaceLimits(ctx context.Context, space string) (wire.SpaceLimits, error) {
	return decode[wire.SpaceLimits](c.raw.GetSpaceLimits(ctx, space))
}

// ChangeSpaceLimits sets the limits that change gives.
func (c *Client) ChangeSpaceLimits(ctx context.Context, space string, change wire.SpaceLimitsChange) (wire.SpaceLimits, error) {
	return decode[wire.SpaceLimits](c.raw.ChangeSpaceLimits(ctx, space, change))
}

// Grants lists the users and groups that were given a role in the space.
func (c *Client) Grants(ctx context.Context) ([]wire.Grant, error) {
	return decodeItems[wire.GrantList](c.raw.ListGrants(ctx, c.space))
}

// SetGrant gives a user or a group a role in the space. An empty role takes it away.
func (c *Client) SetGrant(ctx context.Context, grant wire.Grant) error {
	return decodeError(c.raw.SetGrant(ctx, c.space, grant))
}

// Tokens lists the space's tokens that the caller may revoke.
func (c *Client) Tokens(ctx context.Context) ([]wire.Token, error) {
	return decodeItems[wire.TokenList](c.raw.ListTokens(ctx, c.space))
}

// AccountTokens lists every token: each space's own, and those that are valid in all spaces.
func (c *Client) AccountTokens(ctx context.Context) ([]wire.Token, error) {
	return decodeItems[wire.TokenList](c.raw.ListAccountTokens(ctx))
}

// CreateToken makes a token with a role in the space. Its secret is shown this once.
func (c *Client) CreateToken(ctx context.Context, request wire.TokenRequest) (wire.NewToken, error) {
	return decode[wire.NewToken](c.raw.CreateToken(ctx, c.space, request))
}

// CreateAccountToken makes a token with a role in all spaces. Its secret is shown this once.
func (c *Client) CreateAccountToken(ctx context.Context, request wire.TokenRequest) (wire.NewToken, error) {
	return decode[wire.NewToken](c.raw.CreateAccountToken(ctx, request))
}

// RevokeToken revokes a token of the space.
func (c *Client) RevokeToken(ctx context.Context, name string) error {
	return decodeError(c.raw.RevokeToken(ctx, c.space, name))
}

// RevokeAccountToken revokes a token for all spaces.
func (c *Client) RevokeAccountToken(ctx context.Context, name string) error {
	return decodeError(c.raw.RevokeAccountToken(ctx, name))
}

// Audit returns a page of the space's audit log, newest first.
func (c *Client) Audit(ctx context.Context, params wire.ListAuditParams) (wire.AuditPage, error) {
	return decode[wire.AuditPage](c.raw.ListAudit(ctx, c.space, &params))
}

// AccountAudit is [Client.Audit] for every space, and for the account itself.
func (c *Client) AccountAudit(ctx context.Context, params wire.ListAuditParams) (wire.AuditPage, error) {
	return decode[wire.AuditPage](c.raw.ListAccountAudit(ctx, (*wire.ListAccountAuditParams)(&params)))
}
