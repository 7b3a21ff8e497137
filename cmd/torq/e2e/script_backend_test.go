package e2e

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"sync"

	"github.com/rogpeppe/go-internal/testscript"
)

func init() { define("state-backend", stateBackendCommand) }

// stateBackendCommand serves Terraform's http backend on loopback until the
// script ends, and sets $BACKEND and $TF_VAR_backend to its URL.
//
// The state at $BACKEND/NAME is the file $STATES/NAME, which a script may read, replace or remove.
// Every request but a read adds a line such as "POST NAME" or "LOCK NAME" to $STATES/journal.
// A write is refused while $STATES/refuse-NAME exists. Somebody else wins the next lock if
// $STATES/rival-NAME exists, and that file becomes the state. The lock that is held is $STATES/lock-NAME,
// and an unlock is refused while $STATES/stuck-NAME exists.
func stateBackendCommand(ts *testscript.TestScript, _ []string) {
	backend := &stateBackend{dir: ts.MkAbs(".states")}
	ts.Check(os.Mkdir(backend.dir, 0o755))
	ts.Check(os.WriteFile(filepath.Join(backend.dir, "journal"), nil, 0o644))
	server := httptest.NewServer(backend)
	ts.Defer(server.Close)
	ts.Setenv("STATES", backend.dir)
	ts.Setenv("BACKEND", server.URL)
	ts.Setenv("TF_VAR_backend", server.URL)
}

type stateBackend struct {
	mu  sync.Mutex
	dir string
}

func (b *stateBackend) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	b.mu.Lock()
	defer b.mu.Unlock()
	name := path.Base(r.URL.Path)
	var err error
	if r.Method == http.MethodGet {
		var state []byte
		if state, err = os.ReadFile(filepath.Join(b.dir, name)); err == nil {
			_, _ = w.Write(state)
		}
	} else {
		err = b.change(r, name)
	}
	switch {
	case errors.Is(err, fs.ErrExist):
		held, _ := os.ReadFile(filepath.Join(b.dir, "lock-"+name))
		http.Error(w, string(held), http.StatusLocked)
	case errors.Is(err, fs.ErrNotExist):
		http.NotFound(w, r)
	case err != nil:
		// Terraform would wait and try again after a 5xx.
		http.Error(w, err.Error(), http.StatusForbidden)
	}
}

func (b *stateBackend) change(r *http.Request, name string) error {
	journal, err := os.OpenFile(filepath.Join(b.dir, "journal"), os.O_APPEND|os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer journal.Close()
	if r.Method == "LOCK" && os.Rename(filepath.Join(b.dir, "rival-"+name), filepath.Join(b.dir, name)) == nil {
		return errors.New("somebody else holds the lock")
	}
	if _, err := fmt.Fprintln(journal, r.Method, name); err != nil {
		return err
	} else if r.Method != http.MethodPost {
		return b.lockOrUnlock(r, name)
	}
	if _, missing := os.Stat(filepath.Join(b.dir, "refuse-"+name)); missing == nil {
		return errors.New("the backend refuses the write")
	}
	state, err := io.ReadAll(r.Body)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(b.dir, name), state, 0o644)
}

// lockOrUnlock takes an unlock on trust, since force-unlock may send no body.
func (b *stateBackend) lockOrUnlock(r *http.Request, name string) error {
	file := filepath.Join(b.dir, "lock-"+name)
	if r.Method != "LOCK" {
		if _, missing := os.Stat(filepath.Join(b.dir, "stuck-"+name)); missing == nil {
			return errors.New("the backend refuses the unlock")
		}
		return os.RemoveAll(file)
	}
	lock, err := os.OpenFile(file, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o644)
	if err != nil {
		return err
	}
	_, err = io.Copy(lock, r.Body)
	return errors.Join(err, lock.Close())
}
