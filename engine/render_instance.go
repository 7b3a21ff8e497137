package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"

	"github.com/torq-env/torq/blueprint"
	"github.com/torq-env/torq/engine/lifecycle"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/store"
)

// renderOutcome is what an instance turns out to be once it is rendered: a run, a group, unchanged or skipped.
type renderOutcome struct {
	made  configuration
	tools grain.Tools
	// members are the instances that it adds, if it is a group.
	members     []store.NewInstance
	maxParallel int
	// skipped, if set, says why it does not run. An unwanted one is not even rendered.
	skipped  string
	unwanted bool
	// unchanged is true if it is what was last applied.
	unchanged bool
}

// record passes the outcome to the lifecycle. It does not place the members.
func (o renderOutcome) record(env *lifecycle.Environment, name string) error {
	if err := checkPlaces(env, o.members); err != nil {
		return err
	}
	in, spec := env.Instance(name), o.made.spec
	if o.skipped != "" {
		in.Skip(o.skipped)
	}
	if o.unwanted {
		return nil
	}
	in.SetRendered(spec.Gated, o.made.keep, startApprovals(spec.Approvals)...)
	in.MaxParallel, in.Units = max(in.MaxParallel, o.maxParallel), isUnitGroup(spec)
	in.Recovery.Policy, in.Recovery.NoAutoRetry = spec.OnFailure, spec.NoAutoRetry
	if o.unchanged && o.isGroup() {
		in.Approvals = nil
	} else if o.unchanged {
		in.Confirm()
	}
	return nil
}

func (o renderOutcome) isGroup() bool {
	spec := o.made.spec
	return spec.Kind == "" || spec.Kind == grain.Blueprint || isUnitGroup(spec)
}

func (o renderOutcome) store(ev event, name string) error {
	if err := o.record(&ev.env.State, name); err != nil || o.unwanted {
		return err
	}
	return errors.Join(ev.tx.Configure(ev.env, name, o.configuration()), guardProvisioners(ev, name, o.made.spec),
		ev.tx.AddInstances(ev.env, o.members))
}

func (o renderOutcome) configuration() store.Configuration {
	return store.Configuration{Placement: o.made.on, Spec: o.made.spec, Tools: o.tools, Code: o.made.code}
}

// checkPlaces says whether an environment can take these instances. Its errors are ErrRefused.
func checkPlaces(env *lifecycle.Environment, more []store.NewInstance) error {
	if len(more) == 0 {
		return nil
	}
	taken, groups, graph := map[string]bool{}, map[string]bool{}, env.Graph()
	for _, in := range env.Instances {
		if !in.Absent {
			taken[in.Name], groups[in.Parent] = true, true
		}
	}
	for _, in := range more {
		groups[in.Parent] = true
		if old := graph.Instance(in.Parent); old != nil && old.HoldsResources() {
			return cannotChange(in.Parent, "matrix, or its `modules`")
		}
		if old := graph.Instance(in.Name); old != nil && old.HoldsResources() && (old.Scripted != grain.Scripted(in.Kind) || in.Kind == grain.Blueprint) {
			return cannotChange(in.Name, "kind")
		}
	}
	if delete(groups, ""); len(taken)+len(more)-len(groups) > blueprint.MaxGrains {
		return failure(ErrRefused, "%v", errTooManyGrains)
	} else if err := checkNames(taken, more); err != nil {
		return failure(ErrRefused, "%v", err)
	}
	return nil
}

func cannotChange(name, what string) error {
	return failure(ErrRefused, "%s holds resources, so an update cannot change its %s: torq would lose track of them. "+
		"Rename the grain to have it made anew and the old one destroyed, or launch another environment", name, what)
}

// renderInstance renders an instance whose dependencies are done. It may turn out to be skipped, or a group.
func (r *renderer) renderInstance(ctx context.Context, name string) (renderOutcome, error) {
	in := r.instances.Named(name)
	if in.Unit != "" {
		return r.compare(ctx, name, renderOutcome{made: unitOf(r.nestings[r.graph.Instance(name).Parent], in.Unit)})
	} else if r.isMatrix(name) {
		return renderOutcome{}, nil
	}
	at, err := r.levelOf(ctx, name)
	if err != nil {
		return renderOutcome{}, err
	}
	g, err := at.grain(in.Grain)
	if err != nil {
		return renderOutcome{}, err
	}
	laidOut := len(r.graph.Members(name)) > 0
	if in.MatrixKey == "" && !laidOut {
		if expansion, err := g.Expand(at.scope); err != nil || expansion.Skipped || expansion.Instances != nil {
			return expansionOutcome(name, g, expansion), err
		}
	}
	spec, err := g.Render(at.scopeOf(in.Origin))
	if err != nil {
		return renderOutcome{}, err
	}
	var o renderOutcome
	if o.made, err = at.configure(g, spec); err == nil && g.Kind == grain.Blueprint {
		o, err = renderNested(ctx, at, name, g, o.made, laidOut)
	} else if err == nil {
		err = r.engine.digestFiles(ctx, &o.made.spec.Provisioning, o.made.spec.Source)
	}
	if err != nil {
		return renderOutcome{}, err
	}
	return r.compare(ctx, name, o)
}

// expansionOutcome skips an instance, or makes it a matrix.
func expansionOutcome(name string, g blueprint.Grain, expansion blueprint.Expansion) renderOutcome {
	o := renderOutcome{maxParallel: expansion.MaxParallel, members: matrixMembers(name, g, expansion)}
	if o.unwanted = expansion.Skipped; o.unwanted {
		o.skipped = whenIsFalse
	} else if len(o.members) == 0 {
		o.skipped = "its matrix is empty"
	}
	return o
}

func renderNested(ctx context.Context, at *level, name string, g blueprint.Grain, made configuration, laidOut bool) (renderOutcome, error) {
	inner, err := at.enter(ctx, name, g, made)
	if err != nil {
		return renderOutcome{}, err
	} else if laidOut {
		return renderOutcome{made: inner.inherited}, nil
	}
	members, err := layOut(ctx, inner)
	return renderOutcome{made: inner.inherited, members: members.instances}, err
}

// startApprovals gives each approval a random digest, so that the answer to one cannot pass for the next.
func startApprovals(approvals []grain.Approval) []lifecycle.Approval {
	var asked []lifecycle.Approval
	for _, approval := range approvals {
		digest := make([]byte, 32)
		_, _ = rand.Read(digest)
		asked = append(asked, lifecycle.Approval{Digest: hex.EncodeToString(digest), Question: cmp.Or(approval.Message, approval.Name)})
	}
	return asked
}
