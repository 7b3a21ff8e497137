package store

import (
	"fmt"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/kinds"
	"github.com/torq-env/torq/grain/lifecycle"
)

// Origin says what in a blueprint an instance stands for.
type Origin struct {
	// Grain is its name in the blueprint that declares it, or a unit's name within its grain.
	Grain, Kind string
	// MatrixKey is empty, and MatrixValues nil, unless it is a member of a matrix.
	MatrixKey    string
	MatrixValues map[string]grain.Value
	// Unit is the path of a member of a grain with `modules: all`.
	Unit string
}

type NewInstance struct {
	Origin
	Name, Parent string
	DependsOn    []string
	MaxParallel  int
	// Skipped, if set, says why it does not run.
	Skipped string
}

func (in NewInstance) Placed() lifecycle.Instance {
	placed := lifecycle.Instance{
		Name: in.Name, Parent: in.Parent, DependsOn: in.DependsOn, MaxParallel: in.MaxParallel, Kind: in.Kind,
		Traits: kinds.Traits(in.Kind),
	}
	if in.Skipped != "" {
		placed.Status, placed.Reason = lifecycle.GrainSkipped, in.Skipped
	}
	return placed
}

// AddInstances adds instances to the environment's current round, and to env.State. An instance from an earlier round
// keeps its records.
func (t *Tx) AddInstances(env *Environment, instances []NewInstance) error {
	for _, in := range instances {
		fresh := env.State.Place(in.Placed())
		if len(env.State.Instances) > len(env.instanceIDs) {
			if err := t.insertInstance(env, in); err != nil {
				return fmt.Errorf("create instance %s: %w", in.Name, err)
			}
			continue
		}
		id := env.InstanceID(in.Name)
		err := t.updateInstance(id, `parent = ?, grain = ?, matrix_key = ?, matrix_values = ?, unit = ?, kind = ?, depends_on = ?`,
			in.Parent, in.Grain, in.MatrixKey, jsonColumn[map[string]grain.Value]{in.MatrixValues}, in.Unit, in.Kind, in.DependsOn)
		if err == nil && fresh {
			err = t.resetInstance(id)
		}
		if err != nil {
			return fmt.Errorf("place instance %s: %w", in.Name, err)
		}
	}
	return nil
}

// AddAbsent stores the instances that are new without adding them to the round, so that a dry run can plan them.
func (t *Tx) AddAbsent(env *Environment, instances []NewInstance) error {
	for _, in := range instances {
		if env.InstanceID(in.Name) != "" {
			continue
		}
		env.State.Place(in.Placed())
		env.State.Instance(in.Name).Presence = lifecycle.Absent
		if err := t.insertInstance(env, in); err != nil {
			return fmt.Errorf("create instance %s: %w", in.Name, err)
		}
	}
	return nil
}

// insertInstance stores the last of env.State's instances.
func (t *Tx) insertInstance(env *Environment, in NewInstance) error {
	id, state := NewID(), env.State.Instances[len(env.instanceIDs)]
	err := t.exec(`INSERT INTO instances (id, environment_id, name, parent, grain, matrix_key, matrix_values, unit,
		max_parallel, position, kind, depends_on, status, reason, past, changed_at)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, (SELECT sequence + 1 FROM environments WHERE id = ?))`,
		id, env.ID, in.Name, in.Parent, in.Grain, in.MatrixKey, jsonColumn[map[string]grain.Value]{in.MatrixValues}, in.Unit,
		in.MaxParallel, len(env.instanceIDs), in.Kind, in.DependsOn, state.Status, state.Reason, pastOf(&state), env.ID)
	env.instanceIDs, env.saved = append(env.instanceIDs, id), append(env.saved, &state)
	return err
}

// resetInstance clears a destroyed instance so that it can be deployed again. Its states stay, as recovery versions.
func (t *Tx) resetInstance(id string) error {
	return t.execEach(id,
		`DELETE FROM state_claims WHERE instance_id = ?`,
		`DELETE FROM held_resources WHERE instance_id = ?`,
		`UPDATE states SET recovery = TRUE WHERE instance_id = ?`,
		`UPDATE instances SET attempted_id = '', applied_id = '', agent = '', outputs = NULL, resources = NULL, warnings = NULL, backend = NULL,
			provisioned = NULL, applies = NULL, files = NULL, `+setChangedAt+` WHERE id = ?`)
}
