package lifecycle

import (
	"crypto/sha256"
	"fmt"
	"slices"
)

// removeUnwanted destroys what the round does not want, once all that it does want is deployed. It reports
// whether any of that is still to do.
func (d *decider) removeUnwanted(ready bool) (remains bool) {
	if !d.env.has(func(in *Instance) bool { return in.Leaving() && in.HoldsResources() }) {
		return false
	}
	kept, appliedDependents := d.keptFromRemoval(), d.appliedDependents()
	d.each(func(in *Instance) {
		if !in.Leaving() || !in.HoldsResources() {
			return
		}
		agreed := in.RemovalApproved || in.Reserved || d.env.Round.RemovesAll
		remains = remains || kept[in.Name] == ""
		switch {
		case in.Status != GrainPending:
		case !ready && in.RemovalApproved:
			in.Reason = "to be destroyed once the rest is deployed"
		case !ready:
		case kept[in.Name] != "":
			in.Reason = "no longer wanted, but left standing: " + kept[in.Name]
		case d.env.Cancelled:
			in.Reason = "not destroyed: the " + d.env.roundName() + " was cancelled"
		case !agreed:
			in.Gate = Gate{Digest: fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "remove %d %s", d.env.Round.Number, in.Name)))}
			in.set(GrainAtGate, "is no longer wanted, and waits for approval to be destroyed")
		case len(appliedDependents[in.Name]) > 0:
			in.Reason = keptUntilGone(appliedDependents[in.Name])
		case !d.backsOff(in):
			d.start(in, in.removalAction())
		}
	})
	return remains
}

// keptFromRemoval says, for each instance that must stay, why it must.
func (d *decider) keptFromRemoval() map[string]string {
	kept := map[string]string{}
	leavingDeps := func(in *Instance) []string {
		return slices.DeleteFunc(slices.Clone(in.AppliedDeps), func(name string) bool { return !d.Instance(name).Leaving() })
	}
	d.each(func(in *Instance) {
		group := d.Instance(in.Parent)
		switch {
		case !in.HoldsResources():
			return
		case in.Leaving() && in.kept():
			kept[in.Name] = keptByItsMode
		case in.Absent() && group != nil && group.ignored():
			// A search for units that failed says nothing of which are gone.
			kept[in.Name] = "the units of " + group.Name + " could not be found"
		case !in.ignored():
			return
		}
		d.keepDependencies(kept, in, leavingDeps)
	})
	return kept
}

// appliedDependents lists, for each instance, those that hold resources and depended on it in an earlier round.
func (d *decider) appliedDependents() map[string][]string {
	appliedDependents := map[string][]string{}
	d.each(func(in *Instance) {
		for _, name := range in.AppliedDeps {
			if in.HoldsResources() {
				appliedDependents[name] = append(appliedDependents[name], in.Name)
			}
		}
	})
	return appliedDependents
}
