package store

import (
	"fmt"
	"strings"
	"testing"

	"github.com/torq-env/torq/grain"
)

func TestRepeatedLogChunksAreStoredOnce(t *testing.T) {
	db := newDatabase(t)
	first, other := db.create("e1"), db.create("e2")
	ship := func(run Run, seqs ...int) {
		var chunks []grain.LogChunk
		for _, seq := range seqs {
			chunks = append(chunks, grain.LogChunk{Seq: seq, Stream: grain.Stderr, Text: fmt.Sprint(run.ID, seq)})
		}
		db.write(func(tx *Tx) error { return tx.AppendLog(run, chunks, now) })
	}
	ship(first, 0, 1)
	ship(other, 0)
	ship(first, 0, 1, 2)
	second := db.queue("e1")
	ship(second, 0)
	ship(first, 2)

	var texts []string
	for after := int64(0); ; {
		page := read(db, func(tx *Tx) ([]LogEntry, error) { return tx.Logs("e1", nil, after, 3) })
		if len(page) == 0 {
			break
		}
		for _, entry := range page {
			texts, after = append(texts, entry.Text), entry.Position
			equal(t, entry, LogEntry{entry.Position, now, "app", grain.Stderr, entry.Text})
		}
	}
	equal(t, texts, []string{first.ID + "0", first.ID + "1", first.ID + "2", second.ID + "0"})
}

func TestEachRunKeepsOneStateAndItsRecoveryVersions(t *testing.T) {
	db, first := withQueuedRun(t)
	current := func(tx *Tx) (StateVersion, error) { return tx.CurrentState(first.InstanceID) }
	add := func(run Run, lineage string, serial int64, recovery bool) {
		db.write(func(tx *Tx) error {
			return tx.AddState(run, grain.State{Lineage: lineage, Serial: serial}, fmt.Append(nil, lineage, serial), recovery, now)
		})
	}
	equal(t, read(db, current), StateVersion{})
	add(first, "ours", 1, false)
	add(first, "ours", 2, false)
	second := db.queue("e1")
	add(second, "ours", 3, false)
	add(first, "ours", 9, true)
	add(first, "ours", 8, true)
	add(second, "stray", 4, true)
	equal(t, read(db, current), StateVersion{Version: 3, Lineage: "ours", Serial: 3})

	equal(t, db.rows("states"), 5)
	for version, want := range map[int]string{2: "ours2", 3: "ours3", 4: "ours9", 5: "ours8", 6: "stray4"} {
		equal(t, string(read(db, func(tx *Tx) ([]byte, error) { return tx.StateData(first.InstanceID, version) })), want)
	}
}

func TestARunsPlanCannotBeSwapped(t *testing.T) {
	db, run := withQueuedRun(t)
	save := func(run Run, digest string) {
		db.write(func(tx *Tx) error {
			return tx.SavePlan(run, grain.Plan{Digest: digest, JSON: []byte(`{}`), Bundle: []byte("bundle " + digest)})
		})
	}
	save(run, "first")
	save(run, "second")
	teardown := db.queue("e1")
	teardown.Action = grain.Destroy
	save(teardown, "destroy")

	equal(t, read(db, func(tx *Tx) (grain.Plan, error) { return tx.NewestPlan(run.InstanceID) }), grain.Plan{Digest: "first", JSON: []byte(`{}`)})
	equal(t, string(read(db, func(tx *Tx) ([]byte, error) { return tx.PlanBundle(run.InstanceID, "first") })), "bundle first")
	failsWith(t, db.Read(t.Context(), func(tx *Tx) error { return errOf(tx.PlanBundle(run.InstanceID, "second")) }), ErrNotFound)
}

func TestALogPageEndsAtItsLimitOrItsSize(t *testing.T) {
	db, run := withQueuedRun(t)
	var chunks []grain.LogChunk
	for seq := range 5 {
		chunks = append(chunks, grain.LogChunk{Seq: seq, Stream: grain.Stdout, Text: strings.Repeat("x", 1000)})
	}
	db.write(func(tx *Tx) error { return tx.AppendLog(run, chunks, now) })
	for _, test := range []struct{ after, limit, size, want int }{{0, 3, 1 << 20, 3}, {0, 9, 1500, 2}, {0, 9, 1, 1}, {4, 9, 1 << 20, 1}, {5, 9, 1, 0}} {
		page := read(db, func(tx *Tx) ([]LogEntry, error) {
			return tx.LogPage("e1", nil, int64(test.after), test.limit, test.size)
		})
		equal(t, len(page), test.want)
	}
}
