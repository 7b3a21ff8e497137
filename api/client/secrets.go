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
