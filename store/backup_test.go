package store

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/riverqueue/river"

	"github.com/torq-env/torq/store/storetest"
)

func sqliteAddress(t testing.TB) string { return filepath.Join(t.TempDir(), "torq.db") }

func backUp(t *testing.T, address string) []byte {
	t.Helper()
	var file bytes.Buffer
	check(t, errOf(WriteBackup(t.Context(), address, &file)))
	return file.Bytes()
}

func restore(t *testing.T, address string, file []byte) error {
	return errOf(Restore(t.Context(), address, key, bytes.NewReader(file)))
}

func unzip(t *testing.T, file []byte) string {
	t.Helper()
	unzipped, err := gzip.NewReader(bytes.NewReader(file))
	check(t, err)
	text, err := io.ReadAll(unzipped)
	check(t, err)
	return string(text)
}

func edit(t *testing.T, file []byte, old, replacement string) []byte {
	t.Helper()
	text := unzip(t, file)
	equal(t, strings.Contains(text, old), true)
	var edited bytes.Buffer
	zipped := gzip.NewWriter(&edited)
	check(t, errOf(io.WriteString(zipped, strings.Replace(text, old, replacement, 1))))
	check(t, zipped.Close())
	return edited.Bytes()
}

// records is a backup's lines, less its header and what a restore adds.
func records(t *testing.T, file []byte) []string {
	t.Helper()
	lines := slices.DeleteFunc(strings.Split(unzip(t, file), "\n")[1:], func(line string) bool { return strings.Contains(line, `"backup_restored"`) })
	slices.Sort(lines)
	return lines
}

func says(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got the error %v, want one with %q", err, text)
	}
}

func TestHeavy_ABackupMovesEveryRecordBetweenDatabases(t *testing.T) {
	t.Parallel()
	db := openAt(t, sqliteAddress(t))
	run := db.fill()
	jobs, err := db.NewJobs(&river.Config{})
	check(t, err)
	db.write(func(tx *Tx) error {
		return tx.Enqueue(jobs, jobArgs{&pendingJob{Kind: "delivery", Args: []byte(`{"webhook":"w1"}`)}})
	})
	file := backUp(t, db.path)
	want := records(t, file)
	equal(t, slices.Contains(want, `{"job":{"kind":"delivery","queue":"default","args":{"webhook":"w1"},"tries_left":25}}`), true)

	for _, address := range []string{storetest.Postgres(t), sqliteAddress(t)} {
		restored, err := Restore(t.Context(), address, key, bytes.NewReader(file))
		check(t, err)
		equal(t, fmt.Sprint(len(restored.Live), restored.Busy), "1 [name-e1]")
		file = backUp(t, address)
		equal(t, slices.Equal(records(t, file), want), true)
		equal(t, string(read(openAt(t, address), func(tx *Tx) ([]byte, error) { return tx.StateData(run.InstanceID, 1) })), "state")
	}
}

// meddler changes the database whenever a part of its backup is written.
type meddler struct {
	bytes.Buffer
	db      database
	changes int
}

func (m *meddler) Write(p []byte) (int, error) {
	if m.changes++; m.changes < 4 {
		m.db.create(fmt.Sprint("late", m.changes))
	}
	return m.Buffer.Write(p)
}

func TestABackupIsOneMomentAndHoldsUpNoWriter(t *testing.T) {
	t.Parallel()
	address := storetest.Address(t)
	db := openAt(t, address)
	db.fill()
	before, file := backUp(t, address), &meddler{db: db}
	check(t, errOf(WriteBackup(t.Context(), address, file)))
	equal(t, db.rows("environments"), 4)
	equal(t, slices.Equal(records(t, file.Bytes()), records(t, before)), true)
}

func TestAnOlderBackupIsLoadedAtItsOwnSchema(t *testing.T) {
	t.Parallel()
	address := storetest.Address(t)
	older := sqliteAddress(t)
	check(t, withExclusiveStore(t.Context(), older, "make", key, func(s *Store) error {
		check(t, s.migrate(t.Context(), 1))
		return s.Write(t.Context(), func(tx *Tx) error {
			check(t, tx.checkKey())
			return tx.AddSpace("kept")
		})
	}))
	file := backUp(t, older)
	equal(t, strings.Contains(unzip(t, backUp(t, older)), `"schema":1,`), true)
	check(t, restore(t, address, file))
	equal(t, read(openAt(t, address), (*Tx).Spaces), []string{"default", "kept"})
}

func TestARestoreIsAllOrNothing(t *testing.T) {
	t.Parallel()
	address := storetest.Address(t)
	source := openAt(t, sqliteAddress(t))
	source.fill()
	file := backUp(t, source.path)
	flipped := bytes.Clone(file)
	flipped[len(file)/2] ^= 1
	for _, bad := range []struct {
		file []byte
		says string
	}{
		{nil, "no backup"},
		{[]byte("SQLite format 3"), "no backup"},
		{file[:len(file)-1], "damaged or cut short"},
		{flipped, "damaged or cut short"},
		{edit(t, file, `{"end":true}`, ``), "damaged or cut short"},
		{edit(t, file, `"table":"logs"`, `"table":"river_job"`), "no table of torq"},
		{edit(t, file, `["default","{}",0,0,0]`, `["default","{}",0,0,0,1]`), "6 values for 5 columns"},
		{edit(t, file, `"torq_backup":1`, `"torq_backup":2`), "a newer torq wrote it"},
		{edit(t, file, `"schema":`, `"schema":99`), "a newer torq wrote it"},
	} {
		says(t, restore(t, address, bad.file), bad.says)
		failsWith(t, errOf(WriteBackup(t.Context(), address, io.Discard)), ErrEmpty)
	}
	says(t, errOf(Restore(t.Context(), address, otherKey, bytes.NewReader(file))), "another key")

	check(t, restore(t, address, file))
	says(t, restore(t, address, file), "it holds records")
	equal(t, slices.Equal(records(t, backUp(t, address)), records(t, file)), true)
}
