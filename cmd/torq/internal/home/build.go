package home

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"
	goversion "github.com/hashicorp/go-version"
)

// Build tells one torq binary from another.
type Build struct {
	Version string `json:"version"`
	// Digest is the SHA-256 of the file.
	Digest   string    `json:"digest"`
	Modified time.Time `json:"modified"`
}

// Binary is a torq executable.
type Binary struct {
	Path    string
	Version string
}

// Replaces reports whether the binary is newer than a build. It compares versions if they differ, and otherwise the
// files.
func (b Binary) Replaces(running Build) bool {
	mine, mineErr := goversion.NewSemver(b.Version)
	theirs, theirsErr := goversion.NewSemver(running.Version)
	if mineErr == nil && theirsErr == nil && !mine.Equal(theirs) {
		return mine.GreaterThan(theirs)
	}
	if info, err := os.Stat(b.Path); err != nil || !info.ModTime().After(running.Modified) {
		return false
	}
	build, err := b.build()
	return err == nil && build.Digest != running.Digest
}

func (b Binary) build() (Build, error) {
	file, err := os.Open(b.Path)
	if err != nil {
		return Build{}, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return Build{}, err
	}
	digest := sha256.New()
	_, err = io.Copy(digest, file)
	return Build{Version: b.Version, Digest: fmt.Sprintf("%x", digest.Sum(nil)), Modified: info.ModTime()}, err
}

// CopyBinary copies the binary into the folder, in place of any other, and returns the copy's path. A
// server needs its binary for as long as it runs, and `go run` or an upgrade removes the original.
// No other server may be alive in the folder.
func (h Home) CopyBinary(b Binary) (path string, build Build, err error) {
	path = filepath.Join(h.path("bin"), "torq")
	if build, err = b.build(); err != nil {
		return "", build, fmt.Errorf("read torq's own binary: %w", err)
	}
	original, _ := os.Stat(b.Path)
	if kept, err := os.Stat(path); err == nil && os.SameFile(original, kept) {
		return path, build, nil
	}
	if err := errors.Join(os.MkdirAll(h.path("bin"), 0o700), copyBinary(b.Path, path), os.Chtimes(path, build.Modified, build.Modified)); err != nil {
		return "", build, fmt.Errorf("copy torq's binary into %s: %w", h, err)
	}
	return path, build, nil
}

func copyBinary(from, to string) error {
	original, err := os.Open(from)
	if err != nil {
		return err
	}
	defer original.Close()
	pending, err := renameio.NewPendingFile(to, renameio.WithTempDir(filepath.Dir(to)), renameio.WithStaticPermissions(0o700))
	if err != nil {
		return err
	}
	defer pending.Cleanup() //nolint:errcheck // nothing is left to clean after success
	if _, err := io.Copy(pending, original); err != nil {
		return err
	}
	return pending.CloseAtomicallyReplace()
}
