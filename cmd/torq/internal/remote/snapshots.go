package remote

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/google/renameio/v2"

	"github.com/torq-env/torq/cmd/torq/internal/link"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/source"
)

const (
	maxSnapshotBytes = 2 << 30
	maxSnapshotAge   = 7 * 24 * time.Hour
)

// cachingServer fetches a snapshot once. A runner asks only for those that its run names.
type cachingServer struct {
	*link.Link
	cache snapshotCache
}

func (s cachingServer) Snapshot(ctx context.Context, token, digest string) (io.ReadCloser, error) {
	archive, err := s.cache.open(digest, func(read func(io.Reader) error) error { return s.ReadSnapshot(ctx, token, digest, read) })
	if grain.IsDiskFull(err) {
		// Unless it is a refusal, the download is retried silently until the run times out.
		return nil, grain.Refuse("%v", err)
	}
	return archive, err
}

// snapshotCache needs no lock: files are renamed into place, and an open file stays readable after its removal.
type snapshotCache struct {
	dir      string
	maxBytes int64
}

var digestForm = regexp.MustCompile(`^[0-9a-f]{64}$`)

func (c snapshotCache) open(digest string, download func(read func(io.Reader) error) error) (io.ReadCloser, error) {
	if !digestForm.MatchString(digest) {
		return nil, grain.Refuse("%q is not the digest of a snapshot", digest)
	}
	path := filepath.Join(c.dir, digest)
	if file, err := os.Open(path); err == nil {
		// A damaged file would otherwise fail every run of its snapshot, the teardown too.
		if _, err = source.Scan(file, digest); err == nil {
			_, err = file.Seek(0, io.SeekStart)
		}
		if err == nil {
			_ = os.Chtimes(path, time.Time{}, time.Now())
			return file, nil
		}
		file.Close()
	}
	if err := os.MkdirAll(c.dir, 0o700); err != nil {
		return nil, err
	}
	pending, err := renameio.NewPendingFile(path, renameio.WithTempDir(c.dir), renameio.WithStaticPermissions(0o600))
	if err != nil {
		return nil, err
	}
	defer pending.Cleanup() //nolint:errcheck // nothing is left to clean after success
	err = download(func(archive io.Reader) error {
		copied := io.TeeReader(io.LimitReader(archive, 2*source.MaxSize), pending)
		if _, err := source.Scan(copied, digest); err != nil {
			return err
		}
		_, err := io.Copy(io.Discard, copied)
		return err
	})
	if err != nil {
		return nil, err
	}
	file, err := os.Open(pending.Name())
	if err != nil {
		return nil, err
	} else if err := pending.CloseAtomicallyReplace(); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	c.trim()
	return file, nil
}

// trim removes old snapshots, and the least recently used ones beyond maxBytes.
func (c snapshotCache) trim() {
	entries, _ := os.ReadDir(c.dir)
	var files []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	var size int64
	for _, file := range files {
		if size += file.Size(); size > c.maxBytes || time.Since(file.ModTime()) > maxSnapshotAge {
			_ = os.Remove(filepath.Join(c.dir, file.Name()))
		}
	}
}
