package store

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/torq-env/torq/engine/lifecycle"
	"github.com/torq-env/torq/grain"
)

// Origin says what in a blueprint an instance stands for.
type Origin struct {
	// Grain is the name that its own blueprint has for it.
	Grain, Kind string
	// MatrixKey is empty, and MatrixValues nil, unless it is a member of a matrix.
	MatrixKey    string
	MatrixValues map[string]grain.Value
}

// NewInstance is an instance to add.
type NewInstance struct {
	Origin
	Name, Parent string
	DependsOn    []string
	MaxParallel  int
	// Skipped, if set, says why it never runs.
	Skipped string
}

// AddInstances stores instances, and adds them to env.State.
func (t *Tx) AddInstances(env *Environment, instances []NewInstance) error {
	for _, in := range instances {
		row := instanceRow{
			ID: NewID(), Name: in.Name, Parent: in.Parent, Kind: in.Kind, DependsOn: in.DependsOn,
			MaxParallel: in.MaxParallel, Status: lifecycle.GrainPending, Reason: in.Skipped,
		}
		if in.Skipped != "" {
			row.Status = lifecycle.GrainSkipped
		}
		values, err := json.Marshal(in.MatrixValues)
		if err != nil {
			return err
		}
		err = t.exec(`INSERT INTO instances (id, environment_id, name, parent, grain, matrix_key, matrix_values,
			max_parallel, revision, position, kind, depends_on, status, reason) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
			row.ID, env.ID, in.Name, in.Parent, in.Grain, in.MatrixKey, string(values),
			in.MaxParallel, env.Revision, len(env.instanceIDs), in.Kind, row.DependsOn, row.Status, row.Reason)
		if err != nil {
			return fmt.Errorf("create instance %s: %w", in.Name, err)
		}
		env.instanceIDs = append(env.instanceIDs, row.ID)
		env.State.Instances, env.saved.Instances = append(env.State.Instances, row.instance()), append(env.saved.Instances, row.instance())
	}
	return nil
}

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
	// Step is what its open run is doing, and Obstacle why no agent takes that run.
	Step, Obstacle string
	Outputs        map[string]grain.Output
	Resources      []string
	Warnings       []string
	// Backend is zero until a run has claimed a state.
	Backend grain.Backend
}

// Instances returns an environment's instances, in the order of its State.
func (t *Tx) Instances(envID string) ([]Instance, error) {
	rows, err := all[struct {
		ID, Name, Kind, Agent, Tools, Step    string
		Grain, Repository, Obstacle           string
		Commit                                string `db:"commit_hash"`
		MatrixKey                             string `db:"matrix_key"`
		MatrixValues                          string `db:"matrix_values"`
		RenderedID                            string `db:"rendered_id"`
		Outputs, Resources, Warnings, Backend []byte
	}](t, `SELECT i.id, i.name, i.kind, i.rendered_id, i.outputs, i.resources, i.warnings, i.backend,
		i.grain, i.matrix_key, i.matrix_values, COALESCE(c.repository, '') AS repository, COALESCE(c.commit_hash, '') AS commit_hash,
		COALESCE(r.agent, NULLIF(i.agent, ''), c.agent, '') AS agent, COALESCE(r.obstacle, '') AS obstacle,
		COALESCE(c.tools, '{}') AS tools, COALESCE(r.step, '') AS step
		FROM instances i LEFT JOIN configurations c ON c.id = i.rendered_id
		LEFT JOIN runs r ON r.instance_id = i.id AND r.closed_at = 0
		WHERE i.environment_id = ? ORDER BY i.position`, envID)
	if err != nil {
		return nil, err
	}
	instances := make([]Instance, len(rows))
	for i, row := range rows {
		in := &instances[i]
		*in = Instance{ID: row.ID, Name: row.Name, Agent: row.Agent, ConfigurationID: row.RenderedID, Step: row.Step}
		in.Repository, in.Commit, in.Obstacle = row.Repository, row.Commit, row.Obstacle
		in.Origin = Origin{Grain: row.Grain, Kind: row.Kind, MatrixKey: row.MatrixKey}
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

// Resources returns them.
func (t *Tx) Resources(instanceID string) ([]string, error) {
	return getSealed[[]string](t, "instances", "resources", instanceID)
}

// Warnings returns what an instance's runs have warned of.
func (t *Tx) Warnings(instanceID string) ([]string, error) {
	return getSealed[[]string](t, "instances", "warnings", instanceID)
}

// SetWarnings replaces them.
func (t *Tx) SetWarnings(instanceID string, warnings []string) error {
	return setSealed(t, "instances", "warnings", instanceID, warnings)
}

// Placement says which agents may take a grain's runs.
type Placement struct {
	// Agent is empty for any that has all the Selectors as its labels.
	Agent     string
	Selectors []string
}

// Configuration is one rendering of an instance, with the tools that its runs chose.
type Configuration struct {
	Placement
	Spec  grain.Spec
	Tools grain.Tools
}

// Configure stores what the instance is to deploy, with its present edges.
func (t *Tx) Configure(instanceID string, on Placement, spec grain.Spec) error {
	id := NewID()
	sealed, err := sealJSON(t, place{"configurations.spec", id}, spec)
	if err != nil {
		return err
	}
	err = t.exec(`INSERT INTO configurations (id, instance_id, revision, agent, selectors, repository, commit_hash, depends_on, tools, spec)
		SELECT ?, id, revision, ?, ?, ?, ?, depends_on, '{}', ? FROM instances WHERE id = ?`,
		id, on.Agent, list[string](on.Selectors), spec.Source.Repository, spec.Source.Commit, sealed, instanceID)
	if err != nil {
		return err
	}
	return t.exec(`UPDATE instances SET rendered_id = ? WHERE id = ?`, id, instanceID)
}

// Configuration returns a configuration by its id.
func (t *Tx) Configuration(id string) (Configuration, error) {
	row, err := get[struct {
		Agent, Tools string
		Selectors    list[string]
		Spec         []byte
	}](t, `SELECT agent, selectors, tools, spec FROM configurations WHERE id = ?`, id)
	if err != nil {
		return Configuration{}, err
	}
	configuration := Configuration{Placement: Placement{row.Agent, row.Selectors}}
	err = errors.Join(
		json.Unmarshal([]byte(row.Tools), &configuration.Tools),
		unsealJSON(t, place{"configurations.spec", id}, row.Spec, &configuration.Spec),
	)
	return configuration, err
}

// RenderedSpec returns what an instance is to deploy.
func (t *Tx) RenderedSpec(instanceID string) (grain.Spec, error) {
	id, err := get[string](t, `SELECT rendered_id FROM instances WHERE id = ?`, instanceID)
	if err != nil {
		return grain.Spec{}, err
	}
	configuration, err := t.Configuration(id)
	return configuration.Spec, err
}

// SetTools records the tools that a run chose for its configuration.
func (t *Tx) SetTools(run Run, tools grain.Tools) error {
	text, err := json.Marshal(tools)
	if err != nil {
		return err
	}
	return t.exec(`UPDATE configurations SET tools = ? WHERE id = ?`, string(text), run.ConfigurationID)
}

// SetAttempted makes the run's configuration the one that teardown destroys from.
func (t *Tx) SetAttempted(run Run) error {
	return t.exec(`UPDATE instances SET attempted_id = ? WHERE id = ?`, run.ConfigurationID, run.InstanceID)
}

// SetApplied records a successful apply and its outputs.
func (t *Tx) SetApplied(run Run, outputs map[string]grain.Output) error {
	if err := t.exec(`UPDATE instances SET applied_id = ? WHERE id = ?`, run.ConfigurationID, run.InstanceID); err != nil {
		return err
	}
	return t.SetInstanceOutputs(run.InstanceID, outputs)
}

// SetInstanceOutputs records outputs that come from no successful apply: a nested blueprint's, or
// those that a shell grain gave before it failed.
func (t *Tx) SetInstanceOutputs(instanceID string, outputs map[string]grain.Output) error {
	return setSealed(t, "instances", "outputs", instanceID, outputs)
}

// InstanceOutputs returns an instance's outputs.
func (t *Tx) InstanceOutputs(instanceID string) (map[string]grain.Output, error) {
	return getSealed[map[string]grain.Output](t, "instances", "outputs", instanceID)
}
