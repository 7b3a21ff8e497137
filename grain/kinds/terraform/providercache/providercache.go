// Package providercache shares Terraform's providers between the runs of an agent: it offers the cached packages to an
// init, adds those that are missing, and keeps each package's checksum and schema.
//
// A confined run can only read the cache, so it asks its agent to fill it. The agent takes no package from a run.
package providercache

import (
	"context"
	"errors"
	"os/exec"

	"github.com/torq-env/torq/grain/internal/rpc"
	"github.com/torq-env/torq/grain/kinds/terraform/internal/providers"
	"github.com/torq-env/torq/grain/sandbox"
	"github.com/torq-env/torq/grain/tool"
	"github.com/torq-env/torq/grain/workspace"
)

// Cache is the shared providers, as an agent or a confined run sees them.
type Cache struct {
	Dir string
	// Executable is the stand-in's, which also reads schemas.
	Executable string
	// Sandbox, Environ and Fetcher are for an agent that fetches on behalf of its runs.
	Sandbox *sandbox.Sandbox
	Environ []string
	Fetcher *Fetcher
	// Agent is set in a confined run. SocketsExposed is true if other runs can reach that run's sockets.
	Agent          *rpc.Peer
	SocketsExposed bool
}

// Fetcher lets the runs of one agent share a download.
type Fetcher struct{ providers.Fetcher }

const (
	callFetch      rpc.Method[providers.FetchRequest, rpc.None] = "stock"
	callChecksum   rpc.Method[string, string]                   = "checksum"
	callSchemaFile rpc.Method[schemaRequest, string]            = "schema file"
)

var errNotCached = errors.New("that is no package of the agent's")

// Serve answers a confined run. isGiven reports whether the agent itself gave the run that Terraform.
func (c Cache) Serve(peer *rpc.Peer, isGiven func(tool.Tool) bool) {
	callFetch.Handle(peer, func(ctx context.Context, request providers.FetchRequest) (rpc.None, error) {
		if !isGiven(request.Engine) {
			return rpc.None{}, errors.New("the run was not given that Terraform")
		}
		return rpc.None{}, c.Fetcher.Fetch(ctx, c.Dir, request, c.Environ, c.runConfined)
	})
	callChecksum.Handle(peer, func(ctx context.Context, dir string) (string, error) {
		if !c.isCached(dir) {
			return "", errNotCached
		}
		return providers.Memo(c.Dir).Checksum(ctx, dir)
	})
	callSchemaFile.Handle(peer, func(ctx context.Context, request schemaRequest) (string, error) {
		if !c.isCached(request.Package.Dir) {
			return "", errNotCached
		}
		return c.readSchema(ctx, providers.Memo(c.Dir), request)
	})
}

// runConfined gives the download of providers a room that no run can write to, and a folder there that none can read.
func (c Cache) runConfined(stage string, fetch func(private string, confine func(*exec.Cmd)) error) error {
	room, err := c.Sandbox.Open(stage)
	if err != nil {
		return err
	}
	err = fetch(room.Temp(), func(cmd *exec.Cmd) { c.Sandbox.Confine(cmd, stage, room.Temp()) })
	return errors.Join(err, room.Close())
}

// Client is one run's use of the cache.
type Client struct {
	Cache Cache
	*workspace.Workspace
}
