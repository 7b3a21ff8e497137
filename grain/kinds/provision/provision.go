// Package provision is the kind of grain that has provisioners and nothing else. The runner runs those, as it does
// for every kind.
package provision

import (
	"context"
	"errors"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/kind"
	"github.com/torq-env/torq/grain/workspace"
)

var Kind provision

type provision struct{}

func (provision) Name() string         { return "provision" }
func (provision) Traits() grain.Traits { return 0 }
func (provision) Keys() []kind.Key     { return []kind.Key{{Name: "provisioners", Required: true}} }

func (provision) Check(kind.Folder) error { return nil }

func (provision) Driver(w *workspace.Workspace) kind.Driver { return driver{w} }

// driver only records an apply or a destroy, which the provisioners then follow or precede.
type driver struct{ *workspace.Workspace }

func (driver) Prepare(context.Context) error           { return nil }
func (driver) Plan(context.Context) (kind.Plan, error) { return kind.Plan{}, errors.ErrUnsupported }

func (d driver) Apply(ctx context.Context, _ kind.Plan) error {
	return d.BeginApply(ctx, grain.Intent{NoChanges: true, SameResources: true, SameOutputs: true})
}
