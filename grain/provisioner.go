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
	// Summary describes the provisioner to whoever approves the plan.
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

// The types of a Connection.
const (
	SSH   = "ssh"
	WinRM = "winrm"
)

// Connection says how a provisioner reaches a host. Keys and certificates are text, not paths.
type Connection struct {
	// Type is SSH, which is the default, or WinRM.
	Type string `json:"type,omitempty"`
	Host string `json:"host,omitempty"`
	// Port is by default 22 for SSH, and 5985 or with HTTPS 5986 for WinRM.
	Port int `json:"port,omitempty"`
	// User is by default root for SSH, and Administrator for WinRM.
	User     string `json:"user,omitempty"`
	Password string `json:"password,omitempty"`
	// Timeout is how long to keep trying to connect, by default five minutes.
	Timeout time.Duration `json:"timeout,omitempty"`
	// ScriptPath is where scripts are uploaded. %RAND% in it stands for random letters.
	ScriptPath string `json:"script_path,omitempty"`

	// PrivateKey and Certificate log in over SSH.
	PrivateKey  string `json:"private_key,omitempty"`
	Certificate string `json:"certificate,omitempty"`
	// Agent logs in with the keys of the SSH agent at SSH_AUTH_SOCK. AgentIdentity implies it.
	Agent         bool   `json:"agent,omitempty"`
	AgentIdentity string `json:"agent_identity,omitempty"`
	// HostKey is the host's public key, or its CA's. If it is empty, the first key seen is pinned.
	HostKey string `json:"host_key,omitempty"`

	// BastionHost is an SSH jump host. The other Bastion fields default to the target's.
	BastionHost        string `json:"bastion_host,omitempty"`
	BastionPort        int    `json:"bastion_port,omitempty"`
	BastionUser        string `json:"bastion_user,omitempty"`
	BastionPassword    string `json:"bastion_password,omitempty"`
	BastionPrivateKey  string `json:"bastion_private_key,omitempty"`
	BastionCertificate string `json:"bastion_certificate,omitempty"`
	BastionHostKey     string `json:"bastion_host_key,omitempty"`

	// The rest is for WinRM. Cert and Key are a client certificate and its key. Insecure skips the check of
	// the host's certificate, or without HTTPS allows the password to go unencrypted.
	HTTPS    bool   `json:"https,omitempty"`
	Insecure bool   `json:"insecure,omitempty"`
	UseNTLM  bool   `json:"use_ntlm,omitempty"`
	CACert   string `json:"cacert,omitempty"`
	Cert     string `json:"cert,omitempty"`
	Key      string `json:"key,omitempty"`
}
