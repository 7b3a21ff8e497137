package store

import (
	"encoding/json"
	"errors"

	"github.com/torq-env/torq/grain"
)

// Instance is what is known of an instance beyond its place in the lifecycle.
type Instance struct {
	ID, Name, Kind string
	// Agent, Tools and ConfigurationID are empty until it is rendered.
	Agent, ConfigurationID string
	Tools                  grain.Tools
	// Step is what its open run is doing.
	Step      string
	Outputs   map[string]grain.Output
	Resources []string
	Warnings  []string
	// Backend is zero until a run has claimed a state.
	Backend grain.Backend
}

// Instances returns an environment's instances, in the order of its State.
func (t *Tx) Instances(envID string) ([]Instance, error) {
	rows, err := all[struct {
		ID, Name, Kind, Agent, Tools, Step    string
		RenderedID                            string `db:"rendered_id"`
		Outputs, Resources, Warnings, Backend []byte
	}](t, `SELECT i.id, i.name, i.kind, i.rendered_id, i.outputs, i.resources, i.warnings, i.backend,
		COALESCE(c.agent, '') AS agent, COALESCE(c.tools, '{}') AS tools, COALESCE(r.step, '') AS step
		FROM instances i LEFT JOIN configurations c ON c.id = i.rendered_id
		LEFT JOIN runs r ON r.instance_id = i.id AND r.closed_at = 0
		WHERE i.environment_id = ? ORDER BY i.position`, envID)
	if err != nil {
		return nil, err
	}
	instances := make([]Instance, len(rows))
	for i, row := range rows {
		in := &instances[i]
		*in = Instance{ID: row.ID, Name: row.Name, Kind: row.Kind, Agent: row.Agent, ConfigurationID: row.RenderedID, Step: row.Step}
		err := errors.Join(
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

// Configuration is one rendering of an instance, with the tools that its runs chose.
type Configuration struct {
	Agent string
	Spec  grain.Spec
	Tools grain.Tools
}

// Configure stores what the instance is to deploy, with its present edges.
func (t *Tx) Configure(instanceID, agent string, spec grain.Spec) error {
	id := NewID()
	sealed, err := sealJSON(t, place{"configurations.spec", id}, spec)
	if err != nil {
		return err
	}
	err = t.exec(`INSERT INTO configurations (id, instance_id, revision, agent, depends_on, tools, spec)
		SELECT ?, id, revision, ?, depends_on, '{}', ? FROM instances WHERE id = ?`, id, agent, sealed, instanceID)
	if err != nil {
		return err
	}
	return t.exec(`UPDATE instances SET rendered_id = ? WHERE id = ?`, id, instanceID)
}

// Configuration returns a configuration by its id.
func (t *Tx) Configuration(id string) (Configuration, error) {
	row, err := get[struct {
		Agent, Tools string
		Spec         []byte
	}](t, `SELECT agent, tools, spec FROM configurations WHERE id = ?`, id)
	if err != nil {
		return Configuration{}, err
	}
	configuration := Configuration{Agent: row.Agent}
	err = errors.Join(
		json.Unmarshal([]byte(row.Tools), &configuration.Tools),
		unsealJSON(t, place{"configurations.spec", id}, row.Spec, &configuration.Spec),
	)
	return configuration, err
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
	return setSealed(t, "instances", "outputs", run.InstanceID, outputs)
}
