// Package states decides whose a Terraform state is, and keeps its versions.
//
// A run claims the state that it finds, and is refused if that is somebody else's. Every state that it uploads is kept.
// One that does not follow from the current state becomes a recovery version, and the resources that only such a version
// knows are reported as untracked until somebody restores it. A provisioner-id names a state that outlives its environment.
package states

import (
	"errors"
	"slices"

	"github.com/torq-env/torq/engine/event"
	"github.com/torq-env/torq/grain/lifecycle"
	"github.com/torq-env/torq/store"
)

// Keeper looks after one instance's state during an event.
type Keeper struct {
	event.Event
	// Run is the one that uses the state, or that wrote the version in question.
	Run      store.Run
	Instance *lifecycle.Instance
}

func (k Keeper) AddWarnings(warnings []string) error {
	if len(warnings) == 0 {
		return nil
	}
	known, err := k.Tx.Warnings(k.Run.InstanceID)
	if err != nil {
		return err
	}
	for _, warning := range warnings {
		if !slices.Contains(known, warning) {
			known, err = append(known, warning), errors.Join(err, k.Record("", "warning", k.Run.Grain, warning))
		}
	}
	return errors.Join(err, k.Tx.SetWarnings(k.Run.InstanceID, known))
}
