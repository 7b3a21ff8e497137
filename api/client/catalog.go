package client

import (
	"context"

	"github.com/torq-env/torq/api/wire"
)

// Blueprints lists the space's catalog, sorted by name. It reads every page, or stops at params.Limit blueprints.
func (c *Client) Blueprints(ctx context.Context, params wire.ListBlueprintsParams) ([]wire.Blueprint, error) {
	return readPages(params.Limit, func(size int) ([]wire.Blueprint, bool, error) {
		params.Limit = size
		page, err := decode[wire.BlueprintPage](c.raw.ListBlueprints(ctx, c.space, &params))
		params.Cursor = page.Next
		return page.Items, page.Next != "", err
	})
}

// Blueprint returns one blueprint of the catalog, with its text.
func (c *Client) Blueprint(ctx context.Context, name string, params wire.GetBlueprintParams) (wire.Blueprint, error) {
	return decode[wire.Blueprint](c.raw.GetBlueprint(ctx, c.space, name, &params))
}

// ChangeBlueprint publishes or unpublishes a blueprint, or sets its limits.
func (c *Client) ChangeBlueprint(ctx context.Context, name string, params wire.ChangeBlueprintParams, change wire.BlueprintChange) (wire.Blueprint, error) {
	return decode[wire.Blueprint](c.raw.ChangeBlueprint(ctx, c.space, name, &params, change))
}

// Repositories lists the space's repositories.
func (c *Client) Repositories(ctx context.Context) ([]wire.Repository, error) {
	return decodeItems[wire.RepositoryList](c.raw.ListRepositories(ctx, c.space))
}

// AddRepository connects a repository, and returns once it has synced.
func (c *Client) AddRepository(ctx context.Context, request wire.RepositoryRequest) (wire.Repository, error) {
	return decode[wire.Repository](c.raw.AddRepository(ctx, c.space, request))
}

// ChangeRepository changes the settings that the request gives, in the repository that it names.
func (c *Client) ChangeRepository(ctx context.Context, request wire.RepositoryRequest) (wire.Repository, error) {
	return decode[wire.Repository](c.raw.ChangeRepository(ctx, c.space, request.Name, request))
}

// SyncRepository fetches a repository and reads its blueprints again. It returns when that is done.
func (c *Client) SyncRepository(ctx context.Context, name string) (wire.Repository, error) {
	return decode[wire.Repository](c.raw.SyncRepository(ctx, c.space, name))
}

// RemoveRepository disconnects a repository. Its environments live on.
func (c *Client) RemoveRepository(ctx context.Context, name string) error {
	return decodeError(c.raw.RemoveRepository(ctx, c.space, name))
}
