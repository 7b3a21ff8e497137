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

// SignIn trades a user's name and password for a token. The client needs no token for it.
func (c *Client) SignIn(ctx context.Context, request wire.SignInRequest) (wire.NewToken, error) {
	return decode[wire.NewToken](c.raw.SignIn(ctx, request))
}

// SignOut revokes the client's token, which must be from [Client.SignIn].
func (c *Client) SignOut(ctx context.Context) error {
	return decodeError(c.raw.SignOut(ctx))
}

// Identity says whom the client's token stands for.
func (c *Client) Identity(ctx context.Context) (wire.Identity, error) {
	return decode[wire.Identity](c.raw.GetIdentity(ctx))
}

// ChangePassword replaces the caller's password, and ends their other sign-ins.
func (c *Client) ChangePassword(ctx context.Context, change wire.PasswordChange) error {
	return decodeError(c.raw.ChangePassword(ctx, change))
}

// Users lists the account's users.
func (c *Client) Users(ctx context.Context) ([]wire.User, error) {
	return decodeItems[wire.UserList](c.raw.ListUsers(ctx))
}

// CreateUser makes a user. The request's role is for all spaces; [Client.SetGrant] gives a role in one.
func (c *Client) CreateUser(ctx context.Context, request wire.UserRequest) (wire.User, error) {
	return decode[wire.User](c.raw.CreateUser(ctx, request))
}

// ChangeUser changes the fields of a user that change sets.
func (c *Client) ChangeUser(ctx context.Context, name string, change wire.UserChange) (wire.User, error) {
	return decode[wire.User](c.raw.ChangeUser(ctx, name, change))
}

// UserRemoval lists what [Client.RemoveUser] would revoke and hand over.
func (c *Client) UserRemoval(ctx context.Context, name string) (wire.UserRemoval, error) {
	return decode[wire.UserRemoval](c.raw.GetUserRemoval(ctx, name))
}

// RemoveUser removes a user with their roles and sign-ins, revokes the tokens that they made, and hands their environments to the admins.
func (c *Client) RemoveUser(ctx context.Context, name string) error {
	return decodeError(c.raw.RemoveUser(ctx, name))
}

// CreateSignInLink makes a one-time link that signs a browser in as the client's token.
func (c *Client) CreateSignInLink(ctx context.Context) (wire.SignInLink, error) {
	return decode[wire.SignInLink](c.raw.CreateSignInLink(ctx))
}
