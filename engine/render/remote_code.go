package render

import (
	"github.com/torq-env/torq/engine/internal/values"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/lifecycle"
	"github.com/torq-env/torq/store"
)

// An update keeps the remote code that a grain's runs have fetched, as it keeps the commits of its git sources. The
// tools then fetch only what has another address. With --latest they fetch it all again.

// fetchesAgain reports whether this round is an update with --latest.
func (r *renderer) fetchesAgain() bool {
	return r.Revision.Latest && r.Env.State.Round.Change == lifecycle.Update
}

// carriedCode returns the remote code that an instance's next run begins with: that of its last apply, without what was
// fetched since and never applied. For a unit, stacks are those of its grain.
func (r *renderer) carriedCode(tx *store.Tx, in store.Instance, stacks map[string]string) (code grain.Code, err error) {
	switch {
	case r.Revision.Restores > 0 && r.Env.State.Round.Change == lifecycle.Rollback:
		code, err = tx.CodeAt(in.ID, r.Revision.Restores)
	case in.AttemptedID != "":
		var last store.Configuration
		last, err = tx.Configuration(in.AttemptedID)
		code = last.Code
	}
	code = code.Kept()
	if r.fetchesAgain() {
		code = code.Afresh()
	}
	if len(stacks) > 0 {
		code.Stacks = values.Merge(stacks, code.Stacks)
	}
	return code, err
}

// HasRemoteCode reports whether a group, or anything in it, was last applied with remote code.
func (snap EnvSnapshot) HasRemoteCode(tx *store.Tx, group string) (bool, error) {
	for _, in := range snap.Graph.WithLeaving(group) {
		if id := snap.Instances.Named(in.Name).AttemptedID; id != "" {
			if last, err := tx.Configuration(id); err != nil || len(last.Code.Kept().Snapshots()) > 0 {
				return true, err
			}
		}
	}
	return false, nil
}
