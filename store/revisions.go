package store

import (
	"fmt"

	"github.com/torq-env/torq/grain"
)

// Revision is what an environment was asked to be. It never changes.
type Revision struct {
	// File names the blueprint in messages, and Source is its text.
	File   string                 `json:"file"`
	Source []byte                 `json:"source"`
	Inputs map[string]grain.Value `json:"inputs"`
	// Agent, if set, runs every grain.
	Agent string `json:"agent,omitempty"`
	// Snapshots maps a store's name to its digest. The blueprint's own repository is "".
	Snapshots map[string]string `json:"snapshots"`
	Labels    map[string]string `json:"labels,omitempty"`
	// Warnings are what its launch found beyond the blueprint's own diagnostics.
	Warnings []string `json:"warnings,omitempty"`
}

func revisionPlace(envID string, number int) place {
	return place{"revisions.content", fmt.Sprintf("%s/%d", envID, number)}
}

func (t *Tx) addRevision(env Environment, number int, revision Revision) error {
	content, err := sealJSON(t, revisionPlace(env.ID, number), revision)
	if err != nil {
		return err
	}
	err = t.exec(`INSERT INTO revisions (environment_id, number, created_at, created_by, content) VALUES (?, ?, ?, ?, ?)`,
		env.ID, number, toMillis(env.CreatedAt), env.Owner, content)
	if err != nil {
		return fmt.Errorf("add revision: %w", err)
	}
	for store, digest := range revision.Snapshots {
		err := t.exec(`INSERT INTO revision_snapshots (environment_id, revision, store, digest) VALUES (?, ?, ?, ?)`,
			env.ID, number, store, digest)
		if err != nil {
			return fmt.Errorf("keep snapshot %s: %w", digest, err)
		}
	}
	return nil
}

// Revision returns the environment's current revision.
func (t *Tx) Revision(env *Environment) (Revision, error) {
	var revision Revision
	sealed, err := get[[]byte](t, `SELECT content FROM revisions WHERE environment_id = ? AND number = ?`,
		env.ID, env.Revision)
	if err != nil {
		return revision, err
	}
	err = unsealJSON(t, revisionPlace(env.ID, env.Revision), sealed, &revision)
	return revision, err
}
