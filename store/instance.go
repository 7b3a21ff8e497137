package store

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"github.com/torq-env/torq/grain"
)

// Instance is what is known of an instance beyond its place in the lifecycle.
type Instance struct {
	Origin
	ID, Name string
	// Agent is the one that its open run waits for, or that took its last run, or that it names.
	Agent string
	// These are empty until it is rendered.
	ConfigurationID    string
	Repository, Commit string
	Tools              grain.Tools
	// AttemptedID names the configuration of its last attempted apply, or that a group last had.
	AttemptedID string
	// AppliedAt and OutputChanges are the environment's sequence at its last good apply, and at each output's last change.
	AppliedAt     int64
	OutputChanges map[string]int64
	// Found are the units of a grain with `modules: all`.
	Found []grain.FoundUnit
	// Step is what its open run is doing, and Obstacle why no agent takes that run.
	Step, Obstacle string
	Outputs        map[string]grain.Output
	Resources      []string
	Warnings       []string
	// Backend is zero until a run has claimed a state.
	Backend grain.Backend
	// HasFiles is true if its applies have left files in the working tree.
	HasFiles bool
}

// Instances returns an environment's instances, in the order of its State.
func (t *Tx) Instances(envID string) ([]Instance, error) {
	rows, err := all[struct {
		ID, Name, Kind, Agent, Tools, Step    string
		Grain, Repository, Obstacle           string
		Commit                                string `db:"commit_hash"`
		MatrixKey                             string `db:"matrix_key"`
		MatrixValues                          string `db:"matrix_values"`
		Unit                                  string
		AttemptedID                           string                     `db:"attempted_id"`
		AppliedAt                             int64                      `db:"applied_at"`
		OutputChanges                         document[map[string]int64] `db:"output_changes"`
		Found                                 list[grain.FoundUnit]
		RenderedID                            string `db:"rendered_id"`
		Outputs, Resources, Warnings, Backend []byte
		HasFiles                              bool `db:"has_files"`
	}](t, `SELECT i.id, i.name, i.kind, i.rendered_id, i.outputs, i.resources, i.warnings, i.backend,
		i.unit, i.attempted_id, i.applied_at, i.output_changes, i.found, i.files IS NOT NULL AS has_files,
		i.grain, i.matrix_key, i.matrix_values, COALESCE(c.repository, '') AS repository, COALESCE(c.commit_hash, '') AS commit_hash,
		COALESCE(r.agent, NULLIF(i.agent, ''), c.agent, '') AS agent, COALESCE(r.obstacle, '') AS obstacle,
		COALESCE(c.tools, '{}') AS tools, COALESCE(r.step, '') AS step
		FROM instances i LEFT JOIN configurations c ON c.id = COALESCE(NULLIF(i.rendered_id, ''), i.attempted_id)
		LEFT JOIN `+openRun+`
		WHERE i.environment_id = ? ORDER BY i.position`, envID)
	if err != nil {
		return nil, err
	}
	instances := make([]Instance, len(rows))
	for i, row := range rows {
		in := &instances[i]
		*in = Instance{ID: row.ID, Name: row.Name, Agent: row.Agent, ConfigurationID: row.RenderedID, Step: row.Step}
		in.Repository, in.Commit, in.Obstacle, in.HasFiles = row.Repository, row.Commit, row.Obstacle, row.HasFiles
		in.Origin = Origin{Grain: row.Grain, Kind: row.Kind, MatrixKey: row.MatrixKey, Unit: row.Unit}
		in.AttemptedID, in.AppliedAt, in.OutputChanges, in.Found = row.AttemptedID, row.AppliedAt, row.OutputChanges.value, row.Found
		err := errors.Join(
			json.Unmarshal([]byte(row.MatrixValues), &in.MatrixValues),
			json.Unmarshal([]byte(row.Tools), &in.Tools),
			unsealJSON(t, place{"instances.outputs", row.ID}, row.Outputs, &in.Outputs),
			unsealJSON(t, place{"instances.resources", row.ID}, row.Resources, &in.Resources),
			unsealJSON(t, place{"instances.warnings", row.ID}, row.Warnings, &in.Warnings),
			unsealJSON(t, place{"instances.backend", row.ID}, row.Backend, &in.Backend),
		)
		if err != nil {
			return nil, err
		}
	}
	return instances, nil
}

