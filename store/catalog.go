package store

import (
	"strings"
	"time"
)

// BlueprintFile is a blueprint of a repository's catalog.
type BlueprintFile struct {
	Name, Path string
	Text       []byte
}

type CatalogEntry struct{ Name, Repository string }

// Policy is what admins have set for a blueprint. Zero values leave it to the blueprint.
type Policy struct {
	Published       *bool
	DefaultDuration time.Duration
	MaxDuration     time.Duration
	MaxEnvironments int
	Listing         Listing
}

// Listing is what admins have added to a blueprint's entry in the catalog.
type Listing struct {
	DisplayName string            `json:"display_name,omitempty"`
	Labels      []string          `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

func blueprintPlace(repositoryID, name string) place {
	return place{"blueprints.text", repositoryID + "/" + name}
}

// SetBlueprints replaces a repository's part of the catalog.
func (t *Tx) SetBlueprints(repositoryID string, files []BlueprintFile) error {
	if err := t.exec(`DELETE FROM blueprints WHERE repository_id = ?`, repositoryID); err != nil {
		return err
	}
	for _, file := range files {
		err := t.exec(`INSERT INTO blueprints (repository_id, name, path, text) VALUES (?, ?, ?, ?)`,
			repositoryID, file.Name, file.Path, t.seal(blueprintPlace(repositoryID, file.Name), file.Text))
		if err != nil {
			return err
		}
	}
	return nil
}

// Key is the catalog's sort key. Names contain no slash, so a key is a valid cursor even after its blueprint is gone.
func (c CatalogEntry) Key() string { return c.Name + "/" + c.Repository }

// Catalog lists up to limit of a repository's blueprints whose keys sort after the given one, in order.
func (t *Tx) Catalog(repository Repository, after string, limit int) ([]CatalogEntry, error) {
	// The first condition follows from the second, and lets the index skip the earlier pages.
	name, _, _ := strings.Cut(after, "/")
	names, err := all[string](t, `SELECT name FROM blueprints WHERE repository_id = ? AND name || '/' >= ? AND name || '/' || ? > ?
		ORDER BY name || '/' LIMIT ?`, repository.ID, name, repository.Name, after, limit)
	entries := make([]CatalogEntry, len(names))
	for i, name := range names {
		entries[i] = CatalogEntry{name, repository.Name}
	}
	return entries, err
}

// WasLaunched reports whether a space has an environment of a blueprint, even an ended one.
func (t *Tx) WasLaunched(space string, entry CatalogEntry) (bool, error) {
	return get[bool](t, `SELECT EXISTS (SELECT 1 FROM environments WHERE space = ? AND blueprint = ? AND repository = ?)`,
		space, entry.Name, entry.Repository)
}

// Blueprint returns a blueprint as its repository's last good sync found it.
func (t *Tx) Blueprint(repositoryID, name string) (BlueprintFile, error) {
	file, err := get[BlueprintFile](t, `SELECT name, path, text FROM blueprints WHERE repository_id = ? AND name = ?`, repositoryID, name)
	if err == nil {
		file.Text, err = t.unseal(blueprintPlace(repositoryID, name), file.Text)
	}
	return file, err
}

// Policy returns a blueprint's policy, which is zero until one is set.
func (t *Tx) Policy(repositoryID, name string) (Policy, error) {
	return orZero(first(allRecords[Policy](t, `SELECT published, default_duration, max_duration, max_environments, listing
		FROM blueprint_policies WHERE repository_id = ? AND name = ?`, repositoryID, name)))
}

func (t *Tx) SetPolicy(repositoryID, name string, policy Policy) error {
	return t.exec(`INSERT INTO blueprint_policies (repository_id, name, published, default_duration, max_duration, max_environments, listing)
		VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT (repository_id, name) DO UPDATE SET published = excluded.published,
		default_duration = excluded.default_duration, max_duration = excluded.max_duration, max_environments = excluded.max_environments,
		listing = excluded.listing`,
		repositoryID, name, policy.Published, int64(policy.DefaultDuration), int64(policy.MaxDuration), policy.MaxEnvironments,
		jsonColumn[Listing]{policy.Listing})
}
