package engine

import (
	"slices"
	"time"

	"github.com/torq-env/torq/engine/lifecycle"
	"github.com/torq-env/torq/store"
)

// priorState is as much of an environment, before a change, as it takes to tell afterwards what the change did. It is zero
// for an environment that is being launched.
type priorState struct {
	status    lifecycle.Status
	expiresAt time.Time
	// gates has the digests that wait, and runs the ids of those that agents hold, both by instance.
	gates, runs map[string]string
}

func priorStateOf(env *store.Environment) priorState {
	if env.Sequence == 0 {
		return priorState{}
	}
	was := priorState{env.State.Status, env.State.ExpiresAt, waitingDigests(&env.State), map[string]string{}}
	for _, in := range env.State.Instances {
		if in.Run.Claimed() {
			was.runs[in.Name] = in.Run.ID
		}
	}
	return was
}

func waitingDigests(state *lifecycle.Environment) map[string]string {
	digests := map[string]string{}
	if !slices.ContainsFunc(state.Instances, func(in lifecycle.Instance) bool { return in.Status == lifecycle.GrainAtGate }) {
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
	for _, in := range env.State.Instances {
		if id := was.runs[in.Name]; id != "" && (id != in.Run.ID || in.Run.Cancel) {
			ids = append(ids, id)
		}
	}
	return ids
}

// finishedRuns reads the runs that agents held, and that a saved change has closed.
func (was priorState) finishedRuns(ev event) (finished []store.FinishedRun, err error) {
	for _, in := range ev.env.State.Instances {
		if id := was.runs[in.Name]; id != "" && id != in.Run.ID {
			run, err := ev.tx.FinishedRun(id)
			if err != nil {
				return nil, err
			}
			finished = append(finished, run)
		}
	}
	return finished, nil
}
