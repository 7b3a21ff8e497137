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
	// Inputs have as their defaults the values that they get if left alone. Sensitive ones have no default.
	Inputs []spaces.Input
	// Follows is true if a source follows a branch or a tag, or a grain has fetched remote code.
	Follows bool
	// Obstacle is why an update would be refused now: the caller's version is stale, or the environment is not idle.
	Obstacle error
}

// Updatable describes what the caller can change in an update. With latest, the inputs are those of the blueprint at
// the last sync.
func (s *Service) Updatable(ctx context.Context, caller access.Caller, ref string, latest bool) (Updatable, error) {
	snap, contents, err := s.readAsOwner(ctx, caller, ref)
	if err != nil {
		return Updatable{}, err
	}
	next := snap.Revision
	// If the latest cannot be read, the update itself will report why.
	if !latest || next.Home.Commit == "" || s.takeLatest(ctx, caller, snap.Env, &next) != nil {
		latest, next = false, snap.Revision
	}
	file, err := s.Sources.LoadBlueprint(next.File, next.Source)
	if err != nil {
		return Updatable{}, fault.New(fault.ErrInvalid, "%v", err)
	}
	view := Updatable{Revision: snap.Env.Revision, Obstacle: s.checkChangeable(ctx, caller, snap.Env)}
	for _, input := range file.Inputs {
		present := blueprint.Value(snap.Revision.Inputs[input.Name])
		input.Sensitive = input.Sensitive || present.Sensitive
		if !latest || spaces.KeepsValue(snap.Revision, input) {
			input.Default = &present
		}
		view.Inputs = append(view.Inputs, contents.DescribeInput(input))
	}
	for key := range snap.Revision.Pins {
		view.Follows = view.Follows || sources.ParsePinKey(key).Git.Commit == ""
	}
	if !view.Follows {
		view.Follows, err = access.InTx(ctx, s.DB.Read, func(tx *store.Tx) (bool, error) { return snap.HasRemoteCode(tx, "") })
	}
	return view, err
}
