// Package overview gathers what an environment's page shows, with the commands that one caller may give it now.
package overview

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/torq-env/torq/blueprint"
	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/envs"
	"github.com/torq-env/torq/engine/event"
	"github.com/torq-env/torq/engine/gates"
	"github.com/torq-env/torq/engine/inspections"
	"github.com/torq-env/torq/engine/sources"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/lifecycle"
	"github.com/torq-env/torq/store"
)

// Service reads overviews.
type Service struct {
	DB      access.DB
	Sources *sources.Service
	Envs    *envs.Service
}

// Overview is an environment with what one caller can do about it, all of one moment.
type Overview struct {
	envs.Environment
	May Allowed
	// LatestExpiry bounds extensions.
	LatestExpiry time.Time
	// OutputKinds describes the Outputs, in the blueprint's order.
	OutputKinds []OutputKind
	Questions   []gates.Question
	// KeepReasons has each grain that holds resources, with why a teardown would leave it, or "" if that would destroy it.
	KeepReasons map[string]string
	// Ignored names the grains that failed with `then: ignore`, until the teardown begins.
	Ignored []string
	// Inspecting is the number of the inspection under way, if there is one.
	Inspecting int
	// LastDriftKept is true while the inspection LastDrift can still be read.
	LastDriftKept bool
	// Unchecked names the grains that it could not plan.
	Unchecked []string
	// RollbackCause says what failed, if torq took back the launch or the last update by itself.
	RollbackCause string
	// Round counts the changes. OutputsOutdated is true while the outputs are those of an earlier one.
	Round           int
	OutputsOutdated bool
}

// Allowed are the commands that both the caller's role and the environment's state allow.
type Allowed struct {
	Extend, Cancel, Retry, End bool
	// Abandon is ending with force or release.
	Abandon, DeclareAgentDead, Reveal bool
	// Amend is ending, after a failed teardown, with other source or options.
	Amend bool
	// Update covers a dry run.
	Update, Rollback, FindDrift, FixDrift, PreviewTeardown bool
}

// OutputKind says how to show an output.
type OutputKind struct {
	// Kind is regular, link or string.
	Name, Kind string
	Sensitive  bool
}

// Get returns an environment by its id or name.
func (s *Service) Get(ctx context.Context, caller access.Caller, ref string) (view Overview, err error) {
	err = s.Envs.View(ctx, s.DB.Read, caller, ref, func(ev event.Event) (err error) {
		latest, _, err := envs.LatestExpiry(ev)
		if err != nil {
			return err
		}
		view = Overview{May: allowedCommands(ev, caller, latest), LatestExpiry: latest, KeepReasons: ev.Env.State.KeepReasons()}
		if ev.Env.State.EndMode == "" {
			view.Ignored = ev.Env.State.Ignored()
		}
		state := ev.Env.State
		view.Unchecked, view.RollbackCause, view.Round, view.OutputsOutdated = state.Unchecked(), state.Round.RollbackCause, state.Round.Number, !state.HasOutputs
		last := ev.Env.State.Inspection
		if view.LastDriftKept = last.LastDrift > max(last.Number-inspections.MaxKept, 0); last.Action != "" {
			view.Inspecting = last.Number
		}
		if view.Environment, err = envs.ReadView(ev.Tx, ev.Env.ID); err != nil {
			return err
		}
		if view.Questions, err = gates.WaitingQuestions(ev, caller); err != nil {
			return err
		}
		revision, err := ev.Tx.Revision(ev.Env.ID, ev.Env.Revision)
		if err != nil {
			return err
		}
		// A blueprint that a newer torq refuses still has its values shown.
		declared := &blueprint.Blueprint{}
		if file, err := s.Sources.LoadBlueprint(revision.File, revision.Source); err == nil {
			declared = file.Blueprint
		}
		formatDurations(declared, view.Inputs)
		view.OutputKinds, err = outputKinds(ev.Tx, ev.Env, declared)
		return err
	})
	return view, err
}

// allowedCommands tries each verb on a copy, so that the rules stay in one place.
func allowedCommands(ev event.Event, caller access.Caller, latestExpiry time.Time) Allowed {
	may := Allowed{Reveal: caller.NeedOwnerOr(access.Developer, ev.Env) == nil}
	trial := func() *lifecycle.Environment { return new(ev.Env.State.Clone()) }
	if caller.NeedOwnerOr(access.Developer, ev.Env) == nil {
		may.FindDrift = trial().Inspect(grain.Drift, nil) == nil
		may.PreviewTeardown = trial().Inspect(grain.PreviewDestroy, nil) == nil
	}
	if caller.NeedOwnerOr(access.Admin, ev.Env) != nil || ev.Env.State.Status == lifecycle.Ended {
		return may
	}
	state := ev.Env.State
	may.Update = state.CheckIdle() == nil
	may.Rollback = may.Update && ev.Env.Revision > 1
	may.FixDrift = state.Status == lifecycle.Active && len(state.Drifted()) > 0
	may.Extend = trial().Extend(time.Minute, latestExpiry, ev.Now) == nil
	may.Cancel = !state.Cancelled && trial().Cancel() == nil
	may.Retry = state.Status != lifecycle.Ending && trial().Retry("") == nil
	may.End = state.EndMode == "" && trial().End(lifecycle.EndDestroy) == nil
	may.Abandon = caller.Need(access.Developer) == nil
	may.DeclareAgentDead = may.Abandon
	may.Amend = may.Abandon && state.Status == lifecycle.EndFailed && state.CheckAmendable() == nil
	return may
}

// formatDurations puts them as they are typed, and not as grains get them.
func formatDurations(declared *blueprint.Blueprint, inputs map[string]json.RawMessage) {
	for _, input := range declared.Inputs {
		if value, has := inputs[input.Name]; has && input.Style == blueprint.StyleDuration {
			inputs[input.Name], _ = json.Marshal(input.Format(value))
		}
	}
}

func outputKinds(tx *store.Tx, env *store.Environment, declared *blueprint.Blueprint) (kinds []OutputKind, err error) {
	values, err := tx.Outputs(env.ID)
	if err != nil {
		return nil, err
	}
	for _, output := range declared.Outputs {
		if value, given := values[output.Name]; given {
			kinds = append(kinds, OutputKind{output.Name, output.Kind, value.Sensitive})
			delete(values, output.Name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		kinds = append(kinds, OutputKind{name, "regular", values[name].Sensitive})
	}
	return kinds, nil
}
