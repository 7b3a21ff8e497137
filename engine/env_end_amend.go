package engine

import (
	"cmp"
	"context"
	"encoding/json"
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
	engine   *Engine
	before   facts
	contents spaceContents
	// rehearsals has the change as it is with each earlier set of inputs, by their JSON. One that fails is nil.
	rehearsals map[string]*rehearsal
	grains     map[string]amendedGrain
}

type amendedGrain struct {
	was, is store.Configuration
	read    grain.Dependencies
	// deployments are the specs of a shell grain's, by their revisions.
	deployments map[int]grain.Spec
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
	a := &amendment{
		proposal: &proposal{change: lifecycle.Update, number: f.env.Revision + 1}, engine: e, before: f, contents: contents,
		rehearsals: map[string]*rehearsal{}, grains: map[string]amendedGrain{},
	}
	if err := e.reviseProposal(ctx, caller, f, contents, a.proposal, update); err != nil {
		return nil, err
	}
	for _, in := range f.env.State.Instances {
		if in.HoldsResources() {
			if a.grains[in.Name], err = a.amendGrain(ctx, &in); err != nil {
				return nil, err
			}
		}
	}
	return a, nil
}

func (a *amendment) amendGrain(ctx context.Context, in *lifecycle.Instance) (g amendedGrain, err error) {
	record, revisions, err := a.readGrain(ctx, in, &g)
	if err != nil {
		return g, err
	}
	if g.is = g.was; a.revision.Latest {
		g.is.Code = g.was.Code.Afresh()
	}
	// A grain that a later update never reached keeps its inputs, which say where its resources are.
	inputs := a.revision.Inputs
	if in.Behind {
		inputs = revisions[g.was.Revision].Inputs
	}
	if o, rendered := a.render(ctx, in.Name, inputs); rendered {
		g.is.Spec, g.is.Tools = o.made.spec, o.tools
	} else if g.is.Spec, err = a.engine.withSourcesOf(ctx, g.was.Spec, a.revision, revisions[g.was.Revision], a.before.revision); err != nil {
		return g, err
	}
	if sameJSON(withValues(grain.Deployment{}, g.was.Spec), withValues(grain.Deployment{}, g.is.Spec)) {
		return g, nil
	}
	g.deployments = map[int]grain.Spec{}
	for _, deployment := range record.Deployments {
		if o, rendered := a.render(ctx, in.Name, revisions[deployment.Revision].Inputs); rendered && deployment.Revision > 0 {
			g.deployments[deployment.Revision] = o.made.spec
		}
	}
	return g, nil
}

// readGrain fills in what the grain has now, and returns its record and the revisions that it was applied at.
func (a *amendment) readGrain(ctx context.Context, in *lifecycle.Instance, g *amendedGrain) (record store.Applies, revisions map[int]store.Revision, err error) {
	f, revisions := a.before, map[int]store.Revision{}
	err = a.engine.store.Read(ctx, func(tx *store.Tx) (err error) {
		instance := f.instances.Named(in.Name)
		if g.was, err = tx.Configuration(instance.AttemptedID); err != nil {
			return err
		} else if g.read, err = tx.Dependencies(instance.AttemptedID); err != nil {
			return err
		} else if record, err = tx.Applies(instance.ID); err != nil {
			return err
		}
		for _, applied := range append(record.Deployments, grain.Deployment{Revision: g.was.Revision}) {
			if revisions[applied.Revision], err = tx.Revision(f.env.ID, max(applied.Revision, 1)); err != nil {
				return err
			}
		}
		// The corrected code may read outputs that were added since.
		upstream, err := upstreamUnits(tx, f, in, g.was.Spec.Source, true)
		for _, unit := range upstream {
			if read, ok := g.read[unit.Path]; ok {
				g.read[unit.Path] = merged(unit.Outputs, read)
			}
		}
		return err
	})
	return record, revisions, err
}

// render is what the corrected blueprint makes of a grain with earlier inputs. Secrets are the newest, since those may have been revoked.
func (a *amendment) render(ctx context.Context, name string, earlier map[string]grain.Value) (o renderOutcome, rendered bool) {
	p := proposal{change: a.change, number: a.number, revision: a.revision}
	p.revision.Inputs, p.revision.Pins = maps.Clone(p.revision.Inputs), maps.Clone(p.revision.Pins)
	for input, value := range p.revision.Inputs {
		if had, given := earlier[input]; given && !value.Sensitive && !sameJSON(had, a.before.revision.Inputs[input]) {
			p.revision.Inputs[input] = had
		}
	}
	key, _ := json.Marshal(p.revision.Inputs)
	rehearsed, known := a.rehearsals[string(key)]
	if sameJSON(p.revision.Inputs, a.revision.Inputs) {
		rehearsed = a.rehearsal
	} else if !known {
		if err := a.engine.prepareProposal(ctx, a.before, a.contents, &p, nil); err == nil {
			rehearsed = p.rehearsal
		}
		a.rehearsals[string(key)] = rehearsed
	}
	if rehearsed != nil {
		o, rendered = rehearsed.outcomes[name]
	}
	return o, rendered && !o.isGroup()
}

// withSourcesOf moves a spec's sources from the snapshots of earlier revisions to those of now, where those still have them.
func (e *Engine) withSourcesOf(ctx context.Context, spec grain.Spec, now store.Revision, earlier ...store.Revision) (_ grain.Spec, failed error) {
	moves := map[string]store.Pin{}
	for _, then := range earlier {
		moves[then.Home.Snapshot] = now.Home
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
	return errors.Join(a.read.saveCapturedSecrets(ev), ev.record(actor, "teardown_amended", "", fmt.Sprintf("revision %d: %s", a.number, a.summary)))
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
	if err != nil || len(g.deployments) == 0 {
		return err
	}
	for i, deployment := range record.Deployments {
		if spec, corrected := g.deployments[deployment.Revision]; corrected {
			record.Deployments[i] = withValues(deployment, spec)
		}
	}
	return ev.tx.SetApplies(id, record)
}
