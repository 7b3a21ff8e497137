package store

import (
	"errors"
	"time"
)

// Repository is a connected git repository, as its last good sync left it.
type Repository struct {
	ID, Space, Name, URL string
	// Branch is empty where the catalog follows the repository's default.
	Branch string
	Head   Head
	// SyncError is empty unless the last sync failed.
	SyncError    string
	SyncFailedAt time.Time
	Blueprints   int
	Secrets      RepositorySecrets
}

// Head is a commit that a catalog is read from.
type Head struct {
	Branch, Commit, Snapshot string
	SyncedAt                 time.Time
}

// RepositorySecrets are the credentials for a repository's host, and the secret of its push webhook.
type RepositorySecrets struct {
	Username      string `json:"username,omitempty"`
	Token         string `json:"token,omitempty"`
	SSHKey        string `json:"ssh_key,omitempty"`
	KnownHosts    string `json:"known_hosts,omitempty"`
	CACert        string `json:"ca_cert,omitempty"`
	WebhookSecret string `json:"webhook_secret"`
	// InsecureHTTP lets the token go over plain HTTP beyond loopback.
	InsecureHTTP bool `json:"insecure_http,omitempty"`
}

func (t *Tx) Repositories(space string) ([]Repository, error) {
	return t.repositories(`WHERE space = ? ORDER BY name`, space)
}

func (t *Tx) Repository(space, name string) (Repository, error) {
	return first(t.repositories(`WHERE space = ? AND name = ?`, space, name))
}

func (t *Tx) RepositoryByID(id string) (Repository, error) {
	return first(t.repositories(`WHERE id = ?`, id))
}

func (t *Tx) AllRepositories() ([]Repository, error) { return t.repositories(``) }

func (t *Tx) RepositoryIDs() ([]string, error) { return all[string](t, `SELECT id FROM repositories`) }

func (t *Tx) repositories(where string, args ...any) ([]Repository, error) {
	rows, err := allRecords[struct {
		Repository
		Sealed []byte
	}](t, `SELECT id, space, name, url, branch, sync_error, sync_failed_at, secrets AS sealed,
		head_branch AS "head.branch", head_commit AS "head.commit", snapshot AS "head.snapshot", synced_at AS "head.synced_at",
		(SELECT COUNT(*) FROM blueprints WHERE repository_id = repositories.id) AS blueprints FROM repositories `+where, args...)
	repositories := make([]Repository, len(rows))
	for i, row := range rows {
		repositories[i] = row.Repository
		err = errors.Join(err, unsealJSON(t, place{"repositories.secrets", row.ID}, row.Sealed, &repositories[i].Secrets))
	}
	return repositories, err
}

// SaveRepository adds a repository, or replaces the one with its id, after a good sync.
func (t *Tx) SaveRepository(r Repository) error {
	secrets := sealJSON(t, place{"repositories.secrets", r.ID}, r.Secrets)
	// A launch may be about to pin the head that this one replaces.
	err := t.exec(`UPDATE commit_snapshots SET used_at = ? WHERE digest IN (SELECT snapshot FROM repositories WHERE id = ?)`,
		toMillis(r.Head.SyncedAt), r.ID)
	if err != nil {
		return err
	}
	return t.exec(`INSERT INTO repositories (id, space, name, url, branch, head_branch, head_commit, snapshot, synced_at, sync_error, secrets)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, '', ?) ON CONFLICT (id) DO UPDATE SET url = excluded.url, branch = excluded.branch,
		head_branch = excluded.head_branch, head_commit = excluded.head_commit, snapshot = excluded.snapshot,
		synced_at = excluded.synced_at, sync_error = '', sync_failed_at = 0, secrets = excluded.secrets`,
		r.ID, r.Space, r.Name, r.URL, r.Branch, r.Head.Branch, r.Head.Commit, r.Head.Snapshot, toMillis(r.Head.SyncedAt), secrets)
}

// SetSyncError records a failed sync. The catalog stays as it was.
func (t *Tx) SetSyncError(id, text string, now time.Time) error {
	return t.exec(`UPDATE repositories SET sync_error = ?, sync_failed_at = ? WHERE id = ?`, text, toMillis(now), id)
}

// RemoveRepository removes a repository with its part of the catalog.
func (t *Tx) RemoveRepository(id string) error {
	return t.exec(`DELETE FROM repositories WHERE id = ?`, id)
}

// Heads returns where the last sync left each of a space's repositories.
func (t *Tx) Heads(space string) (map[string]Head, error) {
	rows, err := allRecords[struct {
		Head
		Name string
	}](t, `SELECT name, head_branch AS branch, head_commit AS "commit", synced_at FROM repositories WHERE space = ?`, space)
	heads := make(map[string]Head, len(rows))
	for _, row := range rows {
		heads[row.Name] = row.Head
	}
	return heads, err
}