// SetResources records the addresses in an instance's newest state.
func (t *Tx) SetResources(instanceID string, addresses []string) error {
	return setSealed(t, "instances", "resources", instanceID, addresses)
}

// Resources returns the addresses in an instance's newest state.
func (t *Tx) Resources(instanceID string) ([]string, error) {
	return getSealed[[]string](t, "instances", "resources", instanceID)
}

// Warnings returns what an instance's runs have warned of.
func (t *Tx) Warnings(instanceID string) ([]string, error) {
	return getSealed[[]string](t, "instances", "warnings", instanceID)
}

// SetWarnings replaces an instance's warnings.
func (t *Tx) SetWarnings(instanceID string, warnings []string) error {
	return setSealed(t, "instances", "warnings", instanceID, warnings)
}

// SetApplied records a successful apply and its outputs, at a sequence of the environment.
func (t *Tx) SetApplied(run Run, outputs map[string]grain.Output, sequence int64) error {
	old, err := t.InstanceOutputs(run.InstanceID)
	changes, changesErr := get[document[map[string]int64]](t, `SELECT output_changes FROM instances WHERE id = ?`, run.InstanceID)
	if err := errors.Join(err, changesErr); err != nil {
		return err
	} else if changes.value == nil {
		changes.value = map[string]int64{}
	}
	for _, name := range slices.Concat(slices.Collect(maps.Keys(old)), slices.Collect(maps.Keys(outputs))) {
		// Marshalling leaves out the spaces that storing does.
		was, _ := json.Marshal(old[name])
		if is, _ := json.Marshal(outputs[name]); !slices.Equal(was, is) {
			changes.value[name] = sequence
		}
	}
	err = t.exec(`UPDATE instances SET applied_id = ?, applied_at = ?, output_changes = ? WHERE id = ?`,
		run.ConfigurationID, sequence, changes, run.InstanceID)
	return errors.Join(err, t.SetInstanceOutputs(run.InstanceID, outputs))
}

// SetFound records the units that a run found, and the configuration that it found them in.
func (t *Tx) SetFound(run Run, found []grain.FoundUnit) error {
	return t.exec(`UPDATE instances SET found = ?, attempted_id = ? WHERE id = ?`, list[grain.FoundUnit](found), run.ConfigurationID, run.InstanceID)
}

// SetConcluded records a group's outputs, and the configuration that it has them from.
func (t *Tx) SetConcluded(instanceID string, outputs map[string]grain.Output) error {
	return errors.Join(t.exec(`UPDATE instances SET attempted_id = rendered_id WHERE id = ?`, instanceID), t.SetInstanceOutputs(instanceID, outputs))
}

// SetInstanceOutputs records outputs that come from no successful apply, such as
// those that a shell grain gave before it failed.
func (t *Tx) SetInstanceOutputs(instanceID string, outputs map[string]grain.Output) error {
	return setSealed(t, "instances", "outputs", instanceID, outputs)
}

// InstanceOutputs returns an instance's outputs.
func (t *Tx) InstanceOutputs(instanceID string) (map[string]grain.Output, error) {
	return getSealed[map[string]grain.Output](t, "instances", "outputs", instanceID)
}

// Provisioned is how far an instance's provisioners have come.
type Provisioned struct {
	// Created has the digests of the create-time ones that have passed, in order, and Complete is true if that was all.
	Created  []string `json:"created,omitempty"`
	Complete bool     `json:"complete,omitempty"`
	// Destroyed counts the destroy-time ones that have passed.
	Destroyed int               `json:"destroyed,omitempty"`
	HostKeys  map[string]string `json:"host_keys,omitempty"`
	// Digest is that of all the provisioners of the last attempted apply.
	Digest string `json:"digest,omitempty"`
}

// Provisioned returns how far an instance's provisioners have come, which is zero at first.
func (t *Tx) Provisioned(instanceID string) (Provisioned, error) {
	return getSealed[Provisioned](t, "instances", "provisioned", instanceID)
}

// SetProvisioned replaces the record of an instance's provisioners.
func (t *Tx) SetProvisioned(instanceID string, record Provisioned) error {
	return setSealed(t, "instances", "provisioned", instanceID, record)
}
