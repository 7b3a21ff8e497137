package engine

import (
	"context"
	"errors"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/torq-env/torq/engine/internal/webhook"
	"github.com/torq-env/torq/engine/lifecycle"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/store"
)

// keptInspections is how many inspections an environment keeps, with their plans and logs.
const keptInspections = 5

// FindDrift plans every grain again as it was last applied, and changes no resource. Any shell but nil replaces the environment's.
func (e *Engine) FindDrift(ctx context.Context, caller Caller, ref string, shell map[string]string) (Inspection, error) {
	return e.beginInspection(ctx, caller, ref, grain.Drift, func(ev event) (store.Inspection, error) {
		return store.Inspection{Findings: driftFindings(&ev.env.State)}, refreshShell(ev, caller, shell)
	})
}

func driftFindings(state *lifecycle.Environment) (findings []store.Finding) {
	for _, in := range state.Graph().WithLeaving("") {
		switch {
		case in.CanDrift():
			findings = append(findings, store.Finding{Grain: in.Name})
		case in.HoldsResources() && in.Scripted:
			findings = append(findings, store.Finding{Grain: in.Name, Verdict: VerdictUnknown, Reason: HasNoPlan})
		case in.HoldsResources():
			findings = append(findings, store.Finding{Grain: in.Name, Verdict: VerdictUnknown, Reason: "its last run failed"})
		}
	}
	return findings
}

// FixDrift applies, through their gates, the grains in which the last inspection found drift, and then those that read an
// output that this changes.
func (e *Engine) FixDrift(ctx context.Context, caller Caller, ref string, consent Consent) (Environment, error) {
	f, contents, err := e.readToChange(ctx, caller, ref)
	if err != nil {
		return Environment{}, err
	}
	p := &proposal{change: lifecycle.Fix, number: f.env.Revision, revision: f.revision, forced: f.env.State.Drifted()}
	if len(p.forced) == 0 {
		return Environment{}, failure(ErrRefused, "no drift is known in %s; `torq env drift` looks for it", f.env.Name)
	} else if status := f.env.State.Status; status != lifecycle.Active {
		return Environment{}, failure(ErrRefused, "%s is %s; retry, update or roll it back first", f.env.Name, status)
	} else if consent.Drifted != nil && !allAmong(p.forced, consent.Drifted) {
		return Environment{}, &StaleError{"the drift", []Edit{{At: f.env.State.Inspection.LookedAt, Summary: "a check found it in " + strings.Join(p.forced, ", ")}}}
	}
	if err := e.prepareProposal(ctx, f, contents, p, nil); err != nil {
		return Environment{}, err
	}
	return e.carryOut(ctx, caller, p, consent)
}

// scheduleDrift delays the first inspection by a random part of the period, so that environments that were launched together
// are not inspected together.
func (ev event) scheduleDrift(every time.Duration) {
	if inspection := &ev.env.State.Inspection; every != inspection.DriftEvery {
		inspection.DriftEvery, inspection.DriftAt = every, ev.now.Add(every+rand.N(every/4+1)).Truncate(time.Millisecond)
	}
}

// noteDrift takes the result of a run that looked for drift.
func (r report) noteDrift(result grain.Result) error {
	if r.run.Action != grain.Drift || result.Outcome != grain.Planned {
		return nil
	}
	runs, err := r.tx.InspectionRuns(r.env.ID, r.env.State.Inspection.Number)
	if run, current := runs[r.run.Grain]; current && !r.run.Cancel {
		was := r.in.Drifted
		r.in.Drifted, r.in.CheckedIn = len(run.Plan.Changes) > 0, r.env.State.Inspection.Number
		r.env.State.Inspection.News = r.env.State.Inspection.News || r.in.Drifted && !was
	}
	return err
}

// closeInspection stores an inspection that a change has finished. Drift is announced when it is new, and not each time it
// is found.
func (e *Engine) closeInspection(ev event, done lifecycle.Inspection) error {
	if done.Action == "" {
		return nil
	}
	state := &ev.env.State
	err := errors.Join(
		ev.tx.AddInspection(ev.env.ID, done.Number, store.Inspection{Action: done.Action, At: ev.now, Findings: driftFindings(state)}),
		ev.tx.DropInspections(ev.env.ID, done.Number-keptInspections))
	names := state.Drifted()
	if !done.News || len(names) == 0 {
		return err
	}
	grains := make([]webhook.Grain, 0, len(names))
	for _, name := range names {
		grains = append(grains, webhook.Grain{Name: name})
	}
	return errors.Join(err, ev.record("", "drifted", "", strings.Join(names, ", ")), e.notify(ev, webhook.Drift, grains...))
}
