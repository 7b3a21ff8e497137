package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"strings"

	"github.com/torq-env/torq/engine/lifecycle"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/store"
)

// A teardown that fails because of the code is mended with other code. That is rehearsed as an update would be, with its refusals,
// but nothing is applied: each grain that holds resources only gets another configuration to be destroyed from.

// amendment is such a change, checked and not yet stored.
type amendment struct {
	*proposal
	grains map[string]amendedGrain
}

type amendedGrain struct {
	was, is store.Configuration
	read    grain.Dependencies
}

func (e *Engine) proposeAmendment(ctx context.Context, caller Caller, ref string, end End) (*amendment, error) {
	update := Update{File: end.File, Source: end.Source, Snapshots: end.Snapshots, Latest: end.Latest}
	if err := e.checkFiles(ctx, caller, update); err != nil {
		return nil, err
	}
	f, contents, err := e.readFactsAndSpace(ctx, byRef(caller, ref))
	if err != nil {
		return nil, err
	} else if err := cmp.Or(caller.needOwnerOr(Admin, f.env), forCaller(f.env.State.CheckAmendable())); err != nil {
		return nil, err
	}
	// The rehearsal takes it for an environment that nobody has asked to end.
	f.env.State.EndMode = ""
	a := &amendment{proposal: &proposal{change: lifecycle.Update, number: f.env.Revision + 1}, grains: map[string]amendedGrain{}}
	if err := e.reviseProposal(ctx, caller, f, contents, a.proposal, update); err != nil {
		return nil, err
	}
	for _, in := range f.env.State.Instances {
		if in.HoldsResources() {
			if a.grains[in.Name], err = e.amendGrain(ctx, f, a.proposal, &in); err != nil {
				return nil, err
			}
		}
	}
	return a, nil
}

func (e *Engine) amendGrain(ctx context.Context, f facts, p *proposal, in *lifecycle.Instance) (g amendedGrain, err error) {
	var then store.Revision
	var upstream []grain.Unit
	err = e.store.Read(ctx, func(tx *store.Tx) (err error) {
		id := f.instances[in.Name].AttemptedID
		if g.was, err = tx.Configuration(id); err != nil {
			return err
		} else if then, err = tx.Revision(f.env.ID, g.was.Revision); err != nil {
			return err
		} else if g.read, err = tx.Dependencies(id); err != nil {
			return err
		}
		upstream, err = upstreamUnits(tx, f, in, g.was.Spec.Source, true)
		return err
	})
	if err != nil {
		return g, err
	}
	// The corrected code may read outputs that were added since.
	for _, unit := range upstream {
		if read, ok := g.read[unit.Path]; ok {
			g.read[unit.Path] = merged(unit.Outputs, read)
		}
	}
	g.is = g.was
	if p.revision.Latest {
		g.is.Code = grain.Code{}
	}
	// A grain that a later update never reached keeps its values, which say where its resources are.
	o, rendered := p.rehearsal.outcomes[in.Name]
	if rendered && !o.isGroup() && (!in.Behind || in.Scripted || sameJSON(then.Inputs, p.revision.Inputs)) {
		g.is.Spec, g.is.Tools = o.made.spec, o.tools
		return g, nil
	}
	g.is.Spec, err = e.withSourcesOf(ctx, g.was.Spec, then, p.revision)
	return g, err
}

// withSourcesOf moves a spec's sources from one revision's snapshots to another's, where those still have them.
func (e *Engine) withSourcesOf(ctx context.Context, spec grain.Spec, then, now store.Revision) (_ grain.Spec, failed error) {
	moves := map[string]store.Pin{then.Home.Snapshot: now.Home}
	for key, pin := range then.Pins {
		if next, ok := now.Pins[key]; ok {
			moves[pin.Snapshot] = next
		}
	}
	for name, digest := range then.Snapshots {
		if name != "" {
			moves[digest] = store.Pin{Snapshot: now.Snapshots[name], Folder: name}
		}
	}
	return spec.WithSources(func(at grain.Source) grain.Source {
		to := moves[at.Snapshot]
		if to.Snapshot == "" {
			return at
		}
		wanted := at.Path
		if at == spec.Source && !strings.Contains(spec.Unit, ".terragrunt-stack") {
			wanted = path.Join(at.Path, spec.Unit)
		}
		index, err := e.snapshotIndex(ctx, to.Snapshot)
		if failed = errors.Join(failed, err); err == nil && (index.IsDir(wanted) || index.IsFile(wanted)) {
			at.Snapshot, at.Store, at.Repository, at.Commit = to.Snapshot, to.Folder, to.Repository, to.Commit
		}
		return at
	}), failed
}

func (a *amendment) store(ev event, actor string) error {
	if err := cmp.Or(ev.env.State.CheckAmendable(), a.checkRound(ev)); err != nil {
		return err
	} else if ev.env.Revision != a.number-1 {
		return grain.Refuse("another change to %s came first; look at it, and try again", ev.env.Name)
	}
	entry := store.RevisionEntry{Number: a.number, At: ev.now, By: actor, Kind: "teardown", Summary: a.summary}
	if err := ev.tx.AddRevision(ev.env, entry, a.revision); err != nil {
		return err
	}
	for name, g := range a.grains {
		in := ev.env.State.Instance(name)
		if !in.HoldsResources() {
			continue
		} else if err := errors.Join(ev.tx.Amend(ev.env, name, g.is, g.read), g.amendRecord(ev, in)); err != nil {
			return err
		}
	}
	return errors.Join(a.read.saveReadings(ev), ev.record(actor, "teardown_amended", "", fmt.Sprintf("revision %d: %s", a.number, a.summary)))
}

// amendRecord has what was corrected count for all of a shell grain's deployments, and for provisioners that have failed.
func (g amendedGrain) amendRecord(ev event, in *lifecycle.Instance) error {
	id, was, is := ev.env.InstanceID(in.Name), g.was.Spec, g.is.Spec
	if was.Provisioning.Digest != is.Provisioning.Digest {
		in.AmendProvisioners(len(is.Provisioning.At(true)) > 0)
		record, err := ev.tx.Provisioned(id)
		if record.Destroyed = 0; err != nil {
			return err
		} else if err := ev.tx.SetProvisioned(id, record); err != nil {
			return err
		}
	}
	record, err := ev.tx.Applies(id)
	if err != nil || len(record.Deployments) == 0 {
		return err
	}
	for i := range record.Deployments {
		deployment := &record.Deployments[i]
		if !sameJSON(was.Destroy, is.Destroy) {
			deployment.Destroy = grain.Activity{}
		}
		maps.DeleteFunc(deployment.Inputs, func(name string, _ grain.Value) bool { return !sameJSON(was.Inputs[name], is.Inputs[name]) })
	}
	return ev.tx.SetApplies(id, record)
}
