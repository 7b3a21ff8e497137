package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/gitmirror"
	"github.com/torq-env/torq/store"
)

// BlueprintRef names a blueprint of the catalog. Repository is needed where several have the name.
// Branch or Commit reads it from there, and not from the last sync.
type BlueprintRef struct {
	Name, Repository, Branch, Commit string
}

func (ref BlueprintRef) elsewhere() bool { return ref.Branch != "" || ref.Commit != "" }

// catalogEntry is a blueprint of the catalog, at one commit.
type catalogEntry struct {
	store.BlueprintFile
	repository store.Repository
	at         store.Pin
	policy     store.Policy
}

// findEntry finds a blueprint of the catalog. Only a developer may look beyond the last sync.
func (e *Engine) findEntry(ctx context.Context, caller Caller, ref BlueprintRef) (catalogEntry, error) {
	if err := caller.needTo("a blueprint from a branch or a commit", Developer); err != nil && ref.elsewhere() {
		return catalogEntry{}, cmp.Or(caller.Need(Viewer), err)
	}
	found, err := readAs(ctx, e, caller, Viewer, func(tx *store.Tx) (catalogEntry, error) { return e.locate(tx, caller, ref) })
	if err != nil || !ref.elsewhere() {
		return found, err
	}
	want := gitmirror.Ref{Commit: ref.Commit}
	if ref.Commit == "" {
		want.Branch = ref.Branch
	}
	if found.at, err = e.pinRef(ctx, found.repository, want); err != nil {
		return catalogEntry{}, err
	}
	files, err := e.catalogFiles(ctx, found.at.Snapshot)
	at := slices.IndexFunc(files, func(file store.BlueprintFile) bool { return file.Name == ref.Name })
	if at < 0 {
		return catalogEntry{}, cmp.Or(err, failure(ErrNotFound, "the repository %s has no blueprint %q at %s", found.repository.Name, ref.Name, cmp.Or(ref.Commit, ref.Branch)))
	}
	found.BlueprintFile = files[at]
	found.Text, err = e.readStart(ctx, grain.Source{Snapshot: found.at.Snapshot, Path: found.Path})
	return found, err
}

// locate finds a blueprint that the caller may see, as the last sync left it. One that is only on a branch has no file yet.
func (e *Engine) locate(tx *store.Tx, caller Caller, ref BlueprintRef) (found catalogEntry, err error) {
	if ref.Repository == "" {
		if ref.Repository, err = e.onlyRepository(tx, caller, ref); err != nil {
			return found, err
		}
	}
	repository, err := findRepository(tx, caller.Space, ref.Repository)
	if err != nil {
		return found, err
	}
	return e.locateIn(tx, caller, repository, ref)
}

func (e *Engine) locateIn(tx *store.Tx, caller Caller, repository store.Repository, ref BlueprintRef) (found catalogEntry, err error) {
	found.repository, found.at = repository, pinLastSync(repository)
	if found.policy, err = tx.Policy(found.repository.ID, ref.Name); err != nil || ref.elsewhere() {
		return found, err
	}
	visible := false
	if found.BlueprintFile, err = tx.Blueprint(found.repository.ID, ref.Name); err == nil {
		visible, err = e.isVisible(tx, caller, found)
	}
	if errors.Is(err, store.ErrNotFound) || err == nil && !visible {
		return catalogEntry{}, noSuchBlueprint(caller, "the repository "+repository.Name, ref.Name)
	}
	return found, err
}

// isVisible lets those below developer see what is published, and what the space's environments were launched from.
func (e *Engine) isVisible(tx *store.Tx, caller Caller, c catalogEntry) (bool, error) {
	if caller.Role().Includes(Developer) {
		return true, nil
	}
	published := c.policy.Published
	if published == nil {
		published = &e.outlines.of(c.BlueprintFile).Metadata.SelfService
	}
	if *published {
		return true, nil
	}
	return tx.WasLaunched(caller.Space, store.CatalogEntry{Name: c.Name, Repository: c.repository.Name})
}

// noSuchBlueprint reads the same whether a blueprint is missing or hidden.
func noSuchBlueprint(caller Caller, where, name string) error {
	if caller.Role().Includes(Developer) {
		return failure(ErrNotFound, "%s has no blueprint %q; `torq bp list` shows the catalog, and `torq repo sync` refreshes it", where, name)
	}
	return failure(ErrNotFound, "%s has no published blueprint %q; `torq bp list` shows the catalog, and an admin can publish more", where, name)
}

// AmbiguousError is an ErrInvalid: several repositories have a blueprint of the name.
type AmbiguousError struct {
	Name         string
	Repositories []string
}

func (e *AmbiguousError) Error() string {
	return fmt.Sprintf("several repositories have a blueprint %q; name one with --repo: %s", e.Name, strings.Join(e.Repositories, ", "))
}

// Unwrap makes it a mistake in the field repository.
func (e *AmbiguousError) Unwrap() error { return badField("repository", "%s", e.Error()) }

func (e *Engine) onlyRepository(tx *store.Tx, caller Caller, ref BlueprintRef) (string, error) {
	repositories, err := tx.Repositories(caller.Space)
	if err != nil {
		return "", err
	}
	var holders []string
	for _, repository := range repositories {
		if _, err := e.locateIn(tx, caller, repository, BlueprintRef{Name: ref.Name}); err == nil {
			holders = append(holders, repository.Name)
		} else if !errors.Is(err, ErrNotFound) {
			return "", err
		}
	}
	switch {
	case len(holders) == 1:
		return holders[0], nil
	case len(holders) > 1:
		return "", &AmbiguousError{ref.Name, holders}
	case len(repositories) == 0:
		return "", failure(ErrNotFound, "there is no blueprint %q: the catalog is empty until `torq repo add` connects a repository", ref.Name)
	case ref.elsewhere() && len(repositories) == 1:
		return repositories[0].Name, nil
	case ref.elsewhere():
		return "", badField("repository", "the catalog has no blueprint %q; name the repository whose branch has it, with --repo", ref.Name)
	}
	return "", noSuchBlueprint(caller, "the catalog", ref.Name)
}
