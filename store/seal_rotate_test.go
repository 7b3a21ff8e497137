package store

import (
	"bytes"
	"testing"

	"github.com/torq-env/torq/store/storetest"
)

var otherKey = bytes.Repeat([]byte{8}, KeySize)

func TestAfterARotationTheOldKeyOpensNothing(t *testing.T) {
	t.Parallel()
	address := storetest.Address(t)
	db := openAt(t, address)
	db.fill()
	before := db.sealedValues()
	check(t, db.Close())
	rotation, err := RotateKey(t.Context(), address, key, otherKey)
	check(t, err)
	check(t, rotation.VacuumErr)
	equal(t, rotation.Values, len(before))

	refusesToOpen(t, address, key, "sealed with another key")
	rotated, err := Open(t.Context(), address, otherKey)
	check(t, err)
	defer rotated.Close()
	after, contents := database{rotated, t, address}.sealedValues(), storetest.Contents(t, address)
	for at, old := range before {
		want, err := db.sealer.open(at, old)
		check(t, err)
		got, err := rotated.sealer.open(at, after[at])
		check(t, err)
		if !bytes.Equal(got, want) || bytes.Contains(contents, old[:16]) {
			t.Fatalf("%s has changed, or is still there under the old key", at.bytes())
		}
	}
}

func TestARotationThatFailsLeavesTheOldKey(t *testing.T) {
	t.Parallel()
	address := storetest.Address(t)
	db := openAt(t, address)
	db.fill()
	db.write(func(tx *Tx) error { return tx.exec(`UPDATE logs SET data = SUBSTR(data, 1, 5) WHERE seq = 7`) })
	before := db.sealedValues()
	check(t, db.Close())
	says(t, errOf(RotateKey(t.Context(), address, key, otherKey)), "/7: a sealed value cannot be opened")
	for at, value := range openAt(t, address).sealedValues() {
		equal(t, bytes.Equal(value, before[at]), true)
	}
}

func TestHeavy_NoServerWritesWithTheOldKey(t *testing.T) {
	t.Parallel()
	address := storetest.Postgres(t)
	db := openAt(t, address)
	says(t, errOf(RotateKey(t.Context(), address, key, otherKey)), "a server is using it")
	says(t, restore(t, address, backUp(t, address)), "a server is using it")

	// The server is cut off, and so is not seen.
	db.writer.SetMaxIdleConns(0)
	db.readers.SetMaxIdleConns(0)
	check(t, errOf(RotateKey(t.Context(), address, key, otherKey)))
	err := db.Write(t.Context(), func(tx *Tx) error { return errOf(tx.Setting("late", "")) })
	failsWith(t, err, ErrUnavailable)
	says(t, err, "restart this server with the new one")
}

func TestAWrongKeyIsRefusedBeforeAnyMigration(t *testing.T) {
	t.Parallel()
	address := storetest.Address(t)
	check(t, withExclusiveStore(t.Context(), address, "make", key, func(s *Store) error {
		check(t, s.migrate(t.Context(), 1))
		return s.Write(t.Context(), (*Tx).checkKey)
	}))
	before := storetest.Tables(t, address)
	refusesToOpen(t, address, otherKey, "sealed with another key")
	equal(t, storetest.Tables(t, address), before)
}
