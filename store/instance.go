package store

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"github.com/torq-env/torq/grain"
)

// Instance is an instance's record, apart from its lifecycle state.
type Instance struct {
	Origin
	ID, Name string
	// Agent is that of its open run, or else of its last run, or else of its configuration.
	Agent string
	// These are empty until it is rendered.
	ConfigurationID    string
	Repository, Commit string
	Tools              grain.Tools
	// AttemptedID is the configuration of its last attempted apply, or a group's last configuration.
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

// Instances are the records of an environment's instances. Other transactions share them, so their maps and lists must
// not be changed.
type Instances struct{ set instanceSet[Instance] }

// Named returns an instance's record, or a zero one.
func (all Instances) Named(name string) Instance {
	if at, ok := all.set.indexOf[name]; ok {
		return *all.set.items[at]
	}
	return Instance{}
}

// All lists them in the order of the environment's State.
func (all Instances) All() []*Instance { return all.set.items }

// With returns a copy in which a record is replaced, or added. Nothing is stored.
func (all Instances) With(in Instance) Instances {
	return Instances{all.set.with([]change[Instance]{{rowKey: rowKey{ID: in.ID, Name: in.Name}, item: &in}})}
}

// Instances returns the records of an environment that this transaction has loaded.
func (t *Tx) Instances(env *Environment) (Instances, error) {
	found, err := loadInstances(t, &t.store.records, env.ID, env.Sequence, (*Tx).changedRecords)
	return Instances{found}, err
}

func (t *Tx) changedRecords(envID string, after int64) ([]change[Instance], error) {
	// Where two fields have one name, the outer one gets the column, or else the first.
	rows, err := allRecords[struct {
		rowKey
		Instance
		MatrixValues                          string
		OutputChanges                         jsonColumn[map[string]int64]
		Outputs, Resources, Warnings, Backend []byte
	}](t, selectRowKey+`i.kind, i.rendered_id AS configuration_id, i.outputs, i.resources, i.warnings, i.backend,
		i.unit, i.attempted_id, i.applied_at, i.output_changes, i.found, i.files IS NOT NULL AS has_files,
		i.grain, i.matrix_key, i.matrix_values, COALESCE(c.repository, '') AS repository, COALESCE(c.commit_hash, '') AS "commit",
		COALESCE(r.agent, NULLIF(i.agent, ''), c.agent, '') AS agent, COALESCE(r.obstacle, '') AS obstacle,
		COALESCE(c.tools, '{}') AS tools, COALESCE(r.step, '') AS step
		FROM instances i LEFT JOIN configurations c ON c.id = COALESCE(NULLIF(i.rendered_id, ''), i.attempted_id)
		LEFT JOIN `+openRun+changedSince, envID, after)
	if err != nil {
		return nil, err
	}
	changes := make([]change[Instance], len(rows))
	for i, row := range rows {
		in := new(row.Instance)
		in.ID, in.Name, in.OutputChanges = row.rowKey.ID, row.rowKey.Name, row.OutputChanges.value
		err := errors.Join(
			json.Unmarshal([]byte(row.MatrixValues), &in.MatrixValues),
			unsealJSON(t, place{"instances.outputs", in.ID}, row.Outputs, &in.Outputs),
			unsealJSON(t, place{"instances.resources", in.ID}, row.Resources, &in.Resources),
			unsealJSON(t, place{"instances.warnings", in.ID}, row.Warnings, &in.Warnings),
			unsealJSON(t, place{"instances.backend", in.ID}, row.Backend, &in.Backend),
		)
		if err != nil {
			return nil, err
		}
		in.Resources, in.Warnings = slices.Clip(in.Resources), slices.Clip(in.Warnings)
		changes[i] = change[Instance]{row.rowKey, in, rowSize + len(row.Outputs) + len(row.Resources) + len(row.Warnings)}
	}
	return changes, nil
}

func (t *Tx) SetResources(instanceID string, addresses []string) error {
	return setSealed(t, "instances", "resources", instanceID, addresses)
}

// Resources returns the addresses in an instance's newest state.
func (t *Tx) Resources(instanceID string) ([]string, error) {
	return getSealed[[]string](t, "instances", "resources", instanceID)
}

func (t *Tx) Warnings(instanceID string) ([]string, error) {
	return getSealed[[]string](t, "instances", "warnings", instanceID)
}

func (t *Tx) SetWarnings(instanceID string, warnings []string) error {
	return setSealed(t, "instances", "warnings", instanceID, warnings)
}

// SetApplied records a successful apply and its outputs, at a sequence of the environment.
func (t *Tx) SetApplied(run Run, outputs map[string]grain.Output, sequence int64) error {
	row, err := get[struct {
		Outputs       []byte
		OutputChanges jsonColumn[map[string]int64]
	}](t, `SELECT outputs, output_changes FROM instances WHERE id = ?`, run.InstanceID)
	if err != nil {
		return err
	}
	var old map[string]grain.Output
	at, changes := place{"instances.outputs", run.InstanceID}, row.OutputChanges
	if err := unsealJSON(t, at, row.Outputs, &old); err != nil {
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
	return t.updateInstance(run.InstanceID, `applied_id = ?, applied_at = ?, output_changes = ?, outputs = ?`,
		run.ConfigurationID, sequence, changes, sealJSON(t, at, outputs))
}

// SetFoundUnits records the units that a run found, and the configuration that it found them in.
func (t *Tx) SetFoundUnits(run Run, found []grain.FoundUnit) error {
	return t.updateInstance(run.InstanceID, `found = ?, attempted_id = ?`, jsonList[grain.FoundUnit](found), run.ConfigurationID)
}

// SetGroupOutputs records a group's outputs, and that they come from its rendered configuration.
func (t *Tx) SetGroupOutputs(instanceID string, outputs map[string]grain.Output) error {
	sealed := sealJSON(t, place{"instances.outputs", instanceID}, outputs)
	return t.updateInstance(instanceID, `attempted_id = rendered_id, outputs = ?`, sealed)
}

// SetInstanceOutputs records outputs without a successful apply, such as those that a shell grain set before it failed.
func (t *Tx) SetInstanceOutputs(instanceID string, outputs map[string]grain.Output) error {
	return setSealed(t, "instances", "outputs", instanceID, outputs)
}

func (t *Tx) InstanceOutputs(instanceID string) (map[string]grain.Output, error) {
	return getSealed[map[string]grain.Output](t, "instances", "outputs", instanceID)
}

// Provisioned is the progress of an instance's provisioners.
type Provisioned struct {
	// Created has the digests of the create-time provisioners that succeeded, in order. Complete is true once all have.
	Created  []string `json:"created,omitempty"`
	Complete bool     `json:"complete,omitempty"`
	// Destroyed counts the destroy-time ones that have passed.
	Destroyed int               `json:"destroyed,omitempty"`
	HostKeys  map[string]string `json:"host_keys,omitempty"`
	// UpstreamChanges counts the applies of other grains that made it forget its host keys. It is kept for a ledger's kind.
	UpstreamChanges int `json:"upstream_changes,omitempty"`
	// Digest is that of all the provisioners of the last attempted apply.
	Digest string `json:"digest,omitempty"`
}

// Provisioned returns how far an instance's provisioners have come, which is zero at first.
func (t *Tx) Provisioned(instanceID string) (Provisioned, error) {
	return getSealed[Provisioned](t, "instances", "provisioned", instanceID)
}

func (t *Tx) SetProvisioned(instanceID string, record Provisioned) error {
	return setSealed(t, "instances", "provisioned", instanceID, record)
}
