package lifecycle

import "slices"

// Equal is true if storing one instance over the other would change nothing. It is spelled out because every event asks
// it of every instance.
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
		p.Restoring == other.Restoring && p.Lock == other.Lock &&
		p.Provisioning == other.Provisioning && same(p.AppliedDeps, other.AppliedDeps) && same(p.LeftBehind, other.LeftBehind)
}

// same does not read a list that two copies of an instance share.
func same[T comparable](a, b []T) bool {
	return len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0] || slices.Equal(a, b))
}
