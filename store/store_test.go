package store

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

func refusesToOpen(t *testing.T, path string, key []byte, text string) {
	t.Helper()
	says(t, errOf(Open(t.Context(), path, key)), text)
}

func TestAnyPathHoldsPrivateFiles(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "my home?mode=memory#1 %41")
	check(t, os.Mkdir(dir, 0o755))
	db := openAt(t, filepath.Join(dir, "a b?#.db"))
	db.create("e1")

	entries := must(os.ReadDir(dir))(t)
	modes := map[string]fs.FileMode{}
	for _, entry := range entries {
		info := must(entry.Info())(t)
		modes[entry.Name()] = info.Mode()
	}
	equal(t, modes, map[string]fs.FileMode{"a b?#.db": 0o600, "a b?#.db-wal": 0o600, "a b?#.db-shm": 0o600})
	check(t, db.Close())
	equal(t, openAt(t, db.path).load("e1").Name, "name-e1")
}

func TestAWrongKeyIsRefusedAndHarmsNothing(t *testing.T) {
	db := newDatabase(t)
	check(t, db.Close())
	refusesToOpen(t, db.path, bytes.Repeat([]byte{8}, KeySize), "sealed with another key")
	refusesToOpen(t, db.path, key[:16], "must have 32")
	openAt(t, db.path)
}

func TestANewerSchemaIsRefused(t *testing.T) {
	db := newDatabase(t)
	db.write(func(tx *Tx) error {
		return tx.exec(`INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, TRUE)`)
	})
	check(t, db.Close())
	refusesToOpen(t, db.path, key, "a newer torq wrote it")
}

func TestAFileThatIsNoDatabaseIsLeftAlone(t *testing.T) {
	t.Parallel()
	path, text := filepath.Join(t.TempDir(), "notes.txt"), strings.Repeat("not a database\n", 100)
	check(t, os.WriteFile(path, []byte(text), 0o600))
	refusesToOpen(t, path, key, path)
	after := must(os.ReadFile(path))(t)
	equal(t, string(after), text)
}

func TestATransactionIsAllOrNothing(t *testing.T) {
	db := newDatabase(t)
	create := func(tx *Tx) error { return tx.CreateEnvironment(newEnvironment("e1", "demo"), Revision{}, nil, nil) }
	late := errors.New("a late failure")
	failsWith(t, db.Write(t.Context(), func(tx *Tx) error { return errors.Join(create(tx), late) }), late)
	if db.Read(t.Context(), create) == nil {
		t.Error("Read let a write through")
	}
	equal(t, db.rows("environments"), 0)

	ctx, hangUp := context.WithCancel(t.Context())
	check(t, db.Write(ctx, func(tx *Tx) error {
		hangUp()
		return create(tx)
	}))
	equal(t, db.rows("environments"), 1)
}

func TestConcurrentWritersLoseNoUpdate(t *testing.T) {
	db := newDatabase(t)
	db.create("e1")
	var writers sync.WaitGroup
	// The second store has connections of its own, as another process would.
	for _, s := range []database{db, openAt(t, db.path)} {
		for range 20 {
			writers.Go(func() {
				load := func(tx *Tx) error { return errOf(tx.Environment("e1")) }
				if err := errors.Join(s.Write(t.Context(), countFailure), s.Read(t.Context(), load)); err != nil {
					t.Error(err)
				}
			})
		}
	}
	writers.Wait()
	equal(t, db.load("e1").State.EndFailures, 40)
}
