package store

import (
	"fmt"
	"maps"
	"slices"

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
	// Home is the blueprint's own repository, and Branch the one that the launch asked for, if any.
	Home   Pin    `json:"home"`
	Branch string `json:"branch,omitempty"`
	// Snapshots are the folders that came with the launch, by store, and Pins the commits that it chose.
	Snapshots map[string]string `json:"snapshots"`
	Pins      map[string]Pin    `json:"pins,omitempty"`
	// Lent are the credentials that sources lend to their modules, by repository, for when that is gone.
	Lent       map[string]grain.GitAccess `json:"lent,omitempty"`
	OwnerEmail string                     `json:"owner_email,omitempty"`
	// Read is what the launch read of parameters and credentials.
	Read Readings `json:"read,omitzero"`
	// AsCatalogued is true if the launcher chose nothing of what runs, or where, beyond the inputs.
	AsCatalogued bool `json:"as_catalogued,omitempty"`
	// Request is a digest of a launch that had an idempotency key.
	Request string            `json:"request,omitempty"`
	Labels  map[string]string `json:"labels,omitempty"`
	// Warnings are what its launch found beyond the blueprint's own diagnostics.
	Warnings []string `json:"warnings,omitempty"`
}

// Pin is a repository at a commit, or a folder, which has only a Snapshot.
type Pin struct {
	// Repository is a connected one's name, or else an address.
	Repository string `json:"repository,omitempty"`
	Commit     string `json:"commit,omitempty"`
	Snapshot   string `json:"snapshot"`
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
	digests := slices.Collect(maps.Values(revision.Snapshots))
	for _, pin := range revision.Pins {
		digests = append(digests, pin.Snapshot)
	}
	for _, digest := range digests {
		err := t.exec(`INSERT INTO revision_snapshots (environment_id, revision, digest) VALUES (?, ?, ?) ON CONFLICT DO NOTHING`,
			env.ID, number, digest)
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
