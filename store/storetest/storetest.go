// Package storetest gives tests databases of their own: SQLite files, or databases on a real
// PostgreSQL, which comes through micromamba.
package storetest

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/torq-env/torq/grain/tool/tooltest"
)

var (
	sharedOnce sync.Once
	shared     *Server
	sharedErr  error
)

// Main runs a package's tests, and then stops the PostgreSQL that they shared.
func Main(m *testing.M) {
	status := m.Run()
	Stop()
	os.Exit(status)
}

// Stop is for a TestMain that cannot call Main.
func Stop() {
	if shared != nil {
		if err := shared.Remove(); err != nil {
			fmt.Fprintln(os.Stderr, err)
		}
	}
}

// Address returns an empty database: on PostgreSQL if TORQ_TEST_DATABASE is postgres, or else a SQLite file.
func Address(t testing.TB) string {
	t.Helper()
	if os.Getenv("TORQ_TEST_DATABASE") == "postgres" {
		return sharedDatabase(t)
	}
	return filepath.Join(t.TempDir(), "torq.db")
}

// Postgres returns the URL of an empty database, on the server that all of a package's tests share.
func Postgres(t testing.TB) string {
	t.Helper()
	tooltest.RequireHeavy(t, "PostgreSQL")
	return sharedDatabase(t)
}

func sharedDatabase(t testing.TB) string {
	t.Helper()
	sharedOnce.Do(func() { shared, sharedErr = newServer() })
	check(t, sharedErr)
	return shared.Database(t)
}
