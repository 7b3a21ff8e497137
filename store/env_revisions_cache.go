package store

import (
	"maps"
	"slices"
)

// currentRevision caches the revision, so that each run need not decode the whole blueprint. Revisions are immutable,
// so only the number must match.
func (t *Tx) currentRevision(env *Environment) (Revision, error) {
	cached, number := &t.store.revisions, int64(env.Revision)
	if last, ok := cached.get(env.ID); ok && last.sequence == number {
		return last.items[0].clone(), nil
	}
	revision, err := t.Revision(env.ID, env.Revision)
	if err != nil {
		return Revision{}, err
	}
	size := rowSize + len(revision.Source)
	for _, input := range revision.Inputs {
		size += len(input.JSON)
	}
	t.cacheAfterCommit(func() {
		cached.put(env.ID, instanceSet[Revision]{sequence: number, items: []*Revision{&revision}, size: size})
	})
	return revision.clone(), nil
}

// clone shares only the bytes of the source and of values, which nothing writes into.
func (r Revision) clone() Revision {
	r.Inputs, r.Labels = maps.Clone(r.Inputs), maps.Clone(r.Labels)
	r.Snapshots, r.Pins, r.GitAccess = maps.Clone(r.Snapshots), maps.Clone(r.Pins), maps.Clone(r.GitAccess)
	r.Given, r.Warnings = slices.Clone(r.Given), slices.Clone(r.Warnings)
	r.Read = CapturedSecrets{
		maps.Clone(r.Read.Params), maps.Clone(r.Read.Credentials), slices.Clone(r.Read.Secrets), maps.Clone(r.Read.CredentialSecrets),
	}
	return r
}
