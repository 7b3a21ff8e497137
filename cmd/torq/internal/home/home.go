// Package home is the folder of one server: its database, key, lock, address and work.
package home

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"github.com/google/renameio/v2"
	"github.com/torq-env/torq/store"
)

// Home is the absolute path of the folder.
type Home string

// Find returns $TORQ_HOME, or else the default. It creates nothing.
func Find() (Home, error) {
	if os.Getenv("TORQ_HOME") == "" {
		return Default()
	}
	dir, err := filepath.Abs(os.Getenv("TORQ_HOME"))
	return Home(dir), err
}

// Default returns torq's folder in the user's data directory.
func Default() (Home, error) {
	dir := filepath.Join(os.Getenv("XDG_DATA_HOME"), "torq")
	if !filepath.IsAbs(dir) {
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

// DatabaseAddress is the address of the database: $TORQ_DATABASE_URL, or else the SQLite file.
func (h Home) DatabaseAddress() (string, error) {
	url := os.Getenv("TORQ_DATABASE_URL")
	if url != "" && !store.IsPostgres(url) {
		return "", errors.New("TORQ_DATABASE_URL must begin with postgres://; unset it to use SQLite")
	}
	return cmp.Or(url, h.Database()), nil
}

// Runs holds the built-in agent's work folders.
func (h Home) Runs() string { return h.path("runs") }

// Temp holds the temporary files of confined runs.
func (h Home) Temp() string { return h.path("tmp") }

// Rescued holds the states that agents could deliver to no server.
func (h Home) Rescued() string { return h.path("rescued") }

// Mirrors holds the copies of git repositories.
func (h Home) Mirrors() string { return h.path("mirrors") }

// Samples is a git repository of the sample blueprints, once an admin has asked for them.
func (h Home) Samples() string { return h.path("samples") }

// Log is where a local server writes.
func (h Home) Log() string { return h.path("server.log") }

// SetPrivateFiles records the server's secret files outside the folder, for the agents that share it to hide from their runs.
func (h Home) SetPrivateFiles(files []string) error {
	text, err := json.Marshal(files)
	if err != nil {
		return err
	}
	return renameio.WriteFile(h.path("private.json"), text, 0o600, renameio.WithTempDir(string(h)))
}

// PrivateFiles returns what SetPrivateFiles recorded.
func (h Home) PrivateFiles() (files []string) {
	text, _ := os.ReadFile(h.path("private.json"))
	_ = json.Unmarshal(text, &files)
	return files
}

// SetShared records whether the folder may hold other people's blueprints. A server must then confine its runs, unless
// told not to.
func (h Home) SetShared(shared bool) error {
	if !shared {
		return os.RemoveAll(h.path("shared"))
	}
	return os.WriteFile(h.path("shared"), nil, 0o600)
}

// IsShared returns what was last recorded.
func (h Home) IsShared() bool {
	_, err := os.Stat(h.path("shared"))
	return err == nil
}
