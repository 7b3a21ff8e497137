package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/torq-env/torq/grain/source"
	"github.com/torq-env/torq/store"
)

// Repository is a connected repository as callers see it.
type Repository struct {
	Name, URL, Branch, Commit string
	// Credentials is token, ssh-key or none.
	Credentials string
	SyncedAt    time.Time
	SyncError   string
	Blueprints  int
	// WebhookSecret is set once, where torq has just made it.
	WebhookSecret string
}

// Connection says where a repository is, and how to sign in. To change a repository, give its Name and what is to change.
type Connection struct {
	Name, URL, Branch string
	Secrets           RepositorySecrets
}

// RepositorySecrets are the credentials for a repository's host, and the secret of its pushes.
type RepositorySecrets = store.RepositorySecrets

// Repositories lists the space's repositories.
func (e *Engine) Repositories(ctx context.Context, caller Caller) ([]Repository, error) {
	stored, err := readAs(ctx, e, caller, Viewer, func(tx *store.Tx) ([]store.Repository, error) { return tx.Repositories(caller.Space) })
	views := make([]Repository, len(stored))
	for i, repository := range stored {
		views[i] = repositoryView(repository)
	}
	return views, err
}

// AddRepository connects a repository and syncs it. One that cannot be read is not added.
func (e *Engine) AddRepository(ctx context.Context, caller Caller, to Connection) (Repository, error) {
	nameIsFree := func(tx *store.Tx) (bool, error) {
		if _, err := tx.Repository(caller.Space, to.Name); !errors.Is(err, store.ErrNotFound) {
			return false, cmp.Or(err, failure(ErrRefused, "there is a repository %q already; `torq repo set` changes it", to.Name))
		}
		return true, nil
	}
	if _, err := readAs(ctx, e, caller, Admin, nameIsFree); err != nil {
		return Repository{}, err
	} else if err := checkItemName("a repository", to.Name); err != nil {
		return Repository{}, err
	}
	repository := store.Repository{ID: store.NewID(), Space: caller.Space, Name: to.Name, URL: to.URL, Branch: to.Branch, Secrets: to.Secrets}
	var made string
	if repository.Secrets.WebhookSecret == "" {
		made = rand.Text()
		repository.Secrets.WebhookSecret = made
	}
	view, err := e.connectRepository(ctx, caller, "repository_added", repository, nameIsFree)
	if err != nil {
		return view, errors.Join(err, e.removeMirror(repository.ID))
	}
	view.WebhookSecret = made
	return view, nil
}

// ChangeRepository replaces what is given, if the repository can then be read.
func (e *Engine) ChangeRepository(ctx context.Context, caller Caller, to Connection) (Repository, error) {
	find := func(tx *store.Tx) (store.Repository, error) { return findRepository(tx, caller.Space, to.Name) }
	repository, err := readAs(ctx, e, caller, Admin, find)
	if err != nil {
		return Repository{}, err
	}
	defer e.syncing.lock(repository.ID)()
	for {
		if repository, err = readAs(ctx, e, caller, Admin, find); err != nil {
			return Repository{}, err
		}
		view, err := e.connectRepository(ctx, caller, "repository_changed", withConnection(repository, to), func(tx *store.Tx) (bool, error) {
			_, err := find(tx)
			return true, cmp.Or(err, checkUnchanged(tx, repository))
		})
		if !errors.Is(err, errSyncedMeanwhile) {
			return view, err
		}
	}
}

// withConnection returns the repository with what is given replaced. Stored credentials never follow it to another host.
func withConnection(repository store.Repository, to Connection) store.Repository {
	old, given := repository.Secrets, to.Secrets
	if to.URL != "" && !sameHost(to.URL, repository.URL) {
		old = RepositorySecrets{WebhookSecret: old.WebhookSecret}
	}
	repository.URL, repository.Branch = cmp.Or(to.URL, repository.URL), cmp.Or(to.Branch, repository.Branch)
	repository.Secrets = RepositorySecrets{
		Username: cmp.Or(given.Username, old.Username), Token: cmp.Or(given.Token, old.Token), SSHKey: cmp.Or(given.SSHKey, old.SSHKey),
		KnownHosts: cmp.Or(given.KnownHosts, old.KnownHosts), CACert: cmp.Or(given.CACert, old.CACert),
		WebhookSecret: cmp.Or(given.WebhookSecret, old.WebhookSecret),
	}
	return repository
}

func sameHost(a, b string) bool {
	first, firstErr := source.ParseAddress(a)
	second, secondErr := source.ParseAddress(b)
	return firstErr == nil && secondErr == nil && first.Scheme == second.Scheme && strings.EqualFold(first.Host, second.Host)
}

// connectRepository syncs a repository that an admin has described, and stores it if it is still wanted.
func (e *Engine) connectRepository(ctx context.Context, caller Caller, action string, repository store.Repository, wanted func(*store.Tx) (bool, error)) (Repository, error) {
	if err := errors.Join(source.CheckRemote(remoteOf(repository)), e.checkLocal(repository.URL)); err != nil {
		return Repository{}, inField("url", err)
	}
	save, err := e.fetchCatalog(ctx, &repository)
	if err != nil {
		return Repository{}, blameGit(err, ErrRefused, "cannot read the repository")
	}
	err = e.administer(ctx, caller, auditedAction{action, repository.Name, repository.URL}, func(tx *store.Tx) error {
		if _, err := wanted(tx); err != nil {
			return err
		}
		return save(tx)
	})
	return repositoryView(repository), err
}

// checkLocal keeps one space out of the mirrors of another's repositories.
func (e *Engine) checkLocal(address string) error {
	dir, local := source.IsLocal(address)
	if !local {
		return nil
	}
	dir, dirErr := filepath.EvalSymlinks(dir)
	mirrors, mirrorsErr := filepath.EvalSymlinks(e.config.Mirrors)
	if within, err := filepath.Rel(mirrors, dir); errors.Join(dirErr, mirrorsErr, err) == nil && filepath.IsLocal(within) {
		return fmt.Errorf("%s is the server's own copy of a repository; give the repository's address", address)
	}
	return nil
}

// RemoveRepository disconnects a repository. Its environments keep their snapshots.
func (e *Engine) RemoveRepository(ctx context.Context, caller Caller, name string) error {
	var repository store.Repository
	err := e.administer(ctx, caller, auditedAction{action: "repository_removed", target: name}, func(tx *store.Tx) (err error) {
		if repository, err = findRepository(tx, caller.Space, name); err != nil {
			return err
		}
		return tx.RemoveRepository(repository.ID)
	})
	if err == nil {
		// What a sync under way leaves is pruned later.
		_ = e.removeMirror(repository.ID)
	}
	return err
}

func findRepository(tx *store.Tx, space, name string) (store.Repository, error) {
	repository, err := tx.Repository(space, name)
	if errors.Is(err, store.ErrNotFound) {
		err = failure(ErrNotFound, "there is no repository %q; `torq repo list` shows those there are", name)
	}
	return repository, err
}

func repositoryView(r store.Repository) Repository {
	view := Repository{
		Name: r.Name, URL: r.URL, Branch: r.Head.Branch, Commit: r.Head.Commit, Credentials: "none",
		SyncedAt: r.Head.SyncedAt, SyncError: r.SyncError, Blueprints: r.Blueprints,
	}
	if r.Secrets.Token != "" {
		view.Credentials = "token"
	} else if r.Secrets.SSHKey != "" {
		view.Credentials = "ssh-key"
	}
	return view
}
