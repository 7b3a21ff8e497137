package inspections

import (
	"context"
	"strings"

	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/envs"
	"github.com/torq-env/torq/engine/event"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/lifecycle"
	"github.com/torq-env/torq/store"
)

// MaxKept is how many inspections an environment keeps, with their plans and logs.
const MaxKept = 5

// FindDrift plans every grain again as it was last applied, and changes no resource. Any shell but nil replaces the environment's.
func (s *Service) FindDrift(ctx context.Context, caller access.Caller, ref string, shell map[string]string) (Inspection, error) {
	return s.beginInspection(ctx, caller, ref, grain.Drift, func(ev event.Event) (store.Inspection, error) {
		return store.Inspection{Findings: driftFindings(&ev.Env.State)}, envs.ReplaceShell(ev, caller, shell)
	})
}

func driftFindings(state *lifecycle.Environment) (findings []store.Finding) {
	for _, in := range state.Graph().WithLeaving("") {
		switch {
		case in.CanDrift():
			findings = append(findings, store.Finding{Grain: in.Name})
		case in.HoldsResources() && !in.Traits.Has(grain.DetectsDrift):
			findings = append(findings, store.Finding{Grain: in.Name, Verdict: VerdictUnknown, Reason: ReasonNoPlan})
		case in.HoldsResources():
			findings = append(findings, store.Finding{Grain: in.Name, Verdict: VerdictUnknown, Reason: "its last run failed"})
		}
	}
	return findings
}

// Observe stores an inspection that an event has finished. It announces drift when that is new, and not each
// time that it is found.
func (s *Service) Observe(ev event.Event, change event.Transition) error {
	done, state := change.Inspected, &ev.Env.State
	if done.Action == "" {
		return nil
	}
	stored := store.Inspection{Action: done.Action, At: ev.Now, Findings: driftFindings(state)}
	if err := ev.Tx.AddInspection(ev.Env.ID, done.Number, stored); err != nil {
		return err
	} else if err := ev.Tx.DropInspections(ev.Env.ID, done.Number-MaxKept); err != nil {
		return err
	}
	names := state.Drifted()
	if !done.NewDrift || len(names) == 0 {
		return nil
	} else if err := ev.Record("", "drifted", "", strings.Join(names, ", ")); err != nil {
		return err
	}
	return s.Notify.AnnounceDrift(ev, names)
}
