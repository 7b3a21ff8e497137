package lifecycle

import (
	"slices"
	"sync"
)

// instanceLists pools the instance lists of recycled environments. An event makes two copies, and for a large
// environment collecting those as garbage would cost more than the event.
var instanceLists sync.Pool

// NewInstanceList returns an empty list that can take count instances.
func NewInstanceList(count int) []Instance {
	if count == 0 {
		return nil
	} else if list, ok := instanceLists.Get().(*[]Instance); ok && cap(*list) >= count {
		return (*list)[:0]
	}
	return make([]Instance, 0, count)
}

// Clone returns a copy that may be changed freely. Edges and approvals are shared, since nothing writes into them.
func (e Environment) Clone() Environment {
	e.Instances = append(NewInstanceList(len(e.Instances)), e.Instances...)
	return e
}

// Recycle returns the instances to a pool, where a later copy overwrites them. Nothing may point to them any more, not
// even a Graph.
func (e *Environment) Recycle() {
	if list := e.Instances; len(list) > 0 {
		e.Instances = nil
		instanceLists.Put(&list)
	}
}

// Equal reports whether storing one instance over the other would change nothing. It avoids reflection, because every
// event calls it for every instance.
func (in *Instance) Equal(other *Instance) bool {
	return in.Status == other.Status && in.Reason == other.Reason && in.Name == other.Name && in.Parent == other.Parent &&
		in.MaxParallel == other.MaxParallel && in.Kind == other.Kind && in.Traits == other.Traits && in.Units == other.Units &&
		in.Rendered == other.Rendered && in.Gated == other.Gated && in.Keep == other.Keep && in.Owned == other.Owned &&
		in.DestroyBegun == other.DestroyBegun && in.DestroyFailed == other.DestroyFailed && in.Accounting == other.Accounting &&
		in.Killed == other.Killed && in.LastUpload == other.LastUpload && in.Restarts == other.Restarts &&
		in.Inspect == other.Inspect && in.Gate == other.Gate && in.Run == other.Run && in.Recovery == other.Recovery &&
		same(in.DependsOn, other.DependsOn) && same(in.Approvals, other.Approvals) && in.equal(&other.Past)
}

func (p *Past) equal(other *Past) bool {
	return p.LastApply == other.LastApply && p.Behind == other.Behind && p.WasKept == other.WasKept &&
		p.Forced == other.Forced && p.Drifted == other.Drifted && p.CheckedIn == other.CheckedIn && p.Unchecked == other.Unchecked &&
		p.Presence == other.Presence && p.RemovalApproved == other.RemovalApproved &&
		p.Restoring == other.Restoring && p.Reserved == other.Reserved && p.Lock == other.Lock &&
		p.Provisioning == other.Provisioning && same(p.AppliedDeps, other.AppliedDeps) && same(p.LeftBehind, other.LeftBehind)
}

// same is slices.Equal, with a shortcut for a list that two copies of an instance share.
func same[T comparable](a, b []T) bool {
	return len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0] || slices.Equal(a, b))
}
