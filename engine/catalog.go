package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/source"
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
	found, err := readAs(ctx, e, caller, Viewer, func(tx *store.Tx) (catalogEntry, error) { return locate(tx, caller.Space, ref) })
	if err != nil || !ref.elsewhere() {
		return found, err
	}
	if err := caller.needTo("a blueprint from a branch or a commit", Developer); err != nil {
		return catalogEntry{}, err
	}
	want := source.Ref{Commit: ref.Commit}
	if ref.Commit == "" {
		want.Branch = ref.Branch
	}
	if found.at, err = e.pinRef(ctx, found.repository, want); err != nil {
		return catalogEntry{}, err
	}
	files, err := e.catalogFiles(ctx, found.at.Snapshot)
	at := slices.IndexFunc(files, func(file store.BlueprintFile) bool { return file.Name == ref.Name })
	if at < 0 {
		return catalogEntry{}, cmp.Or(err, failure(ErrNotFound, "%s has no blueprint %q at %s", found.repository.Name, ref.Name, cmp.Or(ref.Commit, ref.Branch)))
	}
	found.BlueprintFile = files[at]
	found.Text, err = e.readStart(ctx, grain.Source{Snapshot: found.at.Snapshot, Path: found.Path})
	return found, err
}

// locate finds a blueprint as the last sync left it. One that is only on a branch has no file yet.
func locate(tx *store.Tx, space string, ref BlueprintRef) (found catalogEntry, err error) {
	if ref.Repository == "" {
		if ref.Repository, err = onlyRepository(tx, space, ref); err != nil {
			return found, err
		}
	}
	if found.repository, err = findRepository(tx, space, ref.Repository); err != nil {
		return found, err
	}
	found.at = pinLastSync(found.repository)
	if found.policy, err = tx.Policy(found.repository.ID, ref.Name); err != nil || ref.elsewhere() {
		return found, err
	}
	if found.BlueprintFile, err = tx.Blueprint(found.repository.ID, ref.Name); errors.Is(err, store.ErrNotFound) {
		err = failure(ErrNotFound, "%s has no blueprint %q; `torq bp list` shows the catalog, and `torq repo sync` refreshes it", ref.Repository, ref.Name)
	}
	return found, err
}

func onlyRepository(tx *store.Tx, space string, ref BlueprintRef) (string, error) {
	catalog, catalogErr := tx.Catalog(space)
	repositories, repositoriesErr := tx.Repositories(space)
	if err := errors.Join(catalogErr, repositoriesErr); err != nil {
		return "", err
	}
	var holders []string
	for _, listed := range catalog {
		if listed.Name == ref.Name {
			holders = append(holders, listed.Repository)
		}
	}
	switch {
	case len(holders) == 1:
		return holders[0], nil
	case len(holders) > 1:
		return "", badField("repository", "several repositories have a blueprint %q; name one with --repo: %s", ref.Name, strings.Join(holders, ", "))
	case len(repositories) == 0:
		return "", failure(ErrNotFound, "there is no blueprint %q: the catalog is empty until `torq repo add` connects a repository", ref.Name)
	case ref.elsewhere() && len(repositories) == 1:
		return repositories[0].Name, nil
	case ref.elsewhere():
		return "", badField("repository", "the catalog has no blueprint %q; name the repository whose branch has it, with --repo", ref.Name)
	}
	return "", failure(ErrNotFound, "the catalog has no blueprint %q; `torq bp list` shows it, and `torq repo sync` refreshes it", ref.Name)
}
