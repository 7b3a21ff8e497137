package engine

import (
	"context"
	"slices"

	"github.com/torq-env/torq/engine/lifecycle"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/store"
)

// maxDrafts bounds what one lease suggests.
const maxDrafts = 4

// followersOf names the instances that may come after a run.
func followersOf(ev event, order grain.Run) (next []string) {
	if !grain.Scripted(order.Spec.Kind) && (order.Action == grain.Deploy || order.Action == grain.Apply) {
		next = lifecycle.Followers(ev.env.State, ev.now)
	}
	return next[:min(len(next), maxDrafts)]
}

// drafts tells an agent enough of the next runs to check them out and init them. They are guesses: nothing
// of them is stored, and a mistake in one is left for the real run to report.
func (e *Engine) drafts(ctx context.Context, run store.Run, order grain.Run, next []string) (drafts []grain.Run) {
	if len(next) == 0 {
		return nil
	}
	f, contents, err := e.readFactsAndSpace(ctx, byID(run.EnvironmentID))
	var own store.Configuration
	if err == nil {
		err = e.store.Read(ctx, func(tx *store.Tx) (err error) {
			own, err = tx.Configuration(run.ConfigurationID)
			return err
		})
	}
	if err != nil {
		return nil
	}
	r := e.newRenderer(f, contents)
	for _, name := range next {
		made, known := r.foresee(ctx, name)
		if known && made.on.Agent == own.Agent && slices.Equal(made.on.Selectors, own.Selectors) && canStartAhead(made.spec, order.Spec) {
			drafts = append(drafts, grain.Run{
				EnvID: order.EnvID, Grain: name, Instance: f.instances[name].ID, Action: grain.Deploy,
				Spec: made.spec, Shell: order.Shell, Secrets: order.Secrets,
			}.Draft())
		}
	}
	return drafts
}

// canStartAhead is false where a run needs an approval, what only its own claim brings, or a snapshot
// that the lease of the run before it cannot fetch.
func canStartAhead(spec, before grain.Spec) bool {
	foreign := func(at grain.Source) bool { return !snapshotsOf(before)[at.Snapshot] }
	runs := !grain.Scripted(spec.Kind) && spec.Kind != grain.Blueprint && !isUnitGroup(spec)
	return runs && len(spec.Approvals)+len(spec.Layers)+len(spec.Credentials) == 0 && !spec.Source.UseCredentials &&
		!slices.ContainsFunc(spec.Sources(), foreign)
}

// foresee renders as much of an instance as does not depend on other grains. known is false unless the instance is sure to
// be one run.
func (r *renderer) foresee(ctx context.Context, name string) (made configuration, known bool) {
	in := r.instances[name]
	if in.Unit != "" {
		return unitOf(r.nestings[r.graph.Instance(name).Parent], in.Unit), true
	} else if len(r.graph.Members(name)) > 0 {
		return made, false
	}
	at, err := r.levelOf(ctx, name)
	if err != nil {
		return made, false
	}
	g, err := at.grain(in.Grain)
	if err != nil {
		return made, false
	}
	scope := at.scopeOf(in.Origin)
	scope.Grains = nil
	if in.MatrixKey == "" {
		if expansion, err := g.Expand(scope); err != nil || expansion.Skipped || expansion.Instances != nil {
			return made, false
		}
	}
	spec, err := g.Preview(scope)
	if err == nil {
		made, err = at.configure(g, spec)
	}
	return made, err == nil
}
