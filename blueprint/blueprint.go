package blueprint

import "time"

// Blueprint is a parsed blueprint file, from [Parse].
type Blueprint struct {
	Description string
	Metadata    Metadata
	// DefaultDuration is an environment's lifetime when none is asked for, and MaxDuration is the
	// longest that may be asked for. Zero means not set.
	DefaultDuration, MaxDuration time.Duration
	// DriftEvery is the time between scheduled checks for drift. Zero means none.
	DriftEvery time.Duration

	// Inputs, Outputs and Grains are in file order, which need not be the order of deployment.
	Inputs  []Input
	Outputs []Output
	Grains  []Grain

	// Unsupported repeats the warnings about features of Torque's that torq does not run.
	// A blueprint that has any is valid, but must not be launched.
	Unsupported Diagnostics

	parameters   []string
	labels       []label
	instructions instructions
	invalid      bool
}

// Output is a result that an environment shows. [Blueprint.RenderOutputs] gives its value.
type Output struct {
	Name string
	Kind string // regular, link or string

	value     *value
	sensitive bool
}
