package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/torq-env/torq/grain/gitmirror"
	"github.com/torq-env/torq/store"
)

// Repository is a connected repository as callers see it.
type Repository struct {
	// Branch is the one that it follows, and AskedBranch is empty where that is the repository's default.
	Name, URL, Branch, AskedBranch, Commit string
	// Credentials is token, ssh-key or none. Settings names the texts that it has, of those that a Connection can clear.
	Credentials  string
	Settings     []string
	InsecureHTTP bool
	// SyncedAt is the time of the last sync that went well.
	SyncedAt, SyncFailedAt time.Time
	SyncError              string
	Version                string
	Blueprints             int
	// WebhookSecret is set once, where torq has just made it.
	WebhookSecret string
}

// Connection says where a repository is, and how to sign in. To change a repository, give its Name and what is to change.
type Connection struct {
	Name, URL, Branch string
	Secrets           RepositorySecrets
	// Clear names settings to take away: branch, token, username, ssh_key, known_hosts, ca_cert or insecure_http.
	Clear []string
}

// RepositorySecrets are the credentials for a repository's host, and the secret of its pushes.
type RepositorySecrets = store.RepositorySecrets

// Repositories lists the space's repositories.
func (e *Engine) Repositories(ctx context.Context, caller Caller) ([]Repository, error) {
	return readAs(ctx, e, caller, Viewer, func(tx *store.Tx) ([]Repository, error) {
		stored, err := tx.Repositories(caller.Space)
		return withVersions(tx, stored, err, readRepositoryView)
	})
}

func readRepositoryView(tx *store.Tx, repository store.Repository) (Repository, error) {
	version, err := editableRepository.named(repository.Name).version(tx, repository.Space)
	return repositoryView(repository, version), err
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
	view, err := e.connectRepository(ctx, caller, "repository_added", store.Repository{}, repository, nameIsFree)
	if err != nil {
		return view, errors.Join(err, e.removeMirrors(repository))
	}
	view.WebhookSecret = made
	return view, nil
}

// ChangeRepository replaces what is given, if the repository can then be read. It waits for no sync, which may hang
// on the very host that is being left: the sync finds that the record has changed, and begins again.
func (e *Engine) ChangeRepository(ctx context.Context, caller Caller, to Connection) (Repository, error) {
	for {
		before, err := readAs(ctx, e, caller, Admin, func(tx *store.Tx) (store.Repository, error) {
			repository, err := findRepository(tx, caller.Space, to.Name)
			return repository, cmp.Or(err, editableRepository.named(to.Name).checkVersion(tx, caller))
		})
		if err != nil {
			return Repository{}, err
		}
		changed, err := withConnection(before, to)
		if err != nil {
			return Repository{}, err
		}
		view, err := e.connectRepository(ctx, caller, "repository_changed", before, changed, func(tx *store.Tx) (bool, error) {
			_, err := findRepository(tx, caller.Space, to.Name)
			return true, cmp.Or(err, checkUnchanged(tx, before))
		})
		if !errors.Is(err, errSyncedMeanwhile) {
			return view, err
		}
	}
}

const insecureHTTP = "insecure_http"

// settingsOf has the texts of a repository that may be empty, by their names in the API.
func settingsOf(r *store.Repository) map[string]*string {
	s := &r.Secrets
	return map[string]*string{"branch": &r.Branch, "token": &s.Token, "username": &s.Username, "ssh_key": &s.SSHKey, "known_hosts": &s.KnownHosts, "ca_cert": &s.CACert}
}

// withConnection returns the repository with what is given replaced. Stored credentials never follow it to another host.
func withConnection(repository store.Repository, to Connection) (store.Repository, error) {
	secrets := &repository.Secrets
	if to.URL != "" && !sameHost(to.URL, repository.URL) {
		*secrets = RepositorySecrets{WebhookSecret: secrets.WebhookSecret}
	}
	settings := settingsOf(&repository)
	for _, name := range to.Clear {
		switch value := settings[name]; {
		case name == insecureHTTP:
			secrets.InsecureHTTP = false
		case value == nil:
			return repository, badField("clear", "%q is nothing to clear; there are: %s, %s", name, strings.Join(slices.Sorted(maps.Keys(settings)), ", "), insecureHTTP)
		case name == "token":
			secrets.Token, secrets.Username = "", ""
		default:
			*value = ""
		}
	}
	for name, given := range settingsOf(&store.Repository{Branch: to.Branch, Secrets: to.Secrets}) {
		*settings[name] = cmp.Or(*given, *settings[name])
	}
	repository.URL, secrets.WebhookSecret = cmp.Or(to.URL, repository.URL), cmp.Or(to.Secrets.WebhookSecret, secrets.WebhookSecret)
	secrets.InsecureHTTP = secrets.InsecureHTTP || to.Secrets.InsecureHTTP
	return repository, nil
}

