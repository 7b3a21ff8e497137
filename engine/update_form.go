package engine

import (
	"context"

	"github.com/torq-env/torq/blueprint"
	"github.com/torq-env/torq/store"
)

// Updatable is what an update can change without a file.
type Updatable struct {
	Revision int
	// Inputs have as their defaults what they get if they are left alone, but for the sensitive ones, which have none.
	Inputs []Input
	// Follows is true if a source follows a branch or a tag, or a grain has fetched remote code.
	Follows bool
	// Obstacle is why an update would be refused now: the caller's version is stale, or the environment is not at rest.
	Obstacle error
}

// Updatable describes an update to whoever may make it. With latest, the inputs are those of the blueprint at the last sync.
func (e *Engine) Updatable(ctx context.Context, caller Caller, ref string, latest bool) (Updatable, error) {
	f, contents, err := e.readAsOwner(ctx, caller, ref)
	if err != nil {
		return Updatable{}, err
	}
	next := f.revision
	// Where the latest cannot be had, the update itself says why.
	if latest = latest && next.Home.Commit != "" && e.takeLatest(ctx, caller, f.env, &next) == nil; !latest {
		next = f.revision
	}
	file, err := e.parse(next.File, next.Source)
	if err != nil {
		return Updatable{}, failure(ErrInvalid, "%v", err)
	}
	view := Updatable{Revision: f.env.Revision, Obstacle: e.checkChangeable(ctx, caller, f.env)}
	for _, input := range file.Inputs {
		present := blueprint.Value(f.revision.Inputs[input.Name])
		if input.Sensitive = input.Sensitive || present.Sensitive; !latest || keepsAnswer(f.revision, input) {
			input.Default = &present
		}
		view.Inputs = append(view.Inputs, contents.offer(input))
	}
	for key := range f.revision.Pins {
		view.Follows = view.Follows || parsePinKey(key).ref.Commit == ""
	}
	if !view.Follows {
		err = e.store.Read(ctx, func(tx *store.Tx) (err error) {
			view.Follows, err = f.hasCodeWithin(tx, "")
			return err
		})
	}
	return view, err
}
