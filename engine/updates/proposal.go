package updates

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/envs"
	"github.com/torq-env/torq/engine/event"
	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/engine/internal/values"
	"github.com/torq-env/torq/engine/render"
	"github.com/torq-env/torq/engine/sources"
	"github.com/torq-env/torq/engine/spaces"
	"github.com/torq-env/torq/engine/states"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/lifecycle"
	"github.com/torq-env/torq/store"
)

// Proposal is an update, a rollback or a fix that has been checked, and has not begun.
type Proposal struct {
	Change lifecycle.Change
	// Number is its revision's. A fix keeps the present one.
	Number   int
	Revision store.Revision
	// forced are planned even if nothing seems to have changed.
	forced []string
	// Shell, unless it is nil, replaces the environment's variables.
	Shell map[string]string

	// prepareProposal sets the rest. round is the one that the proposal follows from.
	EnvID          string
	round          int
	Summary        string
	Commits        []string
	instances      []store.NewInstance
	provisionerIDs map[string]string
	driftEvery     time.Duration
	Space          *render.SpaceReader
	Simulation     *render.Simulation
}

// Prepare lays a proposal out, and rehearses it. Only an update has fetch, and reads parameters afresh.
func (s *Service) Prepare(ctx context.Context, snap render.EnvSnapshot, contents spaces.Contents, p *Proposal, fetch func(sources.Ref) (store.Pin, error)) error {
	p.EnvID, p.round = snap.Env.ID, snap.Env.State.Round.Number
	if p.Space = render.NewSpaceReader(contents, snap.Captured, slices.Concat(snap.Secrets(), values.Secrets(p.Revision.Inputs))); fetch == nil {
		p.Space.Freeze(p.Revision.Read)
	}
	layout, err := s.Renderer.LayOut(ctx, snap.Env, &p.Revision, p.Space, fetch)
	if err != nil {
		return err
	}
	old, next := snap.Revision, &p.Revision
	p.instances, p.provisionerIDs, p.driftEvery, p.Summary = layout.Instances, layout.ProvisionerIDs, layout.DriftEvery, summarizeRevision(old, *next)
	p.Commits = newCommits(old, *next)
	if next.Restores > 0 {
		p.Summary = fmt.Sprintf("back to revision %d", next.Restores)
	}
	if p.Change != lifecycle.Fix {
		next.SameSources = maps.Equal(old.Snapshots, next.Snapshots) && maps.Equal(old.Pins, next.Pins) && sameParams(old, *next)
	}
	p.Simulation, err = s.Renderer.Simulate(ctx, snap, contents, render.NextRevision{
		Number: p.Number, Revision: p.Revision, Instances: p.instances,
		Reopen: func(state *lifecycle.Environment) error { return p.reopen(state, true) },
	})
	return err
}

// reopen begins the proposal's round, short of placing its instances.
func (p *Proposal) reopen(state *lifecycle.Environment, removesAll bool) error {
	if err := state.Reopen(p.Change, removesAll); err != nil {
		return err
	}
	for _, name := range p.forced {
		state.Instance(name).Forced = true
	}
	return render.CheckNewInstances(state, p.instances)
}

// Consent says what a change may destroy, or forget.
type Consent struct {
	// Yes covers whatever vanishes. Without it, one that vanishes unforeseen waits for approval.
	Yes    bool
	Remove []string
	// AlreadyGone confirms that what a refresh does not find is really gone, though the credentials have changed.
	AlreadyGone bool
	// Drifted, unless it is nil, are the only grains in which a fix may undo drift.
	Drifted []string
}

// RemovalError is an ErrRefused: the change would destroy grains, and has no consent to that.
type RemovalError struct{ Grains []string }

// Unwrap returns ErrRefused.
func (e *RemovalError) Unwrap() error { return fault.ErrRefused }

func (e *RemovalError) Error() string {
	return "this would destroy " + strings.Join(e.Grains, ", ") + ", so nothing was started; confirm that with --yes"
}

func (s *Service) execute(ctx context.Context, caller access.Caller, p *Proposal, consent Consent) (envs.Environment, error) {
	removals := p.Simulation.Removals()
	if !consent.Yes && !isSubset(removals, consent.Remove) {
		return envs.Environment{}, &RemovalError{removals}
	}
	return s.Envs.Manage(ctx, caller, p.EnvID, p.Shell, func(ev event.Event) error {
		if err := p.begin(ev, caller.Name, consent.Yes); err != nil {
			return err
		} else if err := envs.ConfirmGone(ev, caller, consent.AlreadyGone); err != nil {
			return err
		}
		return states.HoldProvisionerIDs(ev.Tx, *ev.Env, p.provisionerIDs)
	})
}

func (p *Proposal) CheckRound(ev event.Event) error {
	if ev.Env.State.Round.Number != p.round {
		return grain.Refuse("another change to %s came first; look at it, and try again", ev.Env.Name)
	}
	return nil
}

var changeEvents = map[lifecycle.Change]string{lifecycle.Update: "updated", lifecycle.Rollback: "rolled_back", lifecycle.Fix: "fixed"}

func (p *Proposal) begin(ev event.Event, actor string, removesAll bool) error {
	if err := p.CheckRound(ev); err != nil {
		return err
	} else if err := p.reopen(&ev.Env.State, removesAll); err != nil {
		return err
	} else if err := ev.Tx.ReleaseUnused(ev.Env.ID, ev.Env.State.Graph()); err != nil {
		return err
	}
	what := strings.Join(p.forced, ", ")
	if p.Change != lifecycle.Fix {
		what = fmt.Sprintf("revision %d: %s", p.Number, p.Summary)
		entry := store.RevisionEntry{Number: p.Number, At: ev.Now, By: actor, Kind: string(p.Change), Summary: p.Summary}
		if err := ev.Tx.AddRevision(ev.Env, entry, p.Revision); err != nil {
			return err
		}
	}
	removals := p.Simulation.Removals()
	for _, name := range removals {
		ev.Env.State.Instance(name).RemovalApproved = true
	}
	if len(removals) > 0 {
		what += "; destroys " + strings.Join(removals, ", ")
	}
	ev.Env.State.Round.By, ev.Env.State.Round.Began = actor, ev.Env.Sequence
	ev.ScheduleDrift(p.driftEvery)
	return errors.Join(ev.Tx.AddInstances(ev.Env, p.instances), p.Space.SaveCapturedSecrets(ev), ev.Record(actor, changeEvents[p.Change], "", what))
}
