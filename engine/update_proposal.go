package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/torq-env/torq/engine/lifecycle"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/store"
)

// proposal is an update, a rollback or a fix that has been checked, and has not begun.
type proposal struct {
	change lifecycle.Change
	// number is its revision's. A fix keeps the present one.
	number   int
	revision store.Revision
	// forced are planned even if nothing seems to have changed.
	forced []string
	// shell, unless it is nil, replaces the environment's variables.
	shell map[string]string

	// prepareProposal sets the rest. round is the one that the proposal follows from.
	envID      string
	round      int
	summary    string
	commits    []string
	instances  []store.NewInstance
	named      map[string]string
	driftEvery time.Duration
	read       *spaceReader
	rehearsal  *rehearsal
}

// prepareProposal lays a proposal out, and rehearses it. Only an update has fetch, and reads parameters afresh.
func (e *Engine) prepareProposal(ctx context.Context, f facts, contents spaceContents, p *proposal, fetch func(wantedRef) (store.Pin, error)) error {
	p.envID, p.round = f.env.ID, f.env.State.Round.Number
	if p.read = newSpaceReader(contents, f.read, slices.Concat(f.secrets(), sensitiveValues(p.revision.Inputs))); fetch == nil {
		p.read.freeze(p.revision.Read)
	}
	laidOut, err := e.layOutRevision(ctx, f.env, &p.revision, p.read, fetch)
	if err != nil {
		return err
	}
	old, next := f.revision, &p.revision
	p.instances, p.named, p.driftEvery, p.summary = laidOut.instances, laidOut.named, laidOut.driftEvery, summarizeRevision(old, *next)
	p.commits = newCommits(old, *next)
	if next.Restores > 0 {
		p.summary = fmt.Sprintf("back to revision %d", next.Restores)
	}
	if p.change != lifecycle.Fix {
		next.Alike = maps.Equal(old.Snapshots, next.Snapshots) && maps.Equal(old.Pins, next.Pins) && sameParams(old, *next)
	}
	p.rehearsal, err = e.rehearse(ctx, f, contents, p)
	return err
}

// reopen begins the proposal's round, short of placing its instances.
func (p *proposal) reopen(state *lifecycle.Environment, removesAll bool) error {
	if err := state.Reopen(p.change, removesAll); err != nil {
		return err
	}
	for _, name := range p.forced {
		state.Instance(name).Forced = true
	}
	return checkPlaces(state, p.instances)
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
func (e *RemovalError) Unwrap() error { return ErrRefused }

func (e *RemovalError) Error() string {
	return "this would destroy " + strings.Join(e.Grains, ", ") + ", so nothing was started; confirm that with --yes"
}

func (e *Engine) carryOut(ctx context.Context, caller Caller, p *proposal, consent Consent) (Environment, error) {
	removals := p.rehearsal.removals()
	if !consent.Yes && !allAmong(removals, consent.Remove) {
		return Environment{}, &RemovalError{removals}
	}
	return e.manage(ctx, caller, p.envID, p.shell, func(ev event) error {
		if err := p.begin(ev, caller.Name, consent.Yes); err != nil {
			return err
		} else if err := confirmGone(ev, caller, consent.AlreadyGone); err != nil {
			return err
		}
		return holdNames(ev.tx, *ev.env, p.named)
	})
}

func (p *proposal) checkRound(ev event) error {
	if ev.env.State.Round.Number != p.round {
		return grain.Refuse("another change to %s came first; look at it, and try again", ev.env.Name)
	}
	return nil
}

var changeEvents = map[lifecycle.Change]string{lifecycle.Update: "updated", lifecycle.Rollback: "rolled_back", lifecycle.Fix: "fixed"}

func (p *proposal) begin(ev event, actor string, removesAll bool) error {
	if err := p.checkRound(ev); err != nil {
		return err
	} else if err := p.reopen(&ev.env.State, removesAll); err != nil {
		return err
	} else if err := ev.tx.ReleaseUnused(ev.env.ID, ev.env.State.Graph()); err != nil {
		return err
	}
	what := strings.Join(p.forced, ", ")
	if p.change != lifecycle.Fix {
		what = fmt.Sprintf("revision %d: %s", p.number, p.summary)
		entry := store.RevisionEntry{Number: p.number, At: ev.now, By: actor, Kind: string(p.change), Summary: p.summary}
		if err := ev.tx.AddRevision(ev.env, entry, p.revision); err != nil {
			return err
		}
	}
	removals := p.rehearsal.removals()
	for _, name := range removals {
		ev.env.State.Instance(name).Doomed = true
	}
	if len(removals) > 0 {
		what += "; destroys " + strings.Join(removals, ", ")
	}
	ev.env.State.Round.By, ev.env.State.Round.Began = actor, ev.env.Sequence
	ev.scheduleDrift(p.driftEvery)
	return errors.Join(ev.tx.AddInstances(ev.env, p.instances), p.read.saveCapturedSecrets(ev), ev.record(actor, changeEvents[p.change], "", what))
}
