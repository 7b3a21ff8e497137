package lifecycle

import (
	"cmp"
	"slices"

	"github.com/torq-env/torq/grain"
)

// Change is why an environment that was launched is being deployed again.
type Change string

// The kinds of change. A Fix puts drifted resources back, and makes no revision.
const (
	Update   Change = "update"
	Rollback Change = "rollback"
	Fix      Change = "fix"
)

// Round is one pass over an environment's grains: its launch, or a change. It is stored as JSON.
type Round struct {
	// Number counts the changes, and Change is empty for the launch.
	Number int    `json:"number,omitempty"`
	Change Change `json:"change,omitempty"`
	// By is who asked for the change.
	By string `json:"by,omitempty"`
	// Began is the environment's sequence when the change began.
	Began int64 `json:"began,omitempty"`
	// RemovesAll is true if any grain that is no longer wanted may be destroyed without approval.
	RemovesAll bool `json:"removes_all,omitempty"`
	// AlreadyGone is true if somebody has confirmed, for the change or the teardown under way, that what a refresh does
	// not find is really gone.
	AlreadyGone bool `json:"already_gone,omitempty"`
	// FetchesAgain is true if the teardown under way was asked to use the latest remote code.
	FetchesAgain bool `json:"fetches_again,omitempty"`
	// NoRollback says why a failure that asks for a rollback cannot have one.
	NoRollback string `json:"no_rollback,omitempty"`
	// RollbackCause says what failed, if torq rolled back the launch, or the update before this round, by itself.
	RollbackCause string `json:"undone,omitempty"`
}

// Past is what an instance carries from one round to the next. It is stored as JSON.
//
// Dependencies change between rounds, and may even reverse. So an instance keeps those of its last apply, in
// AppliedDeps, until the new round has deployed it. Instances that the round has deployed depend only on each other, so
// the two sets of edges never make a cycle.
type Past struct {
	// The store encodes these two as flags.
	Presence  Presence  `json:"-"`
	LastApply LastApply `json:"-"`
	// Behind is true while all that it has applied is from earlier rounds.
	Behind      bool     `json:"behind,omitempty"`
	AppliedDeps []string `json:"stands_on,omitempty"`
	// WasKept is the Keep of an earlier round. It holds until this round has deployed the instance.
	WasKept bool `json:"was_kept,omitempty"`
	// Reserved is true while it owns only what its plans have made. No mode keeps that, and its removal needs no approval.
	Reserved bool `json:"reserved,omitempty"`
	// Forced has it planned even if nothing seems to have changed.
	Forced bool `json:"forced,omitempty"`
	// Drifted is true if the last inspection found that its resources differ from its last apply.
	Drifted bool `json:"drifted,omitempty"`
	// CheckedIn is the number of the last drift check that planned it. Unchecked is true if a later check could not,
	// and it has not been applied since.
	CheckedIn int  `json:"checked_in,omitempty"`
	Unchecked bool `json:"unchecked,omitempty"`
	// RemovalApproved is true once somebody has agreed to its removal.
	RemovalApproved bool `json:"doomed,omitempty"`
	// Restoring is true from a restore until a run has had the chance to push that state to a remote backend.
	Restoring bool `json:"restoring,omitempty"`
	// LeftBehind says what the instance made, or was to undo, that no teardown will remove.
	LeftBehind []string `json:"left_behind,omitempty"`
	// Lock is one that a run took on the remote state, and was not seen to release.
	Lock grain.Lock `json:"lock,omitzero"`

	Provisioning Provisioning `json:"provisioning,omitzero"`
}

// Reopen begins a round. Every instance is absent from it until it is placed.
func (e *Environment) Reopen(change Change, removesAll bool) error {
	var rollbackCause string
	if e.wantsRollback() && change == Rollback && !e.hasRuns() {
		rollbackCause = e.rollbackCause()
	} else if err := e.CheckIdle(); err != nil {
		return err
	}
	graph, known := e.Graph(), map[string][]string{}
	appliedDeps := make([][]string, len(e.Instances))
	for i := range e.Instances {
		if in := &e.Instances[i]; in.HoldsResources() {
			appliedDeps[i] = graph.resourceDeps(in, known)
		}
	}
	for i := range e.Instances {
		in := &e.Instances[i]
		in.AppliedDeps, in.Behind, in.WasKept = appliedDeps[i], in.HoldsResources(), in.kept()
		in.Presence, in.RemovalApproved = Absent, false
		in.Rendered, in.Units, in.DestroyFailed, in.Restarts = false, false, false, 0
		in.Approvals, in.Gate = nil, Gate{}
		// One that is not rendered again is destroyed under the policy that it had.
		in.Recovery.reset()
		in.Provisioning.Due = false
		if in.Status != GrainDestroyed {
			in.set(GrainPending, "")
		}
	}
	e.stopInspecting()
	e.Round = Round{Number: e.Round.Number + 1, Change: change, RemovesAll: removesAll, RollbackCause: rollbackCause}
	e.Cancelled, e.HasOutputs, e.OutputsError = false, false, ""
	return nil
}

