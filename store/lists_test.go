package store

import (
	"errors"
	"testing"
	"time"

	"github.com/torq-env/torq/grain"
)

func TestASpacesAuditLogIsPagedTogetherWithTheAccounts(t *testing.T) {
	db := newDatabase(t)
	for i, entry := range []AuditEntry{
		{Space: "default", Action: "launched", Target: "a"}, {Space: Account, Action: "user_created", Target: "b"},
		{Space: Account, Action: "signed_in", Target: "hidden"}, {Space: "other", Action: "user_created", Target: "hidden"},
		{Space: Account, Action: "user_created", Target: "c"}, {Space: "default", Action: "launched", Target: "d"},
		{Space: "default", Action: "launched", Target: "e"},
	} {
		entry.At = now.Add(time.Duration(i/3) * time.Second)
		db.write(func(tx *Tx) error { return tx.Audit(entry) })
	}
	filter := AuditFilter{Space: "default", AccountActions: []string{"user_created"}}
	for limit := 1; limit <= 5; limit++ {
		got := read(db, func(tx *Tx) (targets string, _ error) {
			for cursor, more := "", true; more; more = cursor != "" {
				entries, next, err := tx.AuditLog(filter, cursor, limit)
				if cursor = next; err != nil {
					return "", err
				}
				for _, entry := range entries {
					targets += entry.Target
				}
			}
			return targets, nil
		})
		equal(t, got, "edcba")
	}
	for _, id := range read(db, func(tx *Tx) ([]string, error) { return all[string](tx, `SELECT id FROM audit WHERE target = 'hidden'`) }) {
		db.write(func(tx *Tx) error {
			_, _, err := tx.AuditLog(filter, id, 1)
			failsWith(t, err, ErrNotFound)
			return nil
		})
	}
}

func TestAStateFromBeforeCountsIsCountedFromItsData(t *testing.T) {
	db, run := withQueuedRun(t)
	data := []byte(`{"serial": 1, "resources": [{"mode": "managed", "type": "t", "name": "n", "instances": [{"index_key": 0}, {"index_key": 1}]}]}`)
	state, err := grain.ReadState(data)
	restore := func(tx *Tx) error {
		stored, err := tx.States(run.InstanceID)
		return errors.Join(err, tx.RestoreState(run.InstanceID, stored[0], data, now))
	}
	db.write(func(tx *Tx) error {
		return errors.Join(err, tx.AddState(run, state, data, false, now), restore(tx), tx.exec(`UPDATE states SET resources = -1 WHERE version = 1`), restore(tx))
	})
	counts := read(db, func(tx *Tx) (counts []int, err error) {
		stored, err := tx.States(run.InstanceID)
		for _, one := range stored {
			count, countErr := tx.CountResources(run.InstanceID, one)
			counts, err = append(counts, count), errors.Join(err, countErr)
		}
		return counts, err
	})
	equal(t, counts, []int{2, 2, 2})
}

func TestAPlansChangesAreReadAlone(t *testing.T) {
	db := newDatabase(t)
	run, want := db.create("e1"), grain.Changes{{Action: "create", Address: "t.n"}}
	db.write(func(tx *Tx) error {
		return tx.SavePlan(run, grain.Plan{Digest: "changes", Changes: want, JSON: []byte(`{"changes": []}`)})
	})
	equal(t, read(db, func(tx *Tx) (grain.Changes, error) { return tx.NewestChanges(run.InstanceID) }), want)
}

func TestOneLabelOfSeveralIsEnough(t *testing.T) {
	db := newDatabase(t)
	for id, labels := range map[string]map[string]string{"e1": {"team": "web"}, "e2": {"team": "db"}, "e3": {"team": "db", "demo": ""}} {
		db.create(id)
		db.write(func(tx *Tx) error { return tx.setLabels(id, labels) })
	}
	ids := read(db, func(tx *Tx) ([]string, error) {
		return tx.ListEnvironments("default", Filter{AnyLabel: []string{"team=web", "demo"}}, "", 10)
	})
	equal(t, ids, []string{"e3", "e1"})
}
