package updates

import (
	"context"

	"github.com/torq-env/torq/blueprint"
	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/engine/sources"
	"github.com/torq-env/torq/engine/spaces"
	"github.com/torq-env/torq/store"
)

// Updatable is what an update can change without a file.
type Updatable struct {
	Revision int
	// Inputs have as their defaults what they get if they are left alone, but for the sensitive ones, which have none.
	Inputs []spaces.Input
	// Follows is true if a source follows a branch or a tag, or a grain has fetched remote code.
	Follows bool
	// Obstacle is why an update would be refused now: the caller's version is stale, or the environment is not at rest.
	Obstacle error
}

// Updatable describes an update to whoever may make it. With latest, the inputs are those of the blueprint at the last sync.
func (s *Service) Updatable(ctx context.Context, caller access.Caller, ref string, latest bool) (Updatable, error) {
	snap, contents, err := s.readAsOwner(ctx, caller, ref)
	if err != nil {
		return Updatable{}, err
	}
	next := snap.Revision
	// Where the latest cannot be had, the update itself says why.
	if latest = latest && next.Home.Commit != "" && s.takeLatest(ctx, caller, snap.Env, &next) == nil; !latest {
		next = snap.Revision
	}
	file, err := s.Sources.LoadBlueprint(next.File, next.Source)
	if err != nil {
		return Updatable{}, fault.New(fault.ErrInvalid, "%v", err)
	}
	view := Updatable{Revision: snap.Env.Revision, Obstacle: s.checkChangeable(ctx, caller, snap.Env)}
	for _, input := range file.Inputs {
		present := blueprint.Value(snap.Revision.Inputs[input.Name])
		if input.Sensitive = input.Sensitive || present.Sensitive; !latest || spaces.KeepsValue(snap.Revision, input) {
			input.Default = &present
		}
		view.Inputs = append(view.Inputs, contents.DescribeInput(input))
	}
	for key := range snap.Revision.Pins {
		view.Follows = view.Follows || sources.ParsePinKey(key).Git.Commit == ""
	}
	if !view.Follows {
		err = s.DB.Read(ctx, func(tx *store.Tx) (err error) {
			view.Follows, err = snap.HasRemoteCode(tx, "")
			return err
		})
	}
	return view, err
}
