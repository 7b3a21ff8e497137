package store

import "time"

// UseCommit returns the digest of a commit that has been packed, and keeps it from being pruned for a while.
func (t *Tx) UseCommit(mirror, hash string, now time.Time) (string, error) {
	return get[string](t, `UPDATE commit_snapshots SET used_at = ? WHERE mirror = ? AND hash = ? RETURNING digest`, toMillis(now), mirror, hash)
}

// AddCommit records which stored snapshot is a commit's tree.
func (t *Tx) AddCommit(mirror, hash, digest string, now time.Time) error {
	return t.exec(`INSERT INTO commit_snapshots (mirror, hash, digest, used_at) VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING`,
		mirror, hash, digest, toMillis(now))
}

// PruneCommits removes the snapshots of commits that nothing needs, and nothing has used since a time.
func (t *Tx) PruneCommits(since time.Time) error {
	digests, err := all[string](t, `SELECT digest FROM commit_snapshots c
		WHERE NOT EXISTS (SELECT 1 FROM revision_snapshots WHERE digest = c.digest)
		AND digest NOT IN (SELECT snapshot FROM repositories) AND digest NOT IN (SELECT digest FROM uploads)
		GROUP BY digest HAVING MAX(used_at) < ?`, toMillis(since))
	for _, digest := range digests {
		for _, table := range []string{"commit_snapshots", "snapshot_chunks", "snapshots"} {
			if err := t.exec(`DELETE FROM `+table+` WHERE digest = ?`, digest); err != nil {
				return err
			}
		}
	}
	return err
}
