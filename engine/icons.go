package engine

import (
	"context"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/store"
)

// BlueprintIcon returns the file that a blueprint names as its icon. It may be any file, so it is the caller's to
// check that it is a picture.
func (e *Engine) BlueprintIcon(ctx context.Context, caller Caller, ref BlueprintRef) ([]byte, error) {
	found, err := e.findEntry(ctx, caller, ref)
	if err != nil {
		return nil, err
	}
	parsed, _ := parseBlueprint(found.Path, found.Text)
	icon, snapshot := parsed.Metadata.Icon, found.at.Snapshot
	if icon.Path == "" || icon.URL != "" {
		return nil, failure(ErrNotFound, "%s has no icon in a repository of this space", ref.Name)
	}
	if icon.Store != "" && icon.Store != found.repository.Name {
		other, err := readAs(ctx, e, caller, Viewer, func(tx *store.Tx) (store.Repository, error) { return findRepository(tx, caller.Space, icon.Store) })
		if err != nil {
			return nil, err
		}
		snapshot = other.Head.Snapshot
	}
	picture, err := e.readFile(ctx, grain.Source{Snapshot: snapshot, Path: icon.Path})
	if err != nil {
		return nil, failure(ErrNotFound, "cannot read the icon of %s: %v", ref.Name, err)
	}
	return picture, nil
}