// CheckIdle refuses while the environment is busy or ending, so that two changes never run at once.
func (e *Environment) CheckIdle() error {
	switch {
	case e.EndMode != "":
		return grain.Refuse("it is too late: the environment is %s", e.Status)
	case e.Status.Busy():
		return grain.Refuse("the environment is %s; wait until that is over, or cancel it", e.Status)
	}
	return nil
}

// CheckAmendable refuses, unless the environment may be given other source to be destroyed with.
func (e *Environment) CheckAmendable() error {
	if e.Status == EndFailed && e.EndMode == EndDestroy {
		return nil
	} else if e.Status == Ending {
		return grain.Refuse("its teardown is under way; wait until that is over, or cancel it")
	}
	return e.CheckIdle()
}

// Place adds an instance to the round. One that was destroyed begins anew, which fresh reports.
func (e *Environment) Place(placed Instance) (fresh bool) {
	in := e.Instance(placed.Name)
	if in == nil {
		e.Instances = append(e.Instances, Instance{Name: placed.Name})
		in = &e.Instances[len(e.Instances)-1]
	} else if in.Status == GrainDestroyed {
		fresh = true
		*in = Instance{Name: in.Name, Run: in.Run, Accounting: in.Accounting, Killed: in.Killed, Past: Past{LeftBehind: in.LeftBehind}}
	}
	in.Parent, in.DependsOn, in.MaxParallel = placed.Parent, placed.DependsOn, placed.MaxParallel
	in.Kind, in.Traits, in.Presence = placed.Kind, placed.Traits, Wanted
	in.set(GrainPending, "")
	if placed.Status == GrainSkipped {
		in.Skip(placed.Reason)
	}
	return fresh
}

// MarkUnchanged records that an instance, as it has just been rendered, is what was last applied.
func (in *Instance) MarkUnchanged() {
	in.Approvals = nil
	in.markDeployed()
}

// MatchesLastApply is true if the instance's last apply succeeded, and left it with this setting of Keep.
func (in *Instance) MatchesLastApply(keep bool) bool {
	return in.Intact() && in.Keep == keep && in.WasKept == keep
}

// complete records that an apply has succeeded, with all that follows it.
func (in *Instance) complete() {
	in.LastApply = Intact
	in.Recovery.reset()
	in.markDeployed()
}

func (in *Instance) markDeployed() {
	in.Behind, in.AppliedDeps, in.WasKept = false, nil, false
	in.set(GrainDeployed, "")
}

// IsToBeRemoved is true if the round is to destroy the instance.
func (in *Instance) IsToBeRemoved() bool { return in.Leaving() && in.HoldsResources() && !in.kept() }

func (in *Instance) kept() bool {
	return in.HoldsResources() && !in.Reserved && (in.Keep || in.WasKept)
}

// resourceDeps lists the nearest instances whose resources an instance's own may need.
func (g Graph) resourceDeps(in *Instance, known map[string][]string) []string {
	if in.Behind {
		return in.AppliedDeps
	}
	return sortedSet(slices.Concat(in.AppliedDeps, g.currentDeps(in, known)))
}

// currentDeps lists an instance's nearest dependencies that hold resources from the present round.
func (g Graph) currentDeps(in *Instance, known map[string][]string) []string {
	return nearest(in, g.needs, func(needed *Instance) bool { return needed.HoldsResources() && !needed.Behind }, known)
}

// nearest follows edges from an instance, and names the first match on each path. known holds the earlier answers.
func nearest(in *Instance, edges func(*Instance) []*Instance, match func(*Instance) bool, known map[string][]string) []string {
	names, seen := known[in.Name]
	if seen {
		return names
	}
	for _, next := range edges(in) {
		if match(next) {
			names = append(names, next.Name)
		} else {
			names = append(names, nearest(next, edges, match, known)...)
		}
	}
	known[in.Name] = sortedSet(names)
	return known[in.Name]
}

func sortedSet(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}

// roundName is what people call the round: launch, update, rollback or fix.
func (e *Environment) roundName() string { return cmp.Or(string(e.Round.Change), "launch") }
