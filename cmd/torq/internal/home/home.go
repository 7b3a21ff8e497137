// Package home is the folder of one server: its database, key, lock, address and work.
package home

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"github.com/torq-env/torq/store"
)

// Home is the absolute path of the folder.
type Home string

// Find returns $TORQ_HOME, or torq's folder in the user's data directory. It creates nothing.
func Find() (Home, error) {
	dir := os.Getenv("TORQ_HOME")
	if data := os.Getenv("XDG_DATA_HOME"); dir == "" && filepath.IsAbs(data) {
		dir = filepath.Join(data, "torq")
	}
	if dir == "" {
		user, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("find a folder for torq's data: %w; set TORQ_HOME", err)
		}
		if dir = filepath.Join(user, ".local", "share", "torq"); runtime.GOOS == "darwin" {
			dir = filepath.Join(user, "Library", "Application Support", "torq")
		}
	}
	dir, err := filepath.Abs(dir)
	return Home(dir), err
}

// Create makes the folder, and closes it to others.
func (h Home) Create() error {
	err := os.MkdirAll(string(h), 0o700)
	if err == nil {
		err = os.Chmod(string(h), 0o700)
	}
	if err != nil {
		return fmt.Errorf("prepare torq's folder: %w; set TORQ_HOME to one that you own", err)
	}
	return nil
}

func (h Home) path(name string) string { return filepath.Join(string(h), name) }

// Database is the SQLite file.
func (h Home) Database() string { return h.path("torq.db") }

// Records is the address of the database: $TORQ_DATABASE_URL, or else the SQLite file.
func (h Home) Records() (string, error) {
	url := os.Getenv("TORQ_DATABASE_URL")
	if url != "" && !store.IsPostgres(url) {
		return "", errors.New("TORQ_DATABASE_URL must begin with postgres://; unset it to use SQLite")
	}
	return cmp.Or(url, h.Database()), nil
}

// Runs holds the built-in agent's work folders.
func (h Home) Runs() string { return h.path("runs") }

// Rescued holds the states that agents could deliver to no server.
func (h Home) Rescued() string { return h.path("rescued") }

// Mirrors holds the copies of git repositories.
func (h Home) Mirrors() string { return h.path("mirrors") }

// Samples is a git repository of the sample blueprints, once an admin has asked for them.
func (h Home) Samples() string { return h.path("samples") }

// Log is where a local server writes.
func (h Home) Log() string { return h.path("server.log") }

// Address is the content of server.json.
type Address struct {
	URL   string `json:"url"`
	PID   int    `json:"pid"`
	Token string `json:"token"`
	Build Build  `json:"build"`
	// Local is true for a server that commands start on demand.
	Local bool `json:"local"`
	// PublicURL is where others reach it, if it was told.
	PublicURL string `json:"public_url,omitempty"`
	// Certificate is the digest of the server's, if it speaks TLS.
	Certificate string `json:"certificate_sha256,omitempty"`
}

// Publish tells clients that the server is ready.
func (h Home) Publish(address Address) error {
	text, err := json.MarshalIndent(address, "", "  ")
	if err != nil {
		return err
	}
	return h.writePrivate("server.json", append(text, '\n'))
}

// Unpublish removes server.json.
func (h Home) Unpublish() error { return os.RemoveAll(h.path("server.json")) }

// Address reads server.json, which a killed server leaves behind: see InUse.
func (h Home) Address() (Address, error) {
	var address Address
	text, err := os.ReadFile(h.path("server.json"))
	if err == nil {
		err = json.Unmarshal(text, &address)
	}
	return address, err
}

func (h Home) writePrivate(name string, content []byte) error {
	return renameio.WriteFile(h.path(name), content, 0o600, renameio.WithTempDir(string(h)), renameio.WithStaticPermissions(0o600))
}

// Occupy makes this process the folder's one server, until release is called or it exits.
func (h Home) Occupy(ctx context.Context) (release func() error, err error) {
	lock := flock.New(h.path("server.lock"))
	// InUse holds the lock for a moment, too.
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); errors.Is(err, context.DeadlineExceeded) {
		address, _ := h.Address()
		return nil, fmt.Errorf("another server (pid %d) uses %s; stop it with `torq server stop`, or set TORQ_HOME to another folder", address.PID, h)
	} else if err != nil {
		return nil, fmt.Errorf("lock %s: %w", h, err)
	}
	return lock.Close, h.Unpublish()
}

// InUse reports whether a server is alive in the folder.
func (h Home) InUse() (bool, error) {
	lock := flock.New(h.path("server.lock"), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return !free && err == nil, err
}

// TakeTurn waits until no other command is starting or replacing the folder's server.
func (h Home) TakeTurn(ctx context.Context) (release func() error, err error) {
	lock := flock.New(h.path("start.lock"))
	_, err = lock.TryLockContext(ctx, 10*time.Millisecond)
	return lock.Close, err
}
