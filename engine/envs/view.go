package envs

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/event"
	"github.com/torq-env/torq/engine/internal/values"
	"github.com/torq-env/torq/engine/render"
	"github.com/torq-env/torq/engine/sources"
	"github.com/torq-env/torq/engine/states"
	"github.com/torq-env/torq/grain/lifecycle"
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
	CheckedAt time.Time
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

// Get returns an environment by its id or name.
func (s *Service) Get(ctx context.Context, caller access.Caller, ref string) (view Environment, err error) {
	err = s.DB.Read(ctx, func(tx *store.Tx) error {
		id, err := ByRef(caller, ref)(tx)
		if err == nil {
			view, err = ReadView(tx, id)
		}
		return err
	})
	return view, err
}

func ReadView(tx *store.Tx, id string) (Environment, error) {
	snap, err := render.ReadEnv(tx, id)
	if err != nil {
		return Environment{}, err
	}
	stored, err := tx.EnvironmentValues(id)
	if err != nil {
		return Environment{}, err
	}
	env := snap.Env
	view := Environment{
		ID: env.ID, Name: env.Name, Space: env.Space, Blueprint: env.Blueprint, Owner: env.Owner,
		Repository: env.Repository, Commit: snap.Revision.Home.Commit,
		Status: string(env.State.Status), Reason: env.State.Reason, Revision: env.Revision, Sequence: env.Sequence,
		CreatedAt: env.CreatedAt, ExpiresAt: env.State.ExpiresAt, EndedAt: env.EndedAt,
		Inputs: values.ForDisplay(snap.Revision.Inputs, false), Outputs: values.ForDisplay(stored.Outputs, false),
		ShellVariables: slices.Sorted(maps.Keys(stored.Shell)),
		Labels:         env.Labels(snap.Revision), Instructions: stored.Instructions, Warnings: snap.Revision.Warnings,
		Details: env.Details, OwnerEmail: snap.Revision.OwnerEmail, Ending: env.State.EndMode != "", Forced: env.State.EndMode == lifecycle.EndForce,
	}
	view.Change, view.LastDrift, view.CheckedAt = string(env.State.Round.Change), env.State.Inspection.LastDrift, env.State.Inspection.CheckedAt
	if env.State.EndMode == "" {
		view.NewerCommits, err = sources.NewerCommits(tx, env.Space, snap.Revision)
	}
	for _, state := range snap.Graph.WithLeaving("") {
		if snap.Graph.Visible(state) {
			one := grainView(snap, state)
			warnings, warningsErr := states.UnreportedApplyWarnings(tx, snap.Instances.Named(state.Name).ID, state)
			one.Warnings, err = append(one.Warnings, warnings...), errors.Join(err, warningsErr)
			view.Grains = append(view.Grains, one)
		}
	}
	return view, err
}

func grainView(snap render.EnvSnapshot, state *lifecycle.Instance) Grain {
	in, display := snap.Instances.Named(state.Name), snap.Graph.DisplayStatus(state)
	view := Grain{
		Name: in.Name, Kind: in.Kind, Status: string(display.Status), Reason: display.Reason, PlanDigest: display.Digest, Step: in.Step, Agent: in.Agent,
		DependsOn: snap.Graph.Upstream(state), TFVersion: in.Tools.Terraform, TGVersion: in.Tools.Terragrunt,
		Drifted: state.Drifted && state.HoldsResources(), Leaving: state.Leaving() && state.HoldsResources(),
		Repository: in.Repository, Commit: in.Commit,
		Resources: in.Resources, Outputs: values.ForDisplay(values.FromOutputs(in.Outputs), false), Warnings: in.Warnings,
	}
	if in.Obstacle != "" && !state.Run.Action.Inspects() {
		view.Reason += ": " + in.Obstacle
	}
	if state.Units {
		view.Outputs = snap.UnitOutputs(in.Name)
	} else if snap.Graph.IsUnit(state) && !state.Absent() {
		view.UnitOf = state.Parent
	}
	if in.Backend.Type != "" {
		view.State = in.Backend.String()
	}
	return view
}

// Outputs returns the blueprint's outputs. The history records who revealed the sensitive ones.
func (s *Service) Outputs(ctx context.Context, caller access.Caller, ref string, reveal bool) (outputs map[string]json.RawMessage, err error) {
	begin := s.DB.Read
	if reveal {
		begin = s.DB.Write
	}
	err = s.View(ctx, begin, caller, ref, func(ev event.Event) error {
		stored, err := ev.Tx.Outputs(ev.Env.ID)
		if outputs = values.ForDisplay(stored, false); err != nil || !reveal {
			return err
		}
		if err := caller.NeedOwnerOr(access.Developer, ev.Env); err != nil {
			return err
		}
		outputs = values.ForDisplay(stored, true)
		return ev.Record(caller.Name, "revealed", "", "the sensitive outputs")
	})
	return outputs, err
}

// Version has the id too, since a later environment may take the name.
func (e Environment) Version() string { return fmt.Sprint(e.ID, ".", e.Revision) }
