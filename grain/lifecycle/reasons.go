package lifecycle

import (
	"fmt"
	"strings"
)

// maxClauses keeps an ended environment's reason readable.
const maxClauses = 20

// activeReason returns the reason of an active environment: whatever about it needs attention.
func (e *Environment) activeReason() string {
	var parts []string
	if e.Round.RollbackCause != "" {
		parts = append(parts, e.describeRollback())
	}
	parts = appendClause(parts, "", e.Ignored(), " failed, which the blueprint ignores")
	parts = appendClause(parts, "drift was found in ", e.Drifted(), "")
	parts = appendClause(parts, "the last drift check could not check ", e.Unchecked(), "")
	return strings.Join(parts, "; ")
}

// appendClause adds a clause about some instances, if there are any.
func appendClause(parts []string, prefix string, names []string, suffix string) []string {
	if len(names) == 0 {
		return parts
	}
	return append(parts, prefix+joinNames(names)+suffix)
}

func (e *Environment) describeRollback() string {
	if e.Round.Change == "" {
		return "the launch was rolled back, because " + e.Round.RollbackCause
	}
	return "the last update was rolled back, because " + e.Round.RollbackCause
}

// endedReason returns the reason of an ended environment: whether its launch was rolled back, and what may still exist.
func (e *Environment) endedReason() string {
	var parts []string
	if e.Round.RollbackCause != "" && e.Round.Change == "" {
		parts = append(parts, e.describeRollback())
	}
	untracked := e.names(func(in *Instance) bool { return in.Accounting == Untracked })
	missing := e.names(func(in *Instance) bool { return in.Accounting == StateMissing })
	killed := e.names(func(in *Instance) bool { return in.Killed })
	unclean := e.names(func(in *Instance) bool { return in.Provisioning.Failure != "" })
	parts = appendClause(parts, "left standing: ", e.names((*Instance).HoldsResources), "")
	if len(untracked) > 0 {
		parts = append(parts, describeUntracked(untracked))
	}
	if len(missing) > 0 {
		parts = append(parts, describeMissingState(missing))
	}
	parts = appendClause(parts, "an apply of ", killed, " was killed, so what it was just making may remain")
	parts = appendClause(parts, "the destroy-time provisioners of ", unclean, " failed, so what they undo may remain")
	var clauses []string
	for _, in := range e.Instances {
		for _, clause := range in.LeftBehind {
			clauses = append(clauses, in.Name+": "+clause)
		}
	}
	if len(clauses) > maxClauses {
		clauses = append(clauses[:maxClauses], fmt.Sprintf("and %d more, in the grains' warnings", len(clauses)-maxClauses))
	}
	return strings.Join(append(parts, clauses...), "; ")
}

func describeMissingState(unaccounted []string) string {
	return "the last state of " + joinNames(unaccounted) + " never arrived, so resources that torq does not know may remain"
}

func describeUntracked(names []string) string {
	return "a recovery version of the state of " + joinNames(names) + " knows resources that were not destroyed, and may remain"
}
