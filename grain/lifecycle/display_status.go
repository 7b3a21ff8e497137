package lifecycle

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"sync"
)

// DisplayStatus is an instance's status as people see it.
type DisplayStatus struct {
	Status GrainStatus
	Reason string
	// Digest is what an approval must name. A unit has none, since its grain asks for all its units at once.
	Digest string
}

// Visible reports whether lists show the instance. A group is shown only if it has units, is at a gate or has failed.
// An instance that an update removed is shown only while it holds resources.
func (g Graph) Visible(in *Instance) bool {
	if in.Absent() {
		return in.HoldsResources()
	}
	return !g.isGroup(in) || in.Units || in.Status == GrainAtGate || in.Status == GrainFailed
}

// IsUnit is true of a member of a grain with `modules: all`.
func (g Graph) IsUnit(in *Instance) bool { return in.Parent != "" && g.Instance(in.Parent).Units }

// DisplayStatus returns an instance's status as people see it. During an update, a deployed instance reads as deployed
// until it is found to need a change.
func (g Graph) DisplayStatus(in *Instance) DisplayStatus {
	switch {
	case in.Units && g.isGroup(in) && in.Status != GrainAtGate:
		return g.summarizeUnits(in)
	case in.Status == GrainAtGate && (in.Leaving() || !g.IsUnit(in)):
		return DisplayStatus{in.Status, in.Reason, in.Gate.Digest}
	}
	return in.ownDisplayStatus()
}

// ownDisplayStatus is DisplayStatus for an instance without units, which needs no graph.
func (in *Instance) ownDisplayStatus() DisplayStatus {
	switch {
	case in.Status == GrainPending && in.Behind && in.Intact() && !in.Rendered:
		return DisplayStatus{Status: GrainDeployed, Reason: in.Reason}
	case in.Status == GrainDestroyed && in.Leaving() && !in.Absent():
		return DisplayStatus{Status: GrainSkipped, Reason: "it is no longer wanted, and was destroyed"}
	}
	return DisplayStatus{Status: in.Status, Reason: in.Reason}
}

func (e *Environment) HasGates() bool {
	return e.has(func(in *Instance) bool { return in.Status == GrainAtGate })
}

// AwaitsApproval is true of an instance that waits for somebody's answer.
func (g Graph) AwaitsApproval(in *Instance) bool {
	return g.DisplayStatus(in).Status == GrainAtGate && (in.Leaving() || !g.IsUnit(in))
}

// statusPrecedence orders the statuses of units. Their grain shows the first that any of them has. A gate comes after
// all that runs, so the grain asks once, when all units that can be planned have been.
var statusPrecedence = []GrainStatus{
	GrainLost, GrainDestroying, GrainRunning, GrainQueued, GrainAtGate,
	GrainFailed, GrainPending, GrainDeployed, GrainDestroyed, GrainSkipped,
}

func (g Graph) summarizeUnits(group *Instance) DisplayStatus {
	if group.Status == GrainFailed {
		return DisplayStatus{Status: group.Status, Reason: group.Reason}
	}
	var summary DisplayStatus
	var names []string
	for _, unit := range g.members[group.Name] {
		own := g.DisplayStatus(unit)
		if unit.Status == GrainPending && unit.Reason == ready {
			own = DisplayStatus{Status: GrainRunning}
		}
		name := strings.TrimPrefix(unit.Name, group.Name+"/")
		if rank := slices.Index(statusPrecedence, own.Status); names == nil || rank < slices.Index(statusPrecedence, summary.Status) {
			summary, names = own, []string{name}
		} else if own.Status == summary.Status {
			names = append(names, name)
		}
	}
	switch {
	case summary.Status == GrainAtGate:
		hash := sha256.New()
		for _, unit := range g.UnitsAtGate(group) {
			fmt.Fprintf(hash, "%s\n%s\n", unit.Name, unit.Gate.Digest)
		}
		return DisplayStatus{GrainAtGate, "the plans of " + joinNames(names) + " wait for approval", fmt.Sprintf("%x", hash.Sum(nil))}
	case summary.Reason != "":
		summary.Reason = names[0] + ": " + summary.Reason
	case summary.Status == GrainRunning || summary.Status == GrainDestroying:
		summary.Reason = joinNames(names)
	}
	return summary
}

// UnitsAtGate lists the units of a grain whose plans wait for approval. They are approved or rejected together.
func (g Graph) UnitsAtGate(group *Instance) []*Instance {
	if !group.Units {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(g.members[group.Name]), func(unit *Instance) bool { return unit.Status != GrainAtGate })
}

// Move is a change of status, for the history.
type Move struct {
	// Instance is empty for the environment itself.
	Instance string
	Status   string
	Reason   string
}

// Moves lists the changes of status in one event. status and before are the state before the event, recorded is the
// state once the event was recorded, and after is what Decide made of that.
func Moves(status Status, before []*Instance, recorded, after Environment) []Move {
	var moves []Move
	graphBefore, graphAfter := sync.OnceValue(func() Graph { return graphOf(before) }), sync.OnceValue(after.Graph)
	for i := range after.Instances {
		in, old, result := &after.Instances[i], before[i], &recorded.Instances[i]
		last := old.ownDisplayStatus().Status
		if old.Units {
			last = graphBefore().DisplayStatus(old).Status
		} else if !in.Units && result.Status == old.Status && in.ownDisplayStatus().Status == last {
			continue
		}
		graph := graphAfter()
		if removed := in.Absent() && old.HoldsResources(); !removed && !graph.Visible(in) {
			continue
		}
		// A teardown or a retry may move a grain on in the same event that brings its result. The history shows both.
		if result.Status != last && result.Status != old.Status &&
			slices.Contains([]GrainStatus{GrainDeployed, GrainFailed, GrainDestroyed}, result.Status) {
			moves, last = append(moves, Move{Instance: in.Name, Status: string(result.Status), Reason: result.Reason}), result.Status
		}
		// A grain with units gets an entry of its own only at its gate.
		if now := graph.DisplayStatus(in); now.Status != last && (!in.Units || !graph.isGroup(in) || now.Status == GrainAtGate) {
			moves = append(moves, Move{Instance: in.Name, Status: string(now.Status), Reason: now.Reason})
		}
	}
	if after.Status == status {
		return moves
	}
	own := Move{Status: string(after.Status), Reason: after.Reason}
	// Causes come first: work that begins causes its grains' moves, and any other status results from them.
	if after.Status == Launching || after.Status == Updating || after.Status == Ending {
		return append([]Move{own}, moves...)
	}
	return append(moves, own)
}
