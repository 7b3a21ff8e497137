package grain

import (
	"encoding/json"
	"maps"
	"slices"
)

// MaxLeftFiles bounds the files that a grain's applies leave in the working tree, in bytes.
const MaxLeftFiles = 32 << 20

// Dependencies are the outputs that a unit read of other units, by their folders in the repository.
type Dependencies map[string]map[string]Output

// Access tells one set of credentials and settings from another. It has a digest of each, by the name of its variable or file.
type Access map[string]string

// Changes names what differs in another set.
func (a Access) Changes(other Access) (names []string) {
	for _, name := range slices.Concat(slices.Collect(maps.Keys(a)), slices.Collect(maps.Keys(other))) {
		if a[name] != other[name] {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Inheritance is what comes with a state that a grain takes over from an earlier environment.
type Inheritance struct {
	// Secrets are those that the state may hold.
	Secrets []json.RawMessage `json:"secrets,omitempty"`
	// Files and Access are those of the last apply.
	Files  []byte `json:"files,omitempty"`
	Access Access `json:"access,omitempty"`
}

// Deployment is a set of outputs that a shell grain's deploy commands gave, with what its teardown would have had then.
type Deployment struct {
	// Number tells it from the grain's others, and grows with time.
	Number  int               `json:"number"`
	Outputs map[string]Output `json:"outputs"`
	// Revision is the environment's. The rest is left out where it is that of the run's own spec.
	Revision int              `json:"revision,omitempty"`
	Inputs   map[string]Value `json:"inputs,omitempty"`
	EnvVars  map[string]Value `json:"env_vars,omitempty"`
	Destroy  Activity         `json:"destroy,omitzero"`
}

// WithValues returns the deployment with the values that a spec would give its teardown.
func (d Deployment) WithValues(spec Spec) Deployment {
	d.Inputs, d.EnvVars, d.Destroy = spec.Inputs, spec.EnvVars, spec.Destroy
	return d
}
