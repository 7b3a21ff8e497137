package providers

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/google/renameio/v2"
	"golang.org/x/mod/sumdb/dirhash"
	"golang.org/x/sync/singleflight"
	"golang.org/x/sys/unix"

	"github.com/torq-env/torq/grain/internal/process"
)

const (
	// A memo keeps the most recently used of each kind, up to these sizes.
	maxChecksumBytes = 64 << 10
	maxSchemaBytes   = 256 << 20
	// memoTimeout bounds a provider that never gives its schema.
	memoTimeout = 2 * time.Minute
)

// memoWork makes the runs that need the same entry share one computation.
var memoWork singleflight.Group

// Memo is a folder that remembers what is slow to find out about packages. Whoever can write to it is trusted.
type Memo string

// Checksum returns the h1 checksum of the package in dir. It is computed again whenever one of its files has changed.
func (m Memo) Checksum(ctx context.Context, dir string) (string, error) {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return "", err
	}
	before, err := fingerprint(dir)
	if err != nil {
		return "", err
	}
	file, err := m.entry(ctx, "checksums", before, maxChecksumBytes, func(_ context.Context, w io.Writer) error {
		checksum, err := dirhash.HashDir(dir, "", dirhash.Hash1)
		if after, _ := fingerprint(dir); err != nil {
			return err
		} else if after != before {
			return errors.New("the package is being changed")
		}
		_, err = io.WriteString(w, checksum)
		return err
	})
	if err != nil {
		return "", err
	}
	checksum, err := os.ReadFile(file)
	return string(checksum), err
}

// fingerprint differs after any change to a package, since no program can set a file's ctime.
func fingerprint(dir string) (text string, err error) {
	files, err := dirhash.DirFiles(dir, "")
	for _, name := range files {
		var stat unix.Stat_t
		err = errors.Join(err, unix.Stat(filepath.Join(dir, name), &stat))
		text += fmt.Sprintf("%q %d %d %d %d\n", name, stat.Dev, stat.Ino, stat.Size, stat.Ctim.Nano())
	}
	return text, err
}

// SchemaFile returns the file that has a package's schema under these variables. Where there is none yet, print writes it,
// from the executable that it is given.
func (m Memo) SchemaFile(ctx context.Context, pkg Package, variables process.Environ, print func(context.Context, string, io.Writer) error) (string, error) {
	checksum, err := m.Checksum(ctx, pkg.Dir)
	name, nameErr := executableIn(pkg.Dir, pkg.Source)
	if err := errors.Join(err, nameErr); err != nil {
		return "", err
	}
	return m.entry(ctx, "schemas", fmt.Sprintf("%q %q %q", checksum, name, variables.List()), maxSchemaBytes, func(ctx context.Context, w io.Writer) error {
		return print(ctx, filepath.Join(pkg.Dir, name), w)
	})
}

// entry returns the file for a key, which write fills if it is missing.
func (m Memo) entry(ctx context.Context, kind, key string, maxBytes int64, write func(context.Context, io.Writer) error) (string, error) {
	dir := filepath.Join(string(m), kind)
	file := filepath.Join(dir, fmt.Sprintf("%x", sha256.Sum256([]byte(key))))
	filled := memoWork.DoChan(file, func() (any, error) {
		if now := time.Now(); os.Chtimes(file, now, now) == nil {
			return file, nil
		} else if err := os.MkdirAll(dir, 0o755); err != nil {
			return file, err
		}
		pending, err := renameio.NewPendingFile(file, renameio.WithTempDir(dir), renameio.WithPermissions(0o644))
		if err != nil {
			return file, err
		}
		defer func() { _ = pending.Cleanup() }()
		// Other runs may be waiting for it too.
		ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), memoTimeout)
		defer stop()
		if err := write(ctx, pending); err != nil {
			return file, err
		}
		defer keepNewest(dir, maxBytes)
		return file, pending.CloseAtomicallyReplace()
	})
	select {
	case result := <-filled:
		return file, result.Err
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
}

func keepNewest(dir string, maxBytes int64) {
	entries, _ := os.ReadDir(dir)
	var files []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, info := range files {
		maxBytes -= info.Size()
		if maxBytes < 0 {
			_ = os.Remove(filepath.Join(dir, info.Name()))
		}
	}
}
