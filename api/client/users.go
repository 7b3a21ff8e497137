package client

import (
	"context"

	"github.com/torq-env/torq/api/wire"
)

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
