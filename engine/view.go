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
	Status, Reason                    string
	Revision                          int
	// Sequence grows with every change.
	Sequence                      int64
	CreatedAt, ExpiresAt, EndedAt time.Time
	Inputs, Outputs               map[string]json.RawMessage
	// ShellVariables names the variables that its runs take from the launching shell.
	ShellVariables []string
	Labels         map[string]string
	// Instructions are Markdown, and there once it has been active.
	Instructions string
	Warnings     []string
	// Grains are in the blueprint's order. A matrix or a nested blueprint is among them only while it
	// has no grains to stand for it, or needs attention itself.
	Grains []Grain
}

// Grain is one of an environment's grains.
type Grain struct {
	Name, Kind, Status, Reason, Step, Agent string
	DependsOn                               []string
	TFVersion, TGVersion                    string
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

// WatchEnvironment returns the environment once its sequence has passed after, or patience has run out.
func (e *Engine) WatchEnvironment(ctx context.Context, caller Caller, ref string, after int64, patience time.Duration) (Environment, error) {
	view, err := e.Environment(ctx, caller, ref)
	if err != nil || view.Sequence > after {
		return view, err
	}
	id := view.ID
	err = e.changes.await(ctx, id, patience, func() (done bool, err error) {
		view, err = e.Environment(ctx, caller, id)
		return view.Sequence > after, err
	})
	return view, err
}

// Page is a part of a list of environments, newest first. Next is empty on the last.
type Page struct {
	Items []Environment
	Next  string
}

// Environments lists up to limit environments, from where an earlier page's Next points.
func (e *Engine) Environments(ctx context.Context, caller Caller, withEnded bool, cursor string, limit int) (page Page, err error) {
	err = e.store.Read(ctx, func(tx *store.Tx) error {
		if err := checkSpace(tx, caller.Space); err != nil {
			return err
		}
		if err := checkPage(tx, caller.Space, cursor, limit); err != nil {
			return err
		}
		ids, err := tx.ListEnvironments(caller.Space, withEnded, cursor, limit+1)
		if err != nil {
			return err
		}
		if len(ids) > limit {
			ids, page.Next = ids[:limit], ids[limit-1]
		}
		page.Items = make([]Environment, len(ids))
		for i, id := range ids {
			if page.Items[i], err = readView(tx, id); err != nil {
				return err
			}
		}
		return nil
	})
	return page, err
}

func checkPage(tx *store.Tx, space, cursor string, limit int) error {
	if limit < 1 {
		return failure(ErrInvalid, "a page's limit must be 1 or more, not %d", limit)
	}
	// No name is empty, so an empty cursor finds nothing, and passes.
	id, err := tx.FindEnvironment(space, cursor)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	if id != cursor {
		return failure(ErrInvalid, "the cursor %q is not from an earlier page", cursor)
	}
	return nil
}

func readView(tx *store.Tx, id string) (Environment, error) {
	f, err := readFacts(tx, id)
	if err != nil {
		return Environment{}, err
	}
	outputs, err := tx.Outputs(id)
	if err != nil {
		return Environment{}, err
	}
	shell, err := tx.Shell(id)
	if err != nil {
		return Environment{}, err
	}
	instructions, err := tx.Instructions(id)
	if err != nil {
		return Environment{}, err
	}
	env := f.env
	view := Environment{
		ID: env.ID, Name: env.Name, Space: env.Space, Blueprint: env.Blueprint, Owner: env.Owner,
		Status: string(env.State.Status), Reason: env.State.Reason, Revision: env.Revision, Sequence: env.Sequence,
		CreatedAt: env.CreatedAt, ExpiresAt: env.State.ExpiresAt, EndedAt: env.EndedAt,
		Inputs: shown(f.revision.Inputs, false), Outputs: shown(outputs, false),
		ShellVariables: slices.Sorted(maps.Keys(shell)),
		Labels:         f.revision.Labels, Instructions: instructions, Warnings: f.revision.Warnings,
	}
	for _, state := range f.graph.Within("") {
		if f.graph.Shown(state) {
			view.Grains = append(view.Grains, f.grainView(state))
		}
	}
	return view, nil
}

func (f facts) grainView(state *lifecycle.Instance) Grain {
	in := f.instances[state.Name]
	view := Grain{
		Name: in.Name, Kind: in.Kind, Status: string(state.Status), Reason: state.Reason, Step: in.Step, Agent: in.Agent,
		DependsOn: f.graph.Upstream(state), TFVersion: in.Tools.Terraform, TGVersion: in.Tools.Terragrunt,
		Resources: in.Resources, Outputs: shown(outputValues(in.Outputs), false), Warnings: in.Warnings,
	}
	if state.Status == lifecycle.GrainAtGate {
		view.PlanDigest = state.Gate.Digest
	}
	if in.Backend.Type != "" {
		view.State = in.Backend.String()
	}
	return view
}
