package lifecycle

import "strings"

// activeReason is an active environment's reason: all that keeps it from being plainly well.
func (e *Environment) activeReason() string {
	var parts []string
	if e.Round.RollbackCause != "" {
		parts = append(parts, e.describeRollback())
	}
	if ignored := e.names((*Instance).ignored); len(ignored) > 0 {
		parts = append(parts, joinNames(ignored)+" failed, which the blueprint ignores")
	}
	if drifted := e.Drifted(); len(drifted) > 0 {
		parts = append(parts, "drift was found in "+joinNames(drifted))
	}
	if unchecked := e.Unchecked(); len(unchecked) > 0 {
		parts = append(parts, "the last drift check could not check "+joinNames(unchecked))
	}
	return strings.Join(parts, "; ")
}

// describeRollback words a round's Undone.
func (e *Environment) describeRollback() string {
	if e.Round.Change == "" {
		return "the launch was rolled back, because " + e.Round.RollbackCause
	}
	return "the last update was rolled back, because " + e.Round.RollbackCause
}

// Drifted names the instances that a fix would apply.
func (e *Environment) Drifted() []string {
	return e.names(func(in *Instance) bool { return in.Drifted && in.HoldsResources() && !in.Leaving() })
}

// Unchecked names the instances that may have drifted unseen.
func (e *Environment) Unchecked() []string {
	return e.names(func(in *Instance) bool { return in.Unchecked && in.HoldsResources() && !in.Leaving() })
}
