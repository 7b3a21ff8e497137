package providercache

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/internal/process"
	"github.com/torq-env/torq/grain/kinds/terraform/internal/providerhost"
	"github.com/torq-env/torq/grain/kinds/terraform/internal/providers"
)

// Checksums and schemas are computed once, and shared. A confined run asks its agent, which answers only for the
// packages in its own caches, since no run can change those. Results for any other package last for one run.

// schemaRequest identifies a schema. Variables matter, since an argument with a default from one is not required.
type schemaRequest struct {
	Package   providers.Package
	Variables process.Environ
}

var (
	// notForProviders are the variables that only the tools read.
	notForProviders = regexp.MustCompile(`^(TF_VAR_|TG_|TERRAGRUNT_|XDG_|HOME$|GOGC$)`)
	// sessionDetail matches the variables that change with each temporary credential, and are not secret.
	sessionDetail = regexp.MustCompile(`_(KEY_ID|EXPIRATION|EXPIRY)$`)
)

// schemaVariables returns the environment in which a provider is asked for its schema, which is also the cache key. A
// credential, or a path in the run's folder, is replaced by "set".
func (c Client) schemaVariables(environ process.Environ) process.Environ {
	variables := process.Environ{}
	for name, value := range environ {
		switch {
		case value == "" || grain.Incidental(name) || notForProviders.MatchString(name):
		case c.Mask.Hide(value) != value || len(grain.SecretVariables(map[string]string{name: value})) > 0,
			sessionDetail.MatchString(name), strings.Contains(value, c.Dir):
			variables[name] = "set"
		default:
			variables[name] = value
		}
	}
	return variables
}

// Checksum returns the h1 checksum of the package in dir.
func (c Client) Checksum(ctx context.Context, dir string) (string, error) {
	if c.asksAgentOf(dir) {
		return callChecksum.Call(ctx, c.Cache.Agent, dir)
	}
	return c.memo().Checksum(ctx, dir)
}

// SchemaFile returns the file with the schema that a package has under these variables.
func (c Client) SchemaFile(ctx context.Context, pkg providers.Package, environ process.Environ) (string, error) {
	request := schemaRequest{pkg, c.schemaVariables(environ)}
	if c.asksAgentOf(request.Package.Dir) {
		return callSchemaFile.Call(ctx, c.Cache.Agent, request)
	}
	return c.Cache.readSchema(ctx, c.memo(), request)
}

func (c Client) asksAgentOf(dir string) bool { return c.Cache.Agent != nil && c.Cache.isCached(dir) }

func (c Client) memo() providers.Memo {
	if c.Cache.Agent != nil {
		return providers.Memo(filepath.Join(c.Dir, "memo"))
	}
	return providers.Memo(c.Cache.Dir)
}

func (c Cache) isCached(dir string) bool {
	root, err := filepath.EvalSymlinks(c.Dir)
	if below, spelled := strings.CutPrefix(dir, c.Dir); spelled {
		dir = root + below
	}
	return err == nil && providers.InCache(root, dir)
}

// readSchema starts a provider in an empty folder, so that only the request can affect its schema.
func (c Cache) readSchema(ctx context.Context, memo providers.Memo, request schemaRequest) (string, error) {
	return memo.SchemaFile(ctx, request.Package, request.Variables, func(ctx context.Context, provider string, w io.Writer) error {
		return c.inEmptyFolder(func(dir string, confine func(*exec.Cmd)) error {
			cmd := providerhost.SchemaCommand(ctx, c.Executable, provider, request.Variables.With(process.Environ{"HOME": dir, "TMPDIR": dir, "PATH": "/usr/bin:/bin"}))
			// Not the file itself, which the provider could then hold open and change.
			cmd.Dir, cmd.Stdout = dir, struct{ io.Writer }{w}
			confine(cmd)
			return process.RunQuietly(cmd)
		})
	})
}

// inEmptyFolder lends a folder whose path is short enough for a socket. With a sandbox, no run can reach it.
func (c Cache) inEmptyFolder(use func(dir string, confine func(*exec.Cmd)) error) error {
	if c.Sandbox == nil {
		dir, err := process.SocketDir()
		if err != nil {
			return err
		}
		return errors.Join(use(dir, func(*exec.Cmd) {}), os.RemoveAll(dir))
	}
	stage, err := os.MkdirTemp(c.Dir, "stage-")
	if err != nil {
		return err
	}
	return errors.Join(c.runConfined(stage, use), os.RemoveAll(stage))
}
