package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/runner/internal/standin"
)

// onApply applies the saved plan, whatever else the caller asked for.
func (r *run) onApply(ctx context.Context, call *standin.Call) error {
	if err := r.readyApply(ctx, call); err != nil {
		return err
	}
	intent := grain.Intent{PlanDigest: r.planned.digest, NoChanges: r.planned.noChanges, Tools: r.tools}
	changes := r.planned.review.Changes
	intent.SameOutputs = !slices.ContainsFunc(changes, func(change grain.Change) bool { return change.Action == "output" })
	intent.SameResources = !slices.ContainsFunc(changes, func(change grain.Change) bool { return change.Action != "output" && change.Action != "move" })
	if err := r.host.BeginApply(ctx, intent); err != nil {
		return err
	}
	first := !r.Owned
	r.Owned, r.applyCalled = true, true
	if r.Action == grain.Destroy {
		r.step("destroy")
	} else {
		r.step("apply")
	}
	flags := append(call.Flags(), r.applyOptions()...).Only("parallelism", "lock", "lock-timeout", "compact-warnings")
	program := r.program(flags.Args("apply", "-no-color", r.planFile())...)
	program.Guarded = true
	if !r.deadline.IsZero() {
		// The server counts on the timeout to start another apply. The run gets to act on it first.
		program.StopAt = r.deadline.Add(time.Minute)
	}
	applyErr := r.runLocking(ctx, call, program, "OperationTypeApply")
	if err := r.keepUnwritten(applyErr); err != nil {
		return err
	}
	if stale := failedWith(applyErr, "Saved plan is stale"); stale || failedWith(applyErr, "Error acquiring the state lock") {
		// Terraform never began, and whoever got in first is not to have their state taken for the grain's.
		r.work.disowned = first
		if stale && r.Action == grain.Apply {
			return errStale
		}
		return applyErr
	}
	state, err := r.refreshState(ctx, call)
	r.work.complete = err == nil
	switch {
	case applyErr != nil:
		return applyErr
	case err != nil:
		return err
	case r.Action == grain.Destroy && len(state.Resources) > 0 && !r.ownsTargetsAlone():
		return fmt.Errorf("the destroy left %s in the state, as a -target in the unit's extra_arguments would; "+
			"to leave that standing, end the environment with --release", listOrNone(state.Resources))
	}
	r.applied = true
	if r.Action != grain.Destroy {
		r.keepOutputs(state)
	}
	return nil
}

func failedWith(err error, summary string) bool {
	return err != nil && strings.HasPrefix(err.Error(), "Error: "+summary)
}

func (r *run) readyApply(ctx context.Context, call *standin.Call) error {
	if err := r.checkWorkspace(call); err != nil {
		return err
	}
	if onDisk, err := os.ReadFile(r.planFile()); err != nil || digestOf(onDisk) != r.planned.digest {
		return errors.New("a hook changed the saved plan, so it was not applied; hooks may only read it")
	}
	if !r.Owned && r.Spec.State != grain.StateAdopt {
		// The grain is about to own the state, even if Terraform then finds the plan stale.
		state, _, err := r.readState(ctx, call, r.work)
		if err != nil {
			return err
		}
		if added := notAmong(r.work.inherited, state.Resources); len(added) > 0 {
			return refuseForeign("the state already has", added)
		}
	}
	// A hook may have made the plan's files anew, but the approved ones count.
	return errors.Join(r.saved.Restore(r.tree()), r.writePlannedValues())
}

func (r *run) keepOutputs(state grain.State) {
	r.outputs = map[string]grain.Output{}
	for _, name := range r.planned.review.Outputs {
		output, stored := state.Outputs[name]
		if !stored {
			// Terraform leaves a null output out of the state.
			output = grain.Output{Value: json.RawMessage("null"), Type: json.RawMessage(`"string"`)}
		}
		r.outputs[name] = output
	}
}
