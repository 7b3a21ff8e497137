package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/runner/internal/process"
	"github.com/torq-env/torq/grain/runner/internal/providerhost"
	"github.com/torq-env/torq/grain/runner/internal/providers"
)

// A package's checksum and schema are found once, and shared. For a confined run its agent finds them, and only for the packages of
// its own caches, which no run can change. Those of any other package last for the one run.

// schemaOrder names a schema. That may depend on variables: an argument that has a default from one is no longer required.
type schemaOrder struct {
	Package   providers.Package
	Variables process.Environ
}

var (
	// notForProviders are the variables that only the tools read.
	notForProviders = regexp.MustCompile(`^(TF_VAR_|TG_|TERRAGRUNT_|XDG_|HOME$|GOGC$)`)
	// sessionDetail are those that change with each temporary credential, and are no secret.
	sessionDetail = regexp.MustCompile(`_(KEY_ID|EXPIRATION|EXPIRY)$`)
)

// schemaVariables are all that a provider is given when it is asked for its schema, and so are the schema's key. Of a credential or
// a file of the run's, only that it is set counts.
func (r *run) schemaVariables(environ process.Environ) process.Environ {
	variables := process.Environ{}
	for name, value := range environ {
		switch {
		case value == "" || grain.Incidental(name) || notForProviders.MatchString(name):
		case r.secrets.Hide(value) != value || len(grain.SecretVariables(map[string]string{name: value})) > 0,
			sessionDetail.MatchString(name), strings.Contains(value, r.dir):
			variables[name] = "set"
		default:
			variables[name] = value
		}
	}
	return variables
}

func (r *run) checksum(ctx context.Context, dir string) (string, error) {
	if r.asksAgentOf(dir) {
		return callChecksum.Call(ctx, r.runner.agent.peer, dir)
	}
	return r.memo().Checksum(ctx, dir)
}

func (r *run) schemaFile(ctx context.Context, order schemaOrder) (string, error) {
	if r.asksAgentOf(order.Package.Dir) {
		return callSchemaFile.Call(ctx, r.runner.agent.peer, order)
	}
	return r.runner.schemaFile(ctx, r.memo(), order)
}

func (r *run) asksAgentOf(dir string) bool { return r.runner.agent != nil && r.runner.isCached(dir) }

func (r *run) memo() providers.Memo {
	if r.runner.agent != nil {
		return providers.Memo(filepath.Join(r.dir, "memo"))
	}
	return r.runner.memo()
}

func (r *Runner) memo() providers.Memo { return providers.Memo(r.providersDir()) }

func (r *Runner) isCached(dir string) bool {
	root, err := filepath.EvalSymlinks(r.providersDir())
	if below, spelled := strings.CutPrefix(dir, r.providersDir()); spelled {
		dir = root + below
	}
	return err == nil && providers.InCache(root, dir)
}

// schemaFile starts a provider in an empty folder, so that nothing but the order has a say in what it answers.
func (r *Runner) schemaFile(ctx context.Context, memo providers.Memo, order schemaOrder) (string, error) {
	return memo.SchemaFile(ctx, order.Package, order.Variables, func(ctx context.Context, provider string, w io.Writer) error {
		return r.inEmptyFolder(func(dir string, confine func(*exec.Cmd)) error {
			var stderr process.Tail
			cmd := providerhost.SchemaCommand(ctx, r.Executable, provider, order.Variables.With(process.Environ{"HOME": dir, "TMPDIR": dir, "PATH": "/usr/bin:/bin"}))
			// Not the file itself, which the provider could then hold open and change.
			cmd.Dir, cmd.Stdout, cmd.Stderr = dir, struct{ io.Writer }{w}, &stderr
			confine(cmd)
			if err := cmd.Run(); err != nil {
				return fmt.Errorf("%w: %s", err, strings.Join(strings.Fields(stderr.String()), " "))
			}
			return nil
		})
	})
}

// inEmptyFolder lends a folder whose path is short enough for a socket. With a sandbox, no run can reach it.
func (r *Runner) inEmptyFolder(use func(dir string, confine func(*exec.Cmd)) error) error {
	if r.Sandbox == nil {
		dir, err := process.SocketDir()
		if err != nil {
			return err
		}
		return errors.Join(use(dir, func(*exec.Cmd) {}), os.RemoveAll(dir))
	}
	stage, err := os.MkdirTemp(r.providersDir(), "stage-")
	if err != nil {
		return err
	}
	return errors.Join(r.confineFetch(stage, use), os.RemoveAll(stage))
}
