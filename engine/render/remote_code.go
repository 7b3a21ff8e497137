package render

import (
	"github.com/torq-env/torq/engine/internal/values"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/lifecycle"
	"github.com/torq-env/torq/store"
)

// An update keeps the remote code that a grain's runs have fetched, as it keeps the commits of its git sources. The tools
// then fetch only what has another address. With --latest they fetch it all again.

// fetchesAgain is true in the round of an update that asked for the latest.
func (r *renderer) fetchesAgain() bool {
	return r.Revision.Latest && r.Env.State.Round.Change == lifecycle.Update
}

// carriedCode is what an instance's next run begins with: that of its last apply, and not what was fetched since and never applied.
// stacks are those that a unit's grain has.
func (r *renderer) carriedCode(tx *store.Tx, in store.Instance, stacks map[string]string) (code grain.Code, err error) {
	switch {
	case r.Revision.Restores > 0 && r.Env.State.Round.Change == lifecycle.Rollback:
		code, err = tx.CodeAt(in.ID, r.Revision.Restores)
	case in.AttemptedID != "":
		var last store.Configuration
		last, err = tx.Configuration(in.AttemptedID)
		code = last.Code
	}
	if code = code.Kept(); r.fetchesAgain() {
		code = code.Afresh()
	}
	if len(stacks) > 0 {
		code.Stacks = values.Merge(stacks, code.Stacks)
	}
	return code, err
}

// HasRemoteCode is true if a group, or anything in it, was last applied with remote code.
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

// compareCode is for an outcome that is otherwise unchanged. Only a run can tell whether code that is fetched again has moved.
func (o *Outcome) compareCode(last grain.Code) {
	code := &o.Config.code
	if o.Unchanged = code.Digest() == last.Digest(); last.HasModules() && !code.HasModules() {
		code.Applied = last.Digest()
	}
}
