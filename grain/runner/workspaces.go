package runner

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/torq-env/torq/grain/runner/internal/module"
	"github.com/torq-env/torq/grain/runner/internal/standin"
)

// errNoWorkspace is for a run that may not create the workspace which the backend lacks.
var errNoWorkspace = errors.New("the backend has no such workspace")

// selectWorkspace follows the first init. The choice is kept in the working folder and not in
// TF_WORKSPACE, so that hooks share it and a Terragrunt dependency does not.
func (r *run) selectWorkspace(ctx context.Context, call *standin.Call, root module.Module) error {
	name := r.Spec.Workspace
	if name == "" || name == "default" || !root.HasRemoteBackend() {
		return nil
	}
	_, err := call.Output(ctx, r.dir, r.own("workspace select", name))
	switch {
	case err == nil || !strings.Contains(err.Error(), "doesn't exist"):
	case r.Action.Inspects():
		err = errNoWorkspace
	default:
		r.note("creating the workspace %s", name)
		_, err = call.Output(ctx, r.dir, r.own("workspace new", name))
	}
	switch {
	case err == nil:
		return nil
	case strings.Contains(err.Error(), "workspaces not supported"):
		return fmt.Errorf("the %s backend has no workspaces; leave out `workspace`, or set `state: managed`", root.Backend)
	}
	return fmt.Errorf("select the workspace %s: %w", name, err)
}
