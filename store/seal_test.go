package store

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/store/storetest"
)

func TestNoSecretReachesTheDiskInClear(t *testing.T) {
	const secret = "hunter2-marker-secret"
	text := json.RawMessage(`"` + secret + `"`)
	values := map[string]grain.Value{"password": {JSON: text, Sensitive: true}}
	revision := Revision{Source: []byte(secret), Inputs: values}
	db, run := withQueuedRun(t)
	db.write(func(tx *Tx) error {
		return errors.Join(
			errOf(tx.Setting("token", secret)),
			tx.CreateEnvironment(newEnvironment("e2", "in-clear"), revision, nil, map[string]string{"KEY": secret}),
			tx.SetShell("e1", map[string]string{"KEY": secret}),
			tx.SetOutputs("e1", values),
			tx.ConfigurePreview(run.InstanceID, Configuration{Spec: grain.Spec{Inputs: values}}),
			tx.SetClaimed(run, "", "request", secret, now),
			tx.ClaimState(run.InstanceID, grain.Backend{Type: "http", Address: secret}, ""),
			tx.SavePlan(run, grain.Plan{Digest: "p", Text: secret, JSON: text, Bundle: []byte(secret)}),
			tx.AddState(run, grain.State{}, []byte(secret), false, now),
			tx.AppendLog(run, []grain.LogChunk{{Text: secret}}, now),
			tx.SetApplied(run, map[string]grain.Output{"password": {Value: text}}, 1),
			tx.SetRandomValues(run.EnvironmentID, values),
			tx.SetResources(run.InstanceID, []string{secret}),
			tx.SetWarnings(run.InstanceID, []string{secret}),
			tx.SetApplies(run.InstanceID, Applies{Secrets: []string{secret}}),
			tx.SetFiles(run.InstanceID, []byte(secret)),
			tx.SetDependencies(run.ConfigurationID, grain.Dependencies{"db": {"password": {Value: text}}}),
			tx.SetEndOptions("e1", []string{secret}),
		)
	})
	check(t, db.AddSnapshot(t.Context(), "digest", strings.NewReader(secret), readAll, now))
	equal(t, read(db, func(tx *Tx) (Revision, error) { return tx.Revision("e2", 1) }), revision)

	search := func() {
		t.Helper()
		disk := storetest.Contents(t, db.path)
		for needle, want := range map[string]bool{"in-clear": true, secret: false, base64.RawStdEncoding.EncodeToString([]byte(secret)): false} {
			if bytes.Contains(disk, []byte(needle)) != want {
				t.Errorf("%q on disk: want %t", needle, want)
			}
		}
	}
	search()
	check(t, db.Close())
	search()
}

func TestASealedValueOpensOnlyInItsOwnPlace(t *testing.T) {
	db := newDatabase(t)
	db.create("e1")
	db.create("e2")
	shell := map[string]string{"KEY": "secret"}
	db.write(func(tx *Tx) error { return tx.SetShell("e1", shell) })
	equal(t, read(db, func(tx *Tx) (map[string]string, error) { return tx.Shell("e1") }), shell)

	db.write(func(tx *Tx) error {
		return tx.exec(`UPDATE environments SET outputs = shell, shell = (SELECT shell FROM environments WHERE id = 'e1')`)
	})
	failsWith(t, db.Read(t.Context(), func(tx *Tx) error { return errOf(tx.Shell("e2")) }), errUnseal)
	failsWith(t, db.Read(t.Context(), func(tx *Tx) error { return errOf(tx.Outputs("e1")) }), errUnseal)
}

func TestADamagedStateIsAnErrorAndNotAnEmptyOne(t *testing.T) {
	db, run := withQueuedRun(t)
	db.write(func(tx *Tx) error { return tx.AddState(run, grain.State{}, []byte("state"), false, now) })
	for _, length := range []int{30, 5, 1, 0} {
		db.write(func(tx *Tx) error { return tx.exec(`UPDATE states SET data = SUBSTR(data, 1, ?)`, length) })
		failsWith(t, db.Read(t.Context(), func(tx *Tx) error { return errOf(tx.StateData(run.InstanceID, 1)) }), errUnseal)
	}
}

var otherKey = bytes.Repeat([]byte{8}, KeySize)

func TestAfterARotationTheOldKeyOpensNothing(t *testing.T) {
	db := newDatabase(t)
	address := db.path
	db.fill()
	before := db.sealedValues()
	check(t, db.Close())
	rotation := must(RotateKey(t.Context(), address, key, otherKey))(t)
	check(t, rotation.VacuumErr)
	equal(t, rotation.Values, len(before))

	refusesToOpen(t, address, key, "sealed with another key")
	rotated := must(Open(t.Context(), address, otherKey))(t)
	defer rotated.Close()
	after, contents := database{rotated, t, address}.sealedValues(), storetest.Contents(t, address)
	for at, old := range before {
		want := must(db.sealer.open(at, old))(t)
		got := must(rotated.sealer.open(at, after[at]))(t)
		if !bytes.Equal(got, want) || bytes.Contains(contents, old[:16]) {
			t.Fatalf("%s has changed, or is still there under the old key", at.bytes())
		}
	}
}

func TestARotationThatFailsLeavesTheOldKey(t *testing.T) {
	db := newDatabase(t)
	address := db.path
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
