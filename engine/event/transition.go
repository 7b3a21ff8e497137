package event

import (
	"time"

	"github.com/torq-env/torq/grain/lifecycle"
	"github.com/torq-env/torq/store"
)

// Before is as much of an environment, before a change, as it takes to tell afterwards what the change did. It is zero
// for an environment that is being launched.
type Before struct {
	Status    lifecycle.Status
	ExpiresAt time.Time
	// Gates has the digests that wait, by instance.
	Gates map[string]string
	runs  []heldRun
}

// heldRun is a run that an agent holds, with the index of its instance.
type heldRun struct {
	id       string
	instance int
}

func BeforeOf(env *store.Environment) Before {
	if env.Sequence == 0 {
		return Before{}
	}
	was := Before{env.State.Status, env.State.ExpiresAt, WaitingDigests(&env.State), nil}
	for i := range env.State.Instances {
		if in := &env.State.Instances[i]; in.Run.Claimed() {
			was.runs = append(was.runs, heldRun{in.Run.ID, i})
		}
	}
	return was
}

func WaitingDigests(state *lifecycle.Environment) map[string]string {
	digests := map[string]string{}
	if !state.HasGates() {
		return digests
	}
	graph := state.Graph()
	for _, in := range graph.WithLeaving("") {
		if graph.AwaitsApproval(in) {
			digests[in.Name] = graph.DisplayStatus(in).Digest
		}
	}
	return digests
}

// StoppedRuns returns the ids of the runs that agents held, and that are now closed or cancelled.
func (was Before) StoppedRuns(env *store.Environment) (ids []string) {
	for _, held := range was.runs {
		if run := env.State.Instances[held.instance].Run; run.ID != held.id || run.Cancel {
			ids = append(ids, held.id)
		}
	}
	return ids
}

// FinishedRuns reads the runs that agents held, and that a saved change has closed.
func (was Before) FinishedRuns(ev Event) (finished []store.FinishedRun, err error) {
	for _, held := range was.runs {
		if ev.Env.State.Instances[held.instance].Run.ID != held.id {
			run, err := ev.Tx.FinishedRun(held.id)
			if err != nil {
				return nil, err
			}
			finished = append(finished, run)
		}
	}
	return finished, nil
}

// Transition is what one event did to an environment.
type Transition struct {
	Before Before
	// Finished are the runs that agents held, and that the event closed.
	Finished []store.FinishedRun
	// Inspected is the inspection that the event finished, if its Action is set.
	Inspected lifecycle.Inspection
}
