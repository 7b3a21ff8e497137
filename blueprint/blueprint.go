// Package blueprint reads torq's blueprints: YAML files that declare inputs, the grains to deploy,
// and outputs.
//
// [Parse] checks every key against a table, compiles each scalar that may hold a template,
// checks what the templates refer to, and orders the grains by depends-on and those references. It
// carries on past a mistake, so that one call reports them all, each with its position.
//
// [Blueprint.ResolveInputs] turns a user's answers into values. [Grain.Render] then turns a grain
// into a [Spec], once the grains it depends on have outputs, and [Blueprint.RenderOutputs] gives
// the results. Templates are rendered one scalar at a time, after the YAML is parsed, and what they
// produce is never parsed again. Values are JSON throughout, and are sensitive when their template
// read something sensitive.
//
// The package does no I/O. A parsed Blueprint may be used from several goroutines.
package blueprint

import (
	"encoding/json"
	"time"
)

// Blueprint is a parsed blueprint file. Its inputs, outputs and grains are in file order.
type Blueprint struct {
	Description string
	Metadata    Metadata
	// DefaultDuration is an environment's lifetime when none is asked for, and MaxDuration is the
	// longest that may be asked for. Zero means not set.
	DefaultDuration, MaxDuration time.Duration
	// DriftEvery is the time between scheduled checks for drift. Zero means none.
	DriftEvery time.Duration

	Inputs  []Input
	Outputs []Output
	Grains  []Grain

	// Unsupported holds the warnings about features that torq does not run, each naming its feature.
	// A blueprint that has any is valid, but must not be launched.
	Unsupported Diagnostics

	parameters   []string
	labels       []label
	instructions instructions
	invalid      bool
}

// Value is an input, a parameter, an output or a rendered template.
type Value struct {
	JSON json.RawMessage `json:"value"`
	// Sensitive says that the value must not be shown or stored in clear.
	Sensitive bool `json:"sensitive,omitempty"`
}

// Output is a result that an environment shows. [Blueprint.RenderOutputs] gives its value.
type Output struct {
	Name string
	Kind string // regular, link or string

	value     *value
	sensitive bool
}

// Grain is one thing to deploy.
type Grain struct {
	Name string
	Kind string // terragrunt, terraform, opentofu, shell, provision, blueprint, or one of Torque's that torq does not run
	// DependsOn names the grains in depends-on, then those that templates refer to, each once.
	DependsOn []string
	Position  Position // of its name

	spec *grainSpec // nil when the blueprint has errors
}

// Scope is what templates can read. Before launch, Grains is nil, and an input that is not known yet
// has no JSON.
type Scope struct {
	Inputs, Params map[string]Value
	Grains         map[string]GrainScope
	// Matrix holds the values of one [Instance].
	Matrix map[string]Value
	// Self holds the grain's own outputs, for [RenderSteps].
	Self map[string]Value `json:"-"`
	// OnParam, if set, is told of each parameter that a template reads.
	OnParam func(name string) `json:"-"`
	// Memory, if set, holds random values and the time still from one rendering to the next.
	Memory Memory `json:"-"`

	EnvID, EnvironmentName, BlueprintName, SpaceName, OwnerEmail, AccountName string
}

// GrainScope is what templates can read of one grain.
type GrainScope struct {
	// Outputs holds all of the module's outputs, whether or not the grain lists them.
	Outputs map[string]Value
	// Absent names a nested blueprint's outputs that read a skipped grain, and so have no value.
	Absent []string
	// Commands holds a shell grain's outputs again, by the command that gave them.
	Commands map[string]map[string]Value
	// Instances is not nil for a grain with a matrix, and holds the outputs of each deployed instance by its key.
	Instances map[string]GrainScope
	// Active is read as .grains.NAME.is_active. A grain that was skipped has nil Outputs, which are an error to read.
	Active bool
}

// Spec is a grain with its templates rendered.
type Spec struct {
	Source Source
	// Engine is terraform or opentofu: the grain's kind, or under Terragrunt its spec.engine.
	Engine string
	// TFVersion and TGVersion are exact versions or constraints. They and Agent are empty when not set.
	TFVersion, TGVersion, Agent string
	AutoApprove                 bool          // true when not set
	State                       string        // auto, managed or adopt
	Mode                        string        // empty, managed or no-termination
	Timeout                     time.Duration // zero when not set
	OnFailure                   OnFailure
	NoAutoRetry                 bool
	// AllUnits is true for modules: all. Each of Outputs is then a unit's name, or UNIT.NAME.
	AllUnits bool
	// Workspace and ProvisionerID are empty when not set.
	Workspace, ProvisionerID string
	VarFiles, BackendConfig  []SettingsFile
	Backend                  Backend
	Targets                  []string
	// Options are JSON strings, by command: init, plan, apply or destroy.
	Options map[string][]Value
	// Inputs may be of any JSON type. EnvVars are always JSON strings.
	Inputs, EnvVars map[string]Value
	Outputs         []string        // those that the grain lists
	Hooks           map[string]Hook // by name: pre-tf-init, post-tf-plan, pre-tf-destroy
	// Directories are the workspace-directories, by the variable that holds each one's path.
	Directories map[string]Source
	Approvals   []Approval
	// BarsLauncher is true if whoever launched the environment may not approve.
	BarsLauncher bool
	// Selectors are the labels that its agent must have.
	Selectors []string
	// Credentials are the names in authentication.
	Credentials []string
	// Recipe is what [Renew] takes. It is nil unless EnvVars, a hook's arguments or Credentials read
	// a parameter, and may hold sensitive values.
	Recipe       json.RawMessage
	Provisioning Provisioning
	// Pathless lists, in a preview, the sources of which only the path is not known yet.
	Pathless []Source

	// Files, Deploy and Destroy are a shell grain's. It has no Source.
	Files           []File
	Deploy, Destroy Activity
}

// Approval is a question to people, before a grain starts.
type Approval struct {
	Name, Message string
	Users, Groups []string // who is asked; nobody in particular if both are empty
}

// File is a file or folder, and its name in a shell grain's working folder.
type File struct {
	Source Source
	Name   string
}

// Activity is what a shell grain does to deploy, or to destroy.
type Activity struct {
	Commands        []Command
	ContinueOnError bool
}

// Command is a shell command with its rendered values kept apart, so that they stay data.
type Command struct {
	Name string // may be empty
	// Script reads Values[0] from the shell variable torq_value_1, and so on. They are JSON strings.
	Script  string
	Values  []Value
	Outputs []string // the shell variables to keep
}

// Hook is a script to run around a step of a grain.
type Hook struct {
	Source Source
	// Arguments are JSON strings. They are split into words first and rendered second, so one value
	// is one argument.
	Arguments []Value
}
