package engine

import (
	"context"
	"errors"
	"maps"
	"path"
	"slices"

	"github.com/torq-env/torq/engine/lifecycle"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/footprint"
	"github.com/torq-env/torq/store"
)

// compare holds a rendered instance against its last attempted apply. It refuses what cannot change,
// chooses the tools, and finds whether there is anything to do.
func (r *renderer) compare(ctx context.Context, name string, o renderOutcome) (renderOutcome, error) {
	in, state := r.instances.Named(name), r.graph.Instance(name)
	if r.env.State.Round.Change == "" {
		return o, nil
	}
	var last store.Configuration
	var upstream []grain.Unit
	var read grain.Dependencies
	// A group's approvals cover all that runs in it, so it must know now whether any of that may.
	var mayMove bool
	err := r.engine.store.Read(ctx, func(tx *store.Tx) (err error) {
		if r.revision.Restores > 0 && in.ID != "" {
			if o.tools, err = tx.ToolsAt(in.ID, r.revision.Restores); err != nil {
				return err
			}
		}
		if o.made.code, err = r.carriedCode(tx, in, o.made.code.Stacks); err != nil || in.AttemptedID == "" {
			return err
		}
		if o.isGroup() && r.fetchesAgain() {
			if mayMove, err = r.hasCodeWithin(tx, name); err != nil {
				return err
			}
		}
		if last, err = tx.Configuration(in.AttemptedID); err != nil || o.made.spec.Kind != grain.Terragrunt {
			return err
		}
		if read, err = tx.Dependencies(in.AttemptedID); err == nil {
			upstream, err = upstreamUnits(tx, r.facts, state, o.made.spec.Source, false)
		}
		return err
	})
	if err != nil || in.AttemptedID == "" {
		return o, err
	}
	within, spec := r.graph.WithLeaving(name), o.made.spec
	// A matrix has no kind. Its members' states are their own, as a nested blueprint's are.
	hadState := last.Spec.Kind != "" && last.Spec.Kind != grain.Blueprint
	if slices.ContainsFunc(within, (*lifecycle.Instance).HoldsResources) && hadState && spec.Kind != grain.Blueprint {
		if key := last.Spec.StateChange(spec); key != "" {
			return o, cannotChange(name, "`"+key+"`")
		} else if asked := o.made.on.Agent; asked != "" && asked != last.Agent && asked != in.Agent {
			return o, cannotChange(name, "`agent`")
		}
	}
	if o.tools == (grain.Tools{}) {
		o.tools = carriedTools(last, spec)
	}
	switch {
	case mayMove || slices.ContainsFunc(within, func(in *lifecycle.Instance) bool { return in.Forced }):
	case spec.Kind == grain.Blueprint:
		// Any file of any source may bear on its grains, and so may any output, through a Terragrunt dependency.
		alike := last.Revision == r.env.Revision || last.Revision == r.env.Revision-1 && r.revision.Alike
		o.unchanged = alike && sameSpec(last.Spec, spec) && !r.followsChange(state, map[string]bool{})
	case r.standsAsApplied(name, o):
		o.unchanged, err = r.engine.sameWork(ctx, last.Spec, spec, r.changedOutputs(in, upstream), read)
	}
	if o.unchanged {
		o.compareCode(last.Code)
	}
	if o.unchanged && o.isGroup() && spec.Kind != grain.Blueprint {
		o.members = unitMembers(name, in.Found)
	}
	return o, err
}

// standsAsApplied asks the lifecycle about an instance, or about each unit that it had: a unit that must run needs its
// grain's start approved.
func (r *renderer) standsAsApplied(name string, o renderOutcome) bool {
	if !o.isGroup() {
		return r.graph.Instance(name).StandsAsApplied(o.made.keep)
	}
	return !slices.ContainsFunc(unitMembers(name, r.instances.Named(name).Found), func(unit store.NewInstance) bool {
		return !r.graph.Instance(unit.Name).StandsAsApplied(o.made.keep)
	})
}