func noteConnection(noted *differences, before, after store.Repository) {
	noted.note("address", before.URL, after.URL)
	noted.note("branch", before.Branch, after.Branch)
	was, is := settingsOf(&before), settingsOf(&after)
	for _, name := range slices.Sorted(maps.Keys(was)) {
		if name != "branch" {
			noted.noteUnseen(name, *was[name], *is[name])
		}
	}
	if before.ID != "" {
		noted.noteUnseen("webhook_secret", before.Secrets.WebhookSecret, after.Secrets.WebhookSecret)
	}
	noted.note(insecureHTTP, strconv.FormatBool(before.Secrets.InsecureHTTP), strconv.FormatBool(after.Secrets.InsecureHTTP))
}

func sameHost(a, b string) bool {
	first, firstErr := gitmirror.ParseAddress(a)
	second, secondErr := gitmirror.ParseAddress(b)
	return firstErr == nil && secondErr == nil && first.Scheme == second.Scheme && strings.EqualFold(first.Host, second.Host)
}

// connectRepository syncs a repository that an admin has described, and stores it if it is still wanted.
func (e *Engine) connectRepository(ctx context.Context, caller Caller, action string, before, repository store.Repository, wanted func(*store.Tx) (bool, error)) (Repository, error) {
	if remote, err := remoteOf(repository); err != nil {
		return Repository{}, inField("url", err)
	} else if err := errors.Join(gitmirror.CheckRemote(remote), e.checkLocal(repository.URL)); err != nil {
		return Repository{}, inField("url", err)
	}
	save, err := e.fetchCatalog(ctx, &repository)
	if err != nil {
		return Repository{}, blameGit(err, ErrRefused, "cannot read the repository")
	}
	version, err := e.edit(ctx, caller, editableRepository.named(repository.Name), auditedAction{action: action}, func(tx *store.Tx, noted *differences) error {
		if _, err := wanted(tx); err != nil {
			return err
		}
		noteConnection(noted, before, repository)
		return save(tx)
	})
	if err == nil {
		e.syncing.interrupt(repository.ID)
	}
	return repositoryView(repository, version), err
}

// checkLocal keeps one space out of the mirrors of another's repositories.
func (e *Engine) checkLocal(address string) error {
	dir, local := gitmirror.LocalDir(address)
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
	err := e.remove(ctx, caller, editableRepository.named(name), auditedAction{action: "repository_removed"}, func(tx *store.Tx) (err error) {
		if repository, err = findRepository(tx, caller.Space, name); err != nil {
			return err
		}
		return tx.RemoveRepository(repository.ID)
	})
	if err == nil {
		// What a sync under way leaves is pruned later.
		_ = e.removeMirrors(repository)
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

func repositoryView(r store.Repository, version string) Repository {
	view := Repository{
		Name: r.Name, URL: r.URL, Branch: r.Head.Branch, AskedBranch: r.Branch, Commit: r.Head.Commit, Credentials: "none",
		SyncedAt: r.Head.SyncedAt, SyncFailedAt: r.SyncFailedAt, SyncError: r.SyncError, Blueprints: r.Blueprints, InsecureHTTP: r.Secrets.InsecureHTTP, Version: version,
	}
	for name, value := range settingsOf(&r) {
		if *value != "" {
			view.Settings = append(view.Settings, name)
		}
	}
	slices.Sort(view.Settings)
	if r.Secrets.Token != "" {
		view.Credentials = "token"
	} else if r.Secrets.SSHKey != "" {
		view.Credentials = "ssh-key"
	}
	return view
}
