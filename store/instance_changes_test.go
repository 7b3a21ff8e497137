package store

import (
	"errors"
	"fmt"
	"reflect"
	"testing"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/lifecycle"
)

// loaded is all that a store may take from an earlier load.
type loaded struct {
	States   []lifecycle.Instance
	Records  []*Instance
	Revision Revision
}

func loadAll(tx *Tx) (loaded, error) {
	env, err := tx.Environment("e1")
	if err != nil {
		return loaded{}, err
	}
	records, err := tx.Instances(env)
	revision, _, revisionErr := tx.RevisionAndCapturedSecrets(env)
	return loaded{env.State.Instances, records.All(), revision}, errors.Join(err, revisionErr)
}

// loadAndKeep loads as an event does.
func (db database) loadAndKeep() (all loaded) {
	db.write(func(tx *Tx) (err error) {
		all, err = loadAll(tx)
		return err
	})
	return all
}

func (db database) loadAfresh() loaded {
	db.states.clear()
	db.records.clear()
	db.revisions.clear()
	return read(db, loadAll)
}

func TestALoadSeesEveryChangeOfAnotherServer(t *testing.T) {
	db := newDatabase(t)
	run, other := db.create("e1"), openAt(t, db.path)
	id, outputs := run.InstanceID, map[string]grain.Output{"url": {Value: []byte(`"here"`)}}
	writes := []func(*Tx, *Environment) error{
		func(tx *Tx, _ *Environment) error {
			return errOf(tx.SetObstacle("", Wait{Queue{"default", Placement{Agent: "local"}, false}, "busy"}))
		},
		func(tx *Tx, _ *Environment) error { return tx.SetClaimed(run, "", "request", "token", now) },
		func(tx *Tx, _ *Environment) error { return tx.SetSteps(run, "plan", nil) },
		func(tx *Tx, _ *Environment) error { return tx.SetTools(run, grain.Tools{Terraform: "1.2.3"}) },
		func(tx *Tx, _ *Environment) error { return tx.SetAttempted(run) },
		func(tx *Tx, _ *Environment) error { return tx.SetApplied(run, outputs, 3) },
		func(tx *Tx, _ *Environment) error { return tx.SetGroupOutputs(id, nil) },
		func(tx *Tx, _ *Environment) error { return tx.SetFoundUnits(run, []grain.FoundUnit{{Name: "unit"}}) },
		func(tx *Tx, _ *Environment) error { return tx.SetResources(id, []string{"a.b"}) },
		func(tx *Tx, _ *Environment) error { return tx.SetWarnings(id, []string{"careful"}) },
		func(tx *Tx, _ *Environment) error { return tx.SetFiles(id, []byte("archive")) },
		func(tx *Tx, _ *Environment) error { return tx.DropFiles(id) },
		func(tx *Tx, _ *Environment) error { return tx.resetInstance(id) },
		func(tx *Tx, env *Environment) error { return tx.Configure(env, "db", Configuration{}) },
		func(tx *Tx, env *Environment) error { return tx.AddInstances(env, []NewInstance{{Name: "third"}}) },
		func(tx *Tx, env *Environment) error {
			return tx.AddInstances(env, []NewInstance{{Name: "third", DependsOn: []string{"db"}}})
		},
		func(tx *Tx, env *Environment) error {
			return tx.AddRevision(env, RevisionEntry{Number: 2}, Revision{File: "new.yaml"})
		},
		func(tx *Tx, env *Environment) error {
			next := env.State.Clone()
			next.Instance("app").Run.Cancel = true
			return tx.Save(env, lifecycle.Decision{Next: next}, now)
		},
	}
	for i, write := range writes {
		// After an event the load is kept, so only this write's own stamp can show it.
		other.save("e1", func(*lifecycle.Environment) {})
		before := db.loadAndKeep()
		check(t, other.Change(t.Context(), byID("e1"), func(tx *Tx, id string) error {
			env, err := tx.Environment(id)
			if err != nil {
				return err
			}
			return write(tx, env)
		}))
		want := other.loadAfresh()
		if reflect.DeepEqual(before, want) {
			t.Errorf("write %d changed nothing", i)
		}
		equal(t, read(db, loadAll), want)
	}
}

func TestALoadReadsOnlyWhatChanged(t *testing.T) {
	db, run := withQueuedRun(t)
	before := db.loadAndKeep()
	db.write(func(tx *Tx) error { return tx.SetSteps(run, "plan", nil) })
	if after := read(db, loadAll); after.Records[0] == before.Records[0] || after.Records[1] != before.Records[1] {
		t.Error("want the first instance read again, and not the second")
	}
}

func TestALoadKeepsNothingThatWasRolledBack(t *testing.T) {
	db := newDatabase(t)
	run, undone := db.create("e1"), errors.New("undone")
	want := db.loadAndKeep()
	failsWith(t, db.Write(t.Context(), func(tx *Tx) error {
		return errors.Join(tx.SetSteps(run, "plan", nil), tx.writeTouched(), tx.AdvanceSequence("e1"), errOf(loadAll(tx)), undone)
	}), undone)
	db.write(func(tx *Tx) error { return tx.AdvanceSequence("e1") })
	equal(t, read(db, loadAll), want)
}

func TestAReaderSeesNoLaterLoad(t *testing.T) {
	db, run := withQueuedRun(t)
	for _, counted := range []bool{false, true} {
		check(t, db.Read(t.Context(), func(tx *Tx) error {
			want, err := loadAll(tx)
			db.write(func(tx *Tx) error { return tx.SetSteps(run, fmt.Sprint(counted), nil) })
			if counted {
				db.save("e1", func(e *lifecycle.Environment) { e.Instance("db").Reason = "later" })
			}
			db.loadAndKeep()
			got, againErr := loadAll(tx)
			equal(t, got, want)
			return errors.Join(err, againErr)
		}))
	}
}

func TestListingsDropWhatIsNotUsed(t *testing.T) {
	t.Parallel()
	var known cache[int]
	for i := range 10 {
		known.put(fmt.Sprint(i), instanceSet[int]{size: cacheSize / 3})
		known.put("used", instanceSet[int]{sequence: int64(i), size: cacheSize / 3})
	}
	known.put("used", instanceSet[int]{sequence: 1})
	used, _ := known.get("used")
	if _, kept := known.get("0"); kept || used.sequence != 9 || len(known.newer)+len(known.older) > 6 {
		t.Errorf("it keeps %v and %v", known.newer, known.older)
	}
}

func TestAFailedWriteFailsItsChange(t *testing.T) {
	db, run := withQueuedRun(t)
	want := db.loadAndKeep()
	for _, writesAfter := range []int{0, 2 * maxBatch} {
		err := db.Change(t.Context(), byID("e1"), func(tx *Tx, id string) error {
			err := errors.Join(tx.SetSteps(run, "plan", nil), tx.exec(`UPDATE instances SET status = NULL WHERE id = ?`, run.InstanceID))
			for range writesAfter {
				err = errors.Join(err, tx.AdvanceSequence(id))
			}
			return err
		})
		if err == nil {
			t.Error("the change went through")
		}
		equal(t, db.loadAfresh(), want)
	}
}

func TestOnlyAWritersLoadIsKeptOnPostgres(t *testing.T) {
	db := newDatabase(t)
	db.create("e1")
	db.loadAfresh()
	_, kept := db.records.get("e1")
	equal(t, kept, db.postgres == nil)
	db.loadAndKeep()
	_, kept = db.records.get("e1")
	equal(t, kept, true)
}
