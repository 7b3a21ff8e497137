package kind

import (
	"context"
	"errors"

	"github.com/torq-env/torq/grain"
)

// Driver does one run of a grain. The runner calls its methods in this order, as far as the run's action needs, and
// sees to the gate, the timeout, masking and provisioners. The server sees to retries.
//
// A driver embeds its Workspace, whose Prepare and Finish will do for a simple kind.
type Driver interface {
	// Prepare readies the run, and changes no resource. A kind that has the trait Plans calls the workspace's Claim in
	// every run, here or later, since the apply after a gate may run on another agent.
	Prepare(ctx context.Context) error
	// Plan says what the grain would change, or destroy if the workspace PlansRemoval. A plan that comes with an error,
	// such as a hook's refusal, is saved for people to read. Only a kind that has the trait Plans is asked for one.
	Plan(ctx context.Context) (Plan, error)
	// Apply calls the workspace's BeginApply, makes exactly the planned changes, and sets the workspace's Outputs. After a
	// gate it comes in a run of its own, with no Plan before it, and the plan has only its Digest and its Bundle.
	Apply(ctx context.Context, plan Plan) error
	// Finish is always called. It clears up, may add to the result, and returns the run's error or a better one.
	Finish(ctx context.Context, result *grain.Result, err error) error
}

// Plan is what a driver has planned. One with no Digest is not saved. Its Bundle is kept only if it waits at a gate.
type Plan struct {
	grain.Plan
	// NoChanges lets it past a gate.
	NoChanges bool
}

// ErrUnchanged is from a Plan that finds the grain's code to be that of its last apply, and so plans nothing.
var ErrUnchanged = errors.New("nothing has changed")

// Stale is the error of an approved plan that cannot be applied any more. The grain is planned afresh.
type Stale string

func (s Stale) Error() string { return string(s) }

// ErrStale is the usual reason.
const ErrStale Stale = "the state has changed since the plan was made"

// Discoverer is a Driver whose grains may have `modules: all`.
type Discoverer interface {
	Discover(ctx context.Context) ([]grain.FoundUnit, error)
}

// Recoverer is a Kind whose runs leave something on disk for the case that their agent dies.
type Recoverer interface {
	// Recover adds that to the result. dir may be the folder of another kind's run.
	Recover(ctx context.Context, dir string, result *grain.Result)
}
