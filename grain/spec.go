// Package grain holds what crosses between a server and an agent: a run, the lease under which an
// agent holds it, and what the agent reports. It does no I/O.
//
// Specs, tools and outputs are stored as JSON, so their field tags never change.
package grain

import (
	"encoding/json"
	"time"
)

// The kinds of grain. Terraform and OpenTofu also name the engine under Terragrunt.
const (
	Terragrunt = "terragrunt"
	Terraform  = "terraform"
	OpenTofu   = "opentofu"
)

// The hooks of a grain, in the order in which they can run.
const (
	PreInit    = "pre-tf-init"
	PostPlan   = "post-tf-plan"
	PreDestroy = "pre-tf-destroy"
)

// StateMode says whose state a grain uses.
type StateMode string

const (
	// StateAuto keeps a remote backend that the module declares, and manages any other state.
	StateAuto StateMode = "auto"
	// StateManaged keeps the state in torq, whatever the module declares.
	StateManaged StateMode = "managed"
	// StateAdopt is StateAuto, but takes over resources that already exist.
	StateAdopt StateMode = "adopt"
)

// Spec is a grain with every template rendered and every source pinned to a snapshot.
type Spec struct {
	Kind      string           `json:"kind"`
	Engine    string           `json:"engine"`
	Source    Source           `json:"source"`
	TFVersion string           `json:"tf_version,omitempty"`
	TGVersion string           `json:"tg_version,omitempty"`
	Gated     bool             `json:"gated,omitempty"`
	State     StateMode        `json:"state"`
	Timeout   time.Duration    `json:"timeout"`
	Inputs    map[string]Value `json:"inputs,omitempty"`
	EnvVars   map[string]Value `json:"env_vars,omitempty"`
	Outputs   []string         `json:"outputs,omitempty"`
	Hooks     map[string]Hook  `json:"hooks,omitempty"`
}

// Source is a file or folder in a snapshot. Its path has slashes, and is "." for the root.
type Source struct {
	Snapshot string `json:"snapshot"`
	Path     string `json:"path"`
}

// Hook is a script with its arguments.
type Hook struct {
	Script    Source  `json:"script"`
	Arguments []Value `json:"arguments,omitempty"`
}

// Value is JSON that is never decoded on its way, so that large numbers keep their digits.
type Value struct {
	JSON      json.RawMessage `json:"value"`
	Sensitive bool            `json:"sensitive,omitempty"`
}

// Text is a string's content, or any other value's JSON.
func (v Value) Text() string {
	var text string
	if len(v.JSON) > 0 && v.JSON[0] == '"' && json.Unmarshal(v.JSON, &text) == nil {
		return text
	}
	return string(v.JSON)
}

// Secrets lists the sensitive values that the spec holds.
func (s Spec) Secrets() []json.RawMessage {
	var secrets []json.RawMessage
	add := func(value Value) {
		if value.Sensitive {
			secrets = append(secrets, value.JSON)
		}
	}
	for _, value := range s.Inputs {
		add(value)
	}
	for _, value := range s.EnvVars {
		add(value)
	}
	for _, hook := range s.Hooks {
		for _, value := range hook.Arguments {
			add(value)
		}
	}
	return secrets
}

// Tools are the exact versions that a run chose. Later runs of the grain use them again.
type Tools struct {
	Terraform  string `json:"terraform,omitempty"`
	Terragrunt string `json:"terragrunt,omitempty"`
	// Providers is the text of the dependency lock file.
	Providers string `json:"providers,omitempty"`
}
