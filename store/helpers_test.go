package store

import (
	"bytes"
	"errors"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/lifecycle"
	"github.com/torq-env/torq/store/storetest"
)

var (
	now = time.Date(2026, 1, 5, 10, 0, 0, 123e6, time.UTC)
	key = bytes.Repeat([]byte{7}, KeySize)
)

type database struct {
	*Store
	t    *testing.T
	path string
}

func TestMain(m *testing.M) { storetest.Main(m) }

// newDatabase and newPostgres make the test a parallel one.
func newDatabase(t *testing.T) database {
	t.Helper()
	t.Parallel()
	return openAt(t, storetest.Address(t))
}

func newPostgres(t *testing.T) database {
	t.Helper()
	t.Parallel()
	return openAt(t, storetest.Postgres(t))
}

// withQueuedRun is newDatabase with the environment e1, and the run that create gives it.
func withQueuedRun(t *testing.T) (database, Run) {
	t.Helper()
	db := newDatabase(t)
	return db, db.create("e1")
}

func openAt(t *testing.T, path string) database {
	t.Helper()
	s := must(Open(t.Context(), path, key))(t)
	t.Cleanup(func() { check(t, s.Close()) })
	return database{s, t, path}
}

func (db database) write(do func(*Tx) error) {
	db.t.Helper()
	check(db.t, db.Write(db.t.Context(), do))
}

// read returns what look finds in a transaction of its own.
func read[T any](db database, look func(*Tx) (T, error)) (found T) {
	db.t.Helper()
	check(db.t, db.Read(db.t.Context(), func(tx *Tx) (err error) {
		found, err = look(tx)
		return err
	}))
	return found
}

func (db database) rows(table string) int {
	db.t.Helper()
	return read(db, func(tx *Tx) (int, error) { return get[int](tx, `SELECT COUNT(*) FROM `+table) })
}

func (db database) load(id string) *Environment {
	db.t.Helper()
	return read(db, func(tx *Tx) (*Environment, error) { return tx.Environment(id) })
}

func newEnvironment(id, name string) Environment {
	return Environment{ID: id, Space: "default", Name: name, Blueprint: "web", Owner: "alice", CreatedAt: now}
}

// create makes an environment with the grains app and db, of which app has a queued run.
func (db database) create(id string) Run {
	db.t.Helper()
	grains := []NewInstance{
		{Name: "app", Origin: Origin{Grain: "app", Kind: "terraform"}},
		{Name: "db", Origin: Origin{Grain: "db", Kind: "terragrunt"}, DependsOn: []string{"app"}},
	}
	db.write(func(tx *Tx) error {
		return tx.CreateEnvironment(newEnvironment(id, "name-"+id), Revision{}, grains, nil)
	})
	env := db.load(id)
	db.write(func(tx *Tx) error {
		return tx.Configure(env, "app", Configuration{Placement: Placement{Agent: "local"}})
	})
	return db.queue(id)
}

// queue gives app a new run, in place of any that it has.
func (db database) queue(id string) Run {
	db.t.Helper()
	env := db.save(id, func(e *lifecycle.Environment) { e.Instance("app").Run = lifecycle.Run{Action: grain.Deploy} })
	return read(db, func(tx *Tx) (Run, error) { return tx.Run(env.Instance("app").Run.ID) })
}

// save stores a change as if Decide had made it, and returns what Save left in memory.
func (db database) save(id string, change func(*lifecycle.Environment)) lifecycle.Environment {
	db.t.Helper()
	env := db.load(id)
	next := env.State.Clone()
	change(&next)
	db.write(func(tx *Tx) error { return tx.Save(env, lifecycle.Decision{Next: next}, now) })
	return env.State
}

func end(e *lifecycle.Environment) { e.Status = lifecycle.Ended }

func errOf[T any](_ T, err error) error { return err }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func failsWith(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got the error %v, want %q", err, want)
	}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("(-want +got)\n%s", diff)
	}
}

// saveChange is the function of a transaction that stores a change of e1.
func saveChange(change func(*lifecycle.Environment)) func(*Tx) error {
	return func(tx *Tx) error {
		env, err := tx.Environment("e1")
		if err != nil {
			return err
		}
		change(&env.State)
		return tx.Save(env, lifecycle.Decision{Next: env.State}, now)
	}
}

var countFailure = saveChange(func(e *lifecycle.Environment) { e.EndFailures++ })

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		check(t, err)
		return value
	}
}
