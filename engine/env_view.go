package engine

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/torq-env/torq/engine/lifecycle"
	"github.com/torq-env/torq/store"
)

// Environment is an environment as callers see it. Sensitive values read "***", and a zero time is none.
type Environment struct {
	ID, Name, Space, Blueprint, Owner string
	// Repository and Commit are empty for a launch from a file.
	Repository, Commit string
	Status, Reason     string
	Revision           int
	// Sequence grows with every change.
	Sequence                      int64
	CreatedAt, ExpiresAt, EndedAt time.Time
	Inputs, Outputs               map[string]json.RawMessage
	// ShellVariables names the variables that its runs take from the launching shell.
	ShellVariables []string
	// Labels are the blueprint's, and those of its Details.
	Labels  map[string]string
	Details Details
	// OwnerEmail is the owner's name if they have no address.
	OwnerEmail string
	// Ending is true from the moment that its end is asked for, and Forced if that was with --force.
	Ending, Forced bool
	// Instructions are Markdown, and there once it has been active.
	Instructions string
	Warnings     []string
	// Change is what made the present round: empty for the launch, or update, rollback or fix.
	Change string
	// NewerCommits has, by repository, where a branch that it follows has moved to.
	NewerCommits map[string]string
	// LastDrift is the number of the last inspection that looked for drift, at LookedAt.
	LastDrift int
	LookedAt  time.Time
	// Grains are in the blueprint's order. A matrix or a nested blueprint is among them only while it
	// has no grains to stand for it, or needs attention itself.
	Grains []Grain
}

// Grain is one of an environment's grains.
type Grain struct {
	Name, Kind, Status, Reason, Step, Agent string
	DependsOn                               []string
	TFVersion, TGVersion                    string
	// Repository and Commit are what its source is pinned to, unless that is a folder.
	Repository, Commit string
	// UnitOf names the grain with `modules: all` that it is a unit of, if any. That comes before it.
	UnitOf string
	// Drifted is true if the last inspection found it to differ, and Leaving if an update no longer wants it.
	Drifted, Leaving bool
	// PlanDigest is set at a gate.
	PlanDigest string
	// State says where the grain's state lives, and Resources what it holds.
	State     string
	Resources []string
	Outputs   map[string]json.RawMessage
	Warnings  []string
}

// Environment returns an environment by its id or name.
func (e *Engine) Environment(ctx context.Context, caller Caller, ref string) (view Environment, err error) {
	err = e.store.Read(ctx, func(tx *store.Tx) error {
		id, err := byRef(caller, ref)(tx)
		if err == nil {
			view, err = readView(tx, id)
		}
		return err
	})
	return view, err
}

func readView(tx *store.Tx, id string) (Environment, error) {
	f, err := readFacts(tx, id)
	if err != nil {
		return Environment{}, err
	}
	values, err := tx.EnvironmentValues(id)
	if err != nil {
		return Environment{}, err
	}
	env := f.env
	view := Environment{
		ID: env.ID, Name: env.Name, Space: env.Space, Blueprint: env.Blueprint, Owner: env.Owner,
		Repository: env.Repository, Commit: f.revision.Home.Commit,
		Status: string(env.State.Status), Reason: env.State.Reason, Revision: env.Revision, Sequence: env.Sequence,
		CreatedAt: env.CreatedAt, ExpiresAt: env.State.ExpiresAt, EndedAt: env.EndedAt,
		Inputs: shownValues(f.revision.Inputs, false), Outputs: shownValues(values.Outputs, false),
		ShellVariables: slices.Sorted(maps.Keys(values.Shell)),
		Labels:         env.Labels(f.revision), Instructions: values.Instructions, Warnings: f.revision.Warnings,
		Details: env.Details, OwnerEmail: f.revision.OwnerEmail, Ending: env.State.EndMode != "", Forced: env.State.EndMode == lifecycle.EndForce,
	}
	view.Change, view.LastDrift, view.LookedAt = string(env.State.Round.Change), env.State.Inspection.LastDrift, env.State.Inspection.LookedAt
	if env.State.EndMode == "" {
		view.NewerCommits, err = newerCommits(tx, env.Space, f.revision)
	}
	for _, state := range f.graph.WithLeaving("") {
		if f.graph.Shown(state) {
			one := f.grainView(state)
			doubts, doubtsErr := warnOfSilentApplies(tx, f.instances.Named(state.Name).ID, state)
			one.Warnings, err = append(one.Warnings, doubts...), errors.Join(err, doubtsErr)
			view.Grains = append(view.Grains, one)
		}
	}
	return view, err
}

func (f facts) grainView(state *lifecycle.Instance) Grain {
	in, looks := f.instances.Named(state.Name), f.graph.Appearance(state)
	view := Grain{
		Name: in.Name, Kind: in.Kind, Status: string(looks.Status), Reason: looks.Reason, PlanDigest: looks.Digest, Step: in.Step, Agent: in.Agent,
		DependsOn: f.graph.Upstream(state), TFVersion: in.Tools.Terraform, TGVersion: in.Tools.Terragrunt,
		Drifted: state.Drifted && state.HoldsResources(), Leaving: state.Leaving && state.HoldsResources(),
		Repository: in.Repository, Commit: in.Commit,
		Resources: in.Resources, Outputs: shownValues(outputValues(in.Outputs), false), Warnings: in.Warnings,
	}
	if in.Obstacle != "" && !state.Run.Action.Inspects() {
		view.Reason += ": " + in.Obstacle
	}
	if state.Units {
		view.Outputs = f.unitOutputs(in.Name)
	} else if f.graph.IsUnit(state) && !state.Absent {
		view.UnitOf = state.Parent
	}
	if in.Backend.Type != "" {
		view.State = in.Backend.String()
	}
	return view
}

// Outputs returns the blueprint's outputs. The history records who revealed the sensitive ones.
func (e *Engine) Outputs(ctx context.Context, caller Caller, ref string, reveal bool) (outputs map[string]json.RawMessage, err error) {
	begin := e.store.Read
	if reveal {
		begin = e.store.Write
	}
	err = e.withEnvironment(ctx, begin, caller, ref, func(ev event) error {
		values, err := ev.tx.Outputs(ev.env.ID)
		if outputs = shownValues(values, false); err != nil || !reveal {
			return err
		}
		if err := caller.needOwnerOr(Developer, ev.env); err != nil {
			return err
		}
		outputs = shownValues(values, true)
		return ev.record(caller.Name, "revealed", "", "the sensitive outputs")
	})
	return outputs, err
}
