package standin

import (
	"bytes"
	"os/exec"

	"github.com/torq-env/torq/grain/internal/process"
)

// ReattachVariable names a host's sockets to Terraform.
const ReattachVariable = "TF_REATTACH_PROVIDERS"

// Hosting says which providers to serve to a program.
type Hosting struct {
	Providers []Provider
	// Types are the names that may be types in use. The schemas of all others are left out.
	Types []string
	// Prestart is how many processes start while Terraform does, for each provider with a type in use.
	Prestart int
	// SmallJob lets Terraform trade memory for time. Its providers keep their own settings.
	SmallJob bool
	// SocketsExposed is true if a stranger may reach a socket in a private folder, so that only TLS can guard a provider's.
	SocketsExposed bool
}

// Provider is a package that has been verified against the lock file.
type Provider struct {
	// Source is its host/namespace/name.
	Source, Executable, SchemaFile string
}

// Host serves providers to one program. Package providerhost has it, and says what each method does.
type Host interface {
	Reattach() string
	Serve(group int)
	Close()
	Crashes() string
	Unreached(stderr string) error
	RetryReason(stderr string) error
}

// ListenFunc makes a host, with its sockets in the private folder dir.
type ListenFunc func(hosting Hosting, dir string, environ process.Environ) (Host, error)

// runHosted runs cmd with a host for its providers. With a fault, it has changed nothing. tail is the end of its stderr.
func (s *standIn) runHosted(cmd *exec.Cmd, program Program, tail *process.Tail) (fault, err error) {
	host, fault := s.listenFunc()(*program.Host, s.sockets, program.Environ)
	if fault != nil {
		return fault, nil
	}
	environ := program.Environ.With(process.Environ{ReattachVariable: host.Reattach()})
	if program.Host.SmallJob {
		environ = environ.WithLazyGC()
	}
	cmd.Env = environ.List()
	// The errors of a command that may run again wait for its end, so that the log has them once.
	var held bytes.Buffer
	stderr := cmd.Stderr
	if !program.Guarded {
		cmd.Stderr = &held
	}
	if err := cmd.Start(); err != nil {
		host.Close()
		return nil, err
	}
	host.Serve(cmd.Process.Pid)
	interrupted := s.wait(cmd, program.StopAt)
	host.Close()
	if cmd.ProcessState.ExitCode() == 1 {
		if program.Guarded {
			fault = host.Unreached(tail.String())
		} else {
			fault = host.RetryReason(held.String())
		}
		if fault != nil && !interrupted {
			return fault, nil
		}
		held.WriteString(host.Crashes())
	}
	_, _ = held.WriteTo(stderr)
	return nil, nil
}
