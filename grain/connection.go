package grain

import "time"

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
