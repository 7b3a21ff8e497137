package engine

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/store"
)

// Inspection is a set of plans that change nothing: a dry run, a search for drift, or a preview of a teardown.
type Inspection struct {
	Number int
	// Kind is preview, drift or preview-destroy.
	Kind     string
	At       time.Time
	Done     bool
	Findings []Finding
	// A dry run has the Commits that it moved to, and its update's Draft.
	Commits []string
	Draft   string
}

// Finding is an inspection's result for one grain. Its Verdict is one of the Verdict constants.
type Finding struct {
	Grain, Verdict, Reason string
	// Plan is there if the grain was planned.
	Plan *Plan
}

// The verdicts of a Finding. VerdictUnknown is for a grain that was not planned, and comes with a reason.
const (
	VerdictPlanning = "planning"
	VerdictSame     = "same"
	VerdictDiffers  = "differs"
	VerdictRemoved  = "removed"
	VerdictUnknown  = "unknown"
	VerdictFailed   = "failed"
)

// Two reasons tell apart the grains with VerdictUnknown at which nothing went wrong.
const (
	// HasNoPlan is for a grain that cannot drift.
	HasNoPlan = "a shell or provision grain has no plan"
	// MayChange is for a grain that a dry run finds unchanged only because it takes every output as it is now.
	MayChange = "it comes after a grain whose outputs may change, and runs if it reads one that does"
)

// beginInspection plans each grain that has no verdict yet.
func (e *Engine) beginInspection(ctx context.Context, caller Caller, ref string, action grain.Action, find func(event) (store.Inspection, error)) (Inspection, error) {
	if err := caller.Need(Member); err != nil {
		return Inspection{}, err
	}
	var number int
	id, err := e.change(ctx, byRef(caller, ref), func(ev event) error {
		if err := caller.needOwnerOr(Developer, ev.env); err != nil {
			return err
		}
		found, err := find(ev)
		if err != nil {
			return err
		}
		var names []string
		for _, finding := range found.Findings {
			if finding.Verdict == "" {
				names = append(names, finding.Grain)
			}
		}
		if err := ev.env.State.Inspect(action, names); err != nil {
			return err
		}
		number, found.Action, found.At = ev.env.State.Inspection.Number, action, ev.now
		return errors.Join(ev.tx.AddInspection(ev.env.ID, number, found),
			ev.record(caller.Name, "inspected", "", string(action)))
	})
	if err != nil {
		return Inspection{}, forCaller(err)
	}
	return e.Inspection(context.WithoutCancel(ctx), caller, id, number, 0)
}

// Inspection returns an inspection by its number, once it is done or patience has run out.
func (e *Engine) Inspection(ctx context.Context, caller Caller, ref string, number int, patience time.Duration) (view Inspection, err error) {
	look := func() (bool, error) {
		err := e.withEnvironment(ctx, e.store.Read, caller, ref, func(ev event) (err error) {
			ref = ev.env.ID
			view, err = readInspection(ev, number)
			return err
		})
		return view.Done, err
	}
	if done, err := look(); done || err != nil || patience == 0 {
		return view, err
	}
	err = e.changes.await(ctx, ref, patience, look)
	return view, err
}

func readInspection(ev event, number int) (Inspection, error) {
	if err := ev.checkKept(); err != nil {
		return Inspection{}, err
	}
	stored, err := ev.tx.Inspection(ev.env.ID, number)
	if errors.Is(err, store.ErrNotFound) {
		return Inspection{}, failure(ErrNotFound, "%s has no inspection %d; only the last few are kept", ev.env.Name, number)
	}
	runs, runsErr := ev.tx.InspectionRuns(ev.env.ID, number)
	current := ev.env.State.Inspection
	view := Inspection{Number: number, Kind: string(stored.Action), At: stored.At, Done: current.Number != number || current.Action == ""}
	view.Commits, view.Draft = stored.Commits, stored.Draft
	for _, known := range stored.Findings {
		finding, run := Finding{Grain: known.Grain, Verdict: known.Verdict, Reason: known.Reason}, runs[known.Grain]
		switch {
		case finding.Verdict != "":
		case run.Outcome == grain.Planned:
			if finding.Verdict, finding.Plan = VerdictSame, new(planView(run.Plan)); len(run.Plan.Changes) > 0 {
				finding.Verdict = VerdictDiffers
			}
		case run.Closed || view.Done:
			finding.Verdict, finding.Reason = VerdictFailed, cmp.Or(run.Reason, "it gave way to other work, or its agent stopped answering")
		default:
			finding.Verdict = VerdictPlanning
		}
		view.Findings = append(view.Findings, finding)
	}
	if stored.Action == grain.Preview {
		excuseMissingOutputs(view.Findings)
		doubtWhatFollows(view.Findings, stored.Findings)
	}
	return view, errors.Join(err, runsErr)
}

// PreviewTeardown plans the destruction of a grain, or with "" of all.
func (e *Engine) PreviewTeardown(ctx context.Context, caller Caller, ref, name string) (Inspection, error) {
	return e.beginInspection(ctx, caller, ref, grain.PreviewDestroy, func(ev event) (found store.Inspection, err error) {
		if _, err := findInstance(ev.env, name); err != nil && name != "" {
			return found, err
		}
		kept := ev.env.State.Standing()
		for _, in := range ev.env.State.Graph().WithLeaving(name) {
			finding := store.Finding{Grain: in.Name}
			if kept[in.Name] != "" {
				finding.Verdict, finding.Reason = VerdictSame, "left standing: "+kept[in.Name]
			} else if in.Scripted {
				finding.Verdict, finding.Reason = VerdictUnknown, HasNoPlan+"; its destroy-time commands would run"
			}
			if in.HoldsResources() {
				found.Findings = append(found.Findings, finding)
			}
		}
		return found, nil
	})
}
