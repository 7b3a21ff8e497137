package engine

import (
	"time"

	"github.com/torq-env/torq/engine/lifecycle"
	"github.com/torq-env/torq/store"
)

// priorState is as much of an environment, before a change, as it takes to tell afterwards what the change did. It is zero
// for an environment that is being launched.
type priorState struct {
	status    lifecycle.Status
	expiresAt time.Time
	// gates has the digests that wait, by instance.
	gates map[string]string
	runs  []heldRun
}

// heldRun is a run that an agent holds, with the index of its instance.
type heldRun struct {
	id       string
	instance int
}

func priorStateOf(env *store.Environment) priorState {
	if env.Sequence == 0 {
		return priorState{}
	}
	was := priorState{env.State.Status, env.State.ExpiresAt, waitingDigests(&env.State), nil}
	for i := range env.State.Instances {
		if in := &env.State.Instances[i]; in.Run.Claimed() {
			was.runs = append(was.runs, heldRun{in.Run.ID, i})
		}
	}
	return was
}

func waitingDigests(state *lifecycle.Environment) map[string]string {
	digests := map[string]string{}
	if !state.HasGates() {
		return digests
	}
	graph := state.Graph()
	for _, in := range graph.WithLeaving("") {
		if graph.Asks(in) {
			digests[in.Name] = graph.Appearance(in).Digest
		}
	}
	return digests
}

// stoppedRuns returns the ids of the runs that agents held, and that are now closed or cancelled.
func (was priorState) stoppedRuns(env *store.Environment) (ids []string) {
	for _, held := range was.runs {
		if run := env.State.Instances[held.instance].Run; run.ID != held.id || run.Cancel {
			ids = append(ids, held.id)
		}
	}
	return ids
}

// finishedRuns reads the runs that agents held, and that a saved change has closed.
func (was priorState) finishedRuns(ev event) (finished []store.FinishedRun, err error) {
	for _, held := range was.runs {
		if ev.env.State.Instances[held.instance].Run.ID != held.id {
			run, err := ev.tx.FinishedRun(held.id)
			if err != nil {
				return nil, err
			}
			finished = append(finished, run)
		}
	}
	return finished, nil
}
