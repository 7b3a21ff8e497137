package render

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"

	"github.com/torq-env/torq/blueprint"
	"github.com/torq-env/torq/engine/event"
	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/kinds"
	"github.com/torq-env/torq/grain/lifecycle"
	"github.com/torq-env/torq/store"
)

// Outcome is what an instance turns out to be once it is rendered: a run, a group, unchanged or skipped.
type Outcome struct {
	Config Config
	Tools  grain.Tools
	// members are the instances that it adds, if it is a group.
	members     []store.NewInstance
	maxParallel int
	// skipped, if set, says why it does not run. An unwanted one is not even rendered.
	skipped  string
	unwanted bool
	// Unchanged is true if it is what was last applied.
	Unchanged bool
}

// record passes the outcome to the lifecycle. It does not place the members.
func (o Outcome) record(env *lifecycle.Environment, name string) error {
	if err := CheckNewInstances(env, o.members); err != nil {
		return err
	}
	in, spec := env.Instance(name), o.Config.Spec
	if o.skipped != "" {
		in.Skip(o.skipped)
	}
	if o.unwanted {
		return nil
	}
	in.SetRendered(spec.Gated, o.Config.keep, newApprovals(spec.Approvals)...)
	in.MaxParallel, in.Units = max(in.MaxParallel, o.maxParallel), isUnitGroup(spec)
	in.Recovery.Policy, in.Recovery.NoAutoRetry = spec.OnFailure, spec.NoAutoRetry
	if o.Unchanged && o.IsGroup() {
		in.Approvals = nil
	} else if o.Unchanged {
		in.MarkUnchanged()
	}
	return nil
}

func (o Outcome) IsGroup() bool {
	spec := o.Config.Spec
	return spec.Kind == "" || spec.Kind == grain.Blueprint || isUnitGroup(spec)
}

func (o Outcome) save(ev event.Event, name string) error {
	if err := o.record(&ev.Env.State, name); err != nil || o.unwanted {
		return err
	}
	return errors.Join(ev.Tx.Configure(ev.Env, name, o.Configuration()), guardProvisioners(ev, name, o.Config.Spec),
		ev.Tx.AddInstances(ev.Env, o.members))
}

func (o Outcome) Configuration() store.Configuration {
	return store.Configuration{Placement: o.Config.placement, Spec: o.Config.Spec, Tools: o.Tools, Code: o.Config.code}
}

// CheckNewInstances says whether an environment can take these instances. Its errors are ErrRefused.
func CheckNewInstances(env *lifecycle.Environment, more []store.NewInstance) error {
	if len(more) == 0 {
		return nil
	}
	taken, groups, graph := map[string]bool{}, map[string]bool{}, env.Graph()
	for _, in := range env.Instances {
		if !in.Absent() {
			taken[in.Name], groups[in.Parent] = true, true
		}
	}
	for _, in := range more {
		groups[in.Parent] = true
		if old := graph.Instance(in.Parent); old != nil && old.HoldsResources() {
			return cannotChange(in.Parent, "matrix, or its `modules`")
		}
		if old := graph.Instance(in.Name); old != nil && old.HoldsResources() && !kinds.CanReplace(old.Kind, in.Kind) {
			return cannotChange(in.Name, "kind")
		}
	}
	if delete(groups, ""); len(taken)+len(more)-len(groups) > blueprint.MaxGrains {
		return fault.New(fault.ErrRefused, "%v", errTooManyGrains)
	} else if err := checkNames(taken, more); err != nil {
		return fault.New(fault.ErrRefused, "%v", err)
	}
	return nil
}

func cannotChange(name, what string) error {
	return fault.New(fault.ErrRefused, "%s holds resources, so an update cannot change its %s: torq would lose track of them. "+
		"Rename the grain to have it made anew and the old one destroyed, or launch another environment", name, what)
}

// renderInstance renders an instance whose dependencies are done. It may turn out to be skipped, or a group.
func (r *renderer) renderInstance(ctx context.Context, name string) (Outcome, error) {
	in := r.Instances.Named(name)
	if in.Unit != "" {
		return r.compare(ctx, name, Outcome{Config: unitConfig(r.groups[r.Graph.Instance(name).Parent], in.Unit)})
	} else if r.isMatrix(name) {
		return Outcome{}, nil
	}
	scope, err := r.enclosingScope(ctx, name)
	if err != nil {
		return Outcome{}, err
	}
	g, err := scope.grain(in.Grain)
	if err != nil {
		return Outcome{}, err
	}
	laidOut := len(r.Graph.Members(name)) > 0
	if in.MatrixKey == "" && !laidOut {
		if expansion, err := g.Expand(scope.data); err != nil || expansion.Skipped || expansion.Instances != nil {
			return expansionOutcome(name, g, expansion), err
		}
	}
	spec, err := g.Render(scope.dataFor(in.Origin))
	if err != nil {
		return Outcome{}, err
	}
	var o Outcome
	if o.Config, err = scope.configure(g, spec); err == nil && g.Kind == grain.Blueprint {
		o, err = renderNested(ctx, scope, name, g, o.Config, laidOut)
	} else if err == nil {
		err = r.service.digestFiles(ctx, &o.Config.Spec.Provisioning, o.Config.Spec.Source)
	}
	if err != nil {
		return Outcome{}, err
	}
	return r.compare(ctx, name, o)
}

// expansionOutcome skips an instance, or makes it a matrix.
func expansionOutcome(name string, g blueprint.Grain, expansion blueprint.Expansion) Outcome {
	o := Outcome{maxParallel: expansion.MaxParallel, members: matrixMembers(name, g, expansion)}
	if o.unwanted = expansion.Skipped; o.unwanted {
		o.skipped = whenIsFalse
	} else if len(o.members) == 0 {
		o.skipped = "its matrix is empty"
	}
	return o
}

func renderNested(ctx context.Context, scope *blueprintScope, name string, g blueprint.Grain, config Config, laidOut bool) (Outcome, error) {
	inner, err := scope.enter(ctx, name, g, config)
	if err != nil {
		return Outcome{}, err
	} else if laidOut {
		return Outcome{Config: inner.inherited}, nil
	}
	members, err := layOut(ctx, inner)
	return Outcome{Config: inner.inherited, members: members.Instances}, err
}

// newApprovals gives each approval a random digest, so that the answer to one cannot pass for the next.
func newApprovals(approvals []grain.Approval) []lifecycle.Approval {
	var asked []lifecycle.Approval
	for _, approval := range approvals {
		digest := make([]byte, 32)
		_, _ = rand.Read(digest)
		asked = append(asked, lifecycle.Approval{Digest: hex.EncodeToString(digest), Question: cmp.Or(approval.Message, approval.Name)})
	}
	return asked
}
