package store

import (
	"bytes"
	"errors"
	"testing"
	"time"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/lifecycle"
)

func (db database) upload(digest string, chunks int) {
	db.t.Helper()
	check(db.t, db.AddSnapshot(db.t.Context(), digest, bytes.NewReader(make([]byte, chunks*chunkSize-1)), readAll, now))
	db.write(func(tx *Tx) error { return tx.AddUpload("default", digest, now) })
}

func TestPruningGoesInPiecesAndIsTakenUpAgain(t *testing.T) {
	db := newDatabase(t)
	db.upload("shared", 1)
	db.upload("own", chunksPerPrune+2)
	for id, snapshots := range map[string]map[string]string{"ended": {"": "shared", "infra": "own"}, "live": {"": "shared"}} {
		run := db.create(id)
		chunks := make([]grain.LogChunk, 2*logsPerPrune+1)
		for i := range chunks {
			chunks[i].Seq = i
		}
		env := db.load(id)
		db.write(func(tx *Tx) error {
			return errors.Join(tx.AppendLog(run, chunks, now), tx.SavePlan(run, grain.Plan{Digest: "p"}),
				tx.AddState(run, grain.State{}, []byte("state"), false, now), tx.AddRevision(env, RevisionEntry{Number: 2}, Revision{Snapshots: snapshots}))
		})
	}
	db.save("ended", func(e *lifecycle.Environment) { e.Status, e.EndMode = lifecycle.Ended, lifecycle.EndDestroy })
	later := now.Add(time.Hour)
	db.write(func(tx *Tx) error { return errors.Join(tx.beginPruning("ended", later, later), tx.prunePiece("ended")) })
	equal(t, db.rows("logs"), 3*logsPerPrune+2)

	check(t, db.Prune(t.Context(), later, later))
	for table, want := range map[string]int{"logs": 2*logsPerPrune + 1, "plans": 1, "snapshots": 1, "snapshot_chunks": 1, "uploads": 1, "states": 2} {
		if got := db.rows(table); got != want {
			t.Errorf("%s has %d rows, want %d", table, got, want)
		}
	}
}

func TestAHalfPrunedSnapshotCanBeUploadedAgain(t *testing.T) {
	db := newDatabase(t)
	db.upload("tree", 2)
	db.write(func(tx *Tx) error { return tx.pruneUpload("tree", now.Add(time.Hour)) })
	equal(t, db.rows("snapshots"), 0)
	db.upload("tree", 2)
	db.write(func(tx *Tx) error { return tx.pruneChunks("tree") })
	archive := must(db.Snapshot(t.Context(), "tree"))(t)
	check(t, readAll(archive))
}

func TestANamedStateOutlivesEveryRecordOfItsEnvironment(t *testing.T) {
	db := newDatabase(t)
	db.create("e1")
	name, left := StateName{Space: "default", Name: "shared"}, NamedState{Lineage: "ours", Serial: 3, InUse: true}
	db.write(func(tx *Tx) error { return tx.HoldName(name.Space, name.Name, "e1", "app") })
	db.write(func(tx *Tx) error { return tx.SetNamedState(name, left, []byte("state")) })
	db.save("e1", end)
	db.write(func(tx *Tx) error { return tx.removeEnvironment("e1") })
	equal(t, read(db, func(tx *Tx) (NamedState, error) { return tx.NamedState(name) }), left)
	equal(t, read(db, func(tx *Tx) ([]byte, error) { return tx.NamedStateData(name) }), []byte("state"))
}
