package grain

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"
)

// The types of provisioner.
const (
	UploadFile = "file"
	LocalExec  = "local-exec"
	RemoteExec = "remote-exec"
)

// The languages of a provisioner's commands. Any other is left to its interpreter.
const (
	POSIXShell = "sh"
	PowerShell = "powershell"
)

// Provisioning is what is stored of a grain's provisioners, whose templates wait for its outputs.
type Provisioning struct {
	Provisioners []PartialProvisioner `json:"outlines,omitempty"`
	// Folder is where local-exec runs. It is zero for an empty one.
	Folder Source `json:"folder,omitzero"`
	// DeferredTemplates is what the server renders them from for a run. No agent gets it.
	DeferredTemplates json.RawMessage `json:"recipe,omitempty"`
	// Digest changes with any of their keys, values or files.
	Digest string `json:"digest,omitempty"`
}

// At returns the destroy-time provisioners, or else the create-time ones, in order.
func (p Provisioning) At(destroy bool) []PartialProvisioner {
	return slices.DeleteFunc(slices.Clone(p.Provisioners), func(o PartialProvisioner) bool { return o.AtDestroy != destroy })
}

// PartialProvisioner is what is known of a provisioner before the apply.
type PartialProvisioner struct {
	// Number is its place in the blueprint's list, from 1.
	Number    int    `json:"number"`
	Type      string `json:"type"`
	AtDestroy bool   `json:"at_destroy,omitempty"`
	// Sources are a file's source, or the scripts.
	Sources []Source `json:"sources,omitempty"`
	// Contents is true if what a folder holds is uploaded, and not the folder itself.
	Contents bool `json:"contents,omitempty"`
	// Summary is for approvers.
	Summary string `json:"summary,omitempty"`
	// Digest covers what it does and where.
	Digest string `json:"digest,omitempty"`
}

// String names the provisioner for a log.
func (o PartialProvisioner) String() string {
	return fmt.Sprintf("provisioner %d (%s)", o.Number, o.Type)
}

// Provisioner is a provisioner with its templates rendered. Its secrets are among the run's.
type Provisioner struct {
	PartialProvisioner
	// Skipped is true if its `if` is false. Failure, if set, is why it could not be rendered.
	Skipped bool   `json:"skipped,omitempty"`
	Failure string `json:"failure,omitempty"`

	Retry           int           `json:"retry,omitempty"`
	Timeout         time.Duration `json:"timeout,omitempty"`
	ContinueOnError bool          `json:"continue_on_error,omitempty"`
	Connection      Connection    `json:"connection,omitzero"`

	Content     string `json:"content,omitempty"`
	Destination string `json:"destination,omitempty"`

	Commands    []Command         `json:"commands,omitempty"`
	Language    string            `json:"language,omitempty"`
	WorkingDir  string            `json:"working_dir,omitempty"`
	Interpreter []string          `json:"interpreter,omitempty"`
	Environment map[string]string `json:"environment,omitempty"`
}

// Checkpoint is how far the create-time or destroy-time provisioners have come.
type Checkpoint struct {
	// Passed counts the provisioners that need not run again.
	Passed int `json:"passed,omitempty"`
	// HostKeys has the pinned key of each host:port.
	HostKeys map[string]string `json:"host_keys,omitempty"`
}