// followsChange is true if this round has changed an output of anything that an instance comes after.
func (r *renderer) followsChange(in *lifecycle.Instance, seen map[string]bool) bool {
	return slices.ContainsFunc(r.graph.Upstream(in), func(name string) bool {
		if seen[name] {
			return false
		}
		seen[name] = true
		changes := slices.Collect(maps.Values(r.instances.Named(name).OutputChanges))
		return len(changes) > 0 && slices.Max(changes) > r.env.State.Round.Began || r.followsChange(r.graph.Instance(name), seen)
	})
}

// carriedTools keeps the versions that were chosen, for as long as the grain asks for the same.
func carriedTools(last store.Configuration, spec grain.Spec) (tools grain.Tools) {
	if last.Spec.Engine != spec.Engine {
		return tools
	}
	if tools.Providers = last.Tools.Providers; last.Spec.TFVersion == spec.TFVersion {
		tools.Terraform = last.Tools.Terraform
	}
	if last.Spec.TGVersion == spec.TGVersion && last.Spec.Kind == spec.Kind {
		tools.Terragrunt = last.Tools.Terragrunt
	}
	return tools
}

// changedOutputs names, by the folder of each upstream unit, its outputs that have changed since an instance was applied.
func (r *renderer) changedOutputs(in store.Instance, upstream []grain.Unit) map[string][]string {
	changed := map[string][]string{}
	for _, unit := range upstream {
		for output, at := range r.instances.Named(unit.Grain).OutputChanges {
			if at > in.AppliedAt {
				changed[unit.Path] = append(changed[unit.Path], output)
			}
		}
	}
	return changed
}

// sameWork compares two specs, and their sources by what a run would read of them. asked is what the last apply did read.
func (e *Engine) sameWork(ctx context.Context, last, next grain.Spec, changedOutputs map[string][]string, asked grain.Dependencies) (bool, error) {
	var failed error
	moved := !maps.Equal(snapshotsOf(last), snapshotsOf(next))
	footprintOf := func(spec grain.Spec, at grain.Source) footprint.Footprint {
		tree, err := e.footprintTree(ctx, at.Snapshot)
		if failed = errors.Join(failed, err); err != nil {
			return footprint.Footprint{}
		} else if at == spec.Source && isUnitGroup(spec) {
			return tree.Of(footprint.AllUnits, at.Path)
		} else if at == spec.Source {
			return tree.Of(spec.Kind, path.Join(at.Path, spec.Unit))
		}
		return tree.Of("", at.Path)
	}
	essence := func(spec grain.Spec) grain.Spec {
		// The layers have been flattened into its variables.
		spec.Layers = nil
		// Deferred templates have line numbers, and the digest covers the files.
		spec.Provisioning = grain.Provisioning{Digest: spec.Provisioning.Digest}
		return spec.WithSources(func(at grain.Source) grain.Source {
			essential := grain.Source{Path: at.Path, UseCredentials: at.UseCredentials, Snapshot: at.Snapshot}
			if moved {
				essential.Snapshot = footprintOf(spec, at).Digest
			}
			return essential
		})
	}
	if same := sameSpec(essence(last), essence(next)); !same || len(changedOutputs) == 0 {
		return same && failed == nil, failed
	}
	own := footprintOf(next, next.Source)
	for folder, outputs := range changedOutputs {
		read, depends := own.Reads[folder]
		// A run_cmd, or a dependency on a whole stack, asks for a unit that no block names.
		if own.ReadsAny || !depends && asked[folder] != nil || depends && (read == nil || slices.ContainsFunc(outputs, func(name string) bool { return slices.Contains(read, name) })) {
			return false, failed
		}
	}
	return failed == nil, failed
}

func snapshotsOf(spec grain.Spec) map[string]bool {
	digests := map[string]bool{}
	for _, at := range spec.Sources() {
		digests[at.Snapshot] = true
	}
	return digests
}

func (e *Engine) footprintTree(ctx context.Context, digest string) (*footprint.Tree, error) {
	return e.trees.get(digest, func() (*footprint.Tree, error) {
		archive, err := e.store.Snapshot(ctx, digest)
		if err != nil {
			return nil, err
		}
		return footprint.Read(archive, digest)
	})
}
