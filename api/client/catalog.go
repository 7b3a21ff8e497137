package client

import (
	"context"

	"github.com/torq-env/torq/api/wire"
)

// Blueprints lists the catalog by name: one repository's part, or with "" all of it.
func (c *Client) Blueprints(ctx context.Context, repository string) ([]wire.Blueprint, error) {
	blueprints := []wire.Blueprint{}
	for params := (wire.ListBlueprintsParams{Repository: repository, Limit: pageSize}); ; {
		page, err := decode[wire.BlueprintPage](c.raw.ListBlueprints(ctx, c.space, &params))
		blueprints = append(blueprints, page.Items...)
		if params.Cursor = page.Next; err != nil || page.Next == "" {
			return blueprints, err
		}
	}
}

// Blueprint returns one blueprint of the catalog, with its text.
func (c *Client) Blueprint(ctx context.Context, name string, params wire.GetBlueprintParams) (wire.Blueprint, error) {
	return decode[wire.Blueprint](c.raw.GetBlueprint(ctx, c.space, name, &params))
}

// ChangeBlueprint publishes a blueprint, or sets its limits. The repository may be empty.
func (c *Client) ChangeBlueprint(ctx context.Context, name, repository string, change wire.BlueprintChange) (wire.Blueprint, error) {
	return decode[wire.Blueprint](c.raw.ChangeBlueprint(ctx, c.space, name, &wire.ChangeBlueprintParams{Repository: repository}, change))
}

// Repositories lists the space's repositories.
func (c *Client) Repositories(ctx context.Context) ([]wire.Repository, error) {
	list, err := decode[wire.RepositoryList](c.raw.ListRepositories(ctx, c.space))
	return list.Items, err
}

// AddRepository connects a repository, and returns once it has synced.
func (c *Client) AddRepository(ctx context.Context, request wire.RepositoryRequest) (wire.Repository, error) {
	return decode[wire.Repository](c.raw.AddRepository(ctx, c.space, request))
}

// ChangeRepository replaces what the request gives, in the repository that it names.
func (c *Client) ChangeRepository(ctx context.Context, request wire.RepositoryRequest) (wire.Repository, error) {
	return decode[wire.Repository](c.raw.ChangeRepository(ctx, c.space, request.Name, request))
}

// SyncRepository returns once the repository has synced.
func (c *Client) SyncRepository(ctx context.Context, name string) (wire.Repository, error) {
	return decode[wire.Repository](c.raw.SyncRepository(ctx, c.space, name))
}

// RemoveRepository disconnects a repository. Its environments live on.
func (c *Client) RemoveRepository(ctx context.Context, name string) error {
	_, err := decode[struct{}](c.raw.RemoveRepository(ctx, c.space, name))
	return err
}
