package store

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"testing"
	"testing/iotest"
)

func readAll(r io.Reader) error { return errOf(io.Copy(io.Discard, r)) }

func randomBytes(size int) []byte {
	data := make([]byte, size)
	rand.Read(data)
	return data
}

func (db database) holds(digest string, want []byte) {
	db.t.Helper()
	archive := must(db.Snapshot(db.t.Context(), digest))(db.t)
	got := must(io.ReadAll(archive))(db.t)
	if !bytes.Equal(got, want) {
		db.t.Fatalf("read %d bytes that are not the %d stored", len(got), len(want))
	}
}

func TestSnapshotsOfAnySizeComeBackWhole(t *testing.T) {
	db := newDatabase(t)
	// What the check does not read is part of the archive too.
	peek := func(r io.Reader) error { return errOf(io.CopyN(io.Discard, r, 1)) }
	for _, size := range []int{1, chunkSize, chunkSize + 1, 2*chunkSize + 17} {
		digest, archive := NewID(), randomBytes(size)
		check(t, db.AddSnapshot(t.Context(), digest, bytes.NewReader(archive), peek, now))
		db.holds(digest, archive)
	}
}

func TestABrokenUploadLeavesNothing(t *testing.T) {
	db := newDatabase(t)
	archive, broken := randomBytes(chunkSize+100), errors.New("broken")
	cut := io.MultiReader(bytes.NewReader(archive), iotest.ErrReader(broken))
	failsWith(t, db.AddSnapshot(t.Context(), "digest", cut, readAll, now), broken)

	disapprove := func(r io.Reader) error { return errors.Join(readAll(r), broken) }
	failsWith(t, db.AddSnapshot(t.Context(), "digest", bytes.NewReader(archive), disapprove, now), broken)

	ctx, hangUp := context.WithCancel(t.Context())
	leave := func(r io.Reader) error {
		defer hangUp()
		return readAll(r)
	}
	failsWith(t, db.AddSnapshot(ctx, "digest", bytes.NewReader(archive), leave, now), context.Canceled)

	equal(t, db.rows("snapshot_chunks"), 0)
	failsWith(t, errOf(db.Snapshot(t.Context(), "digest")), ErrNotFound)
}

// One tree may be compressed in two ways, so two uploads of one digest need not be the same bytes.
func TestRacingUploadsDoNotMix(t *testing.T) {
	db := newDatabase(t)
	slow, quick := randomBytes(2*chunkSize), randomBytes(chunkSize+1)
	overtaken := func(r io.Reader) error {
		check(t, errOf(io.CopyN(io.Discard, r, chunkSize)))
		equal(t, db.rows("snapshot_chunks"), 1)
		equal(t, read(db, func(tx *Tx) (bool, error) { return tx.hasSnapshot("digest") }), false)
		return db.AddSnapshot(t.Context(), "digest", bytes.NewReader(quick), readAll, now)
	}
	check(t, db.AddSnapshot(t.Context(), "digest", bytes.NewReader(slow), overtaken, now))
	db.holds("digest", quick)
	equal(t, db.rows("snapshot_chunks"), 2)
}
