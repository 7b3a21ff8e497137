package kept

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/protocol"
	"github.com/torq-env/torq/grain/source"
	"github.com/torq-env/torq/grain/workspace"
)

// Packages moves folders between a run and the server, as snapshots.
type Packages struct {
	Host workspace.Host
	// Dir is a private folder outside the run's tree, for the archives.
	Dir string
}

// Pack makes a snapshot of dir for Keep, and returns its digest.
func (p Packages) Pack(ctx context.Context, dir string) (string, error) {
	if err := os.MkdirAll(p.Dir, 0o700); err != nil {
		return "", err
	}
	archive, err := os.CreateTemp(p.Dir, "packing-")
	if err != nil {
		return "", err
	}
	digest, err := source.PackDownload(ctx, dir, archive)
	if err := errors.Join(err, archive.Close()); err != nil {
		return "", err
	}
	return digest, os.Rename(archive.Name(), p.archive(digest))
}

// Unpack puts a package in the place of whatever dir holds.
func (p Packages) Unpack(ctx context.Context, digest, dir string) (err error) {
	var archive io.ReadCloser
	if archive, err = os.Open(p.archive(digest)); err != nil {
		archive, err = p.Host.Snapshot(ctx, digest)
	}
	if err != nil {
		return fmt.Errorf("fetch the stored remote code: %w", err)
	}
	defer archive.Close()
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	return source.UnpackDownload(archive, digest, dir)
}

// Keep has the server record the run's code, and uploads the packages that it lacks.
func (p Packages) Keep(ctx context.Context, code grain.Code) error {
	for {
		missing, err := protocol.KeepCode.Ask(ctx, p.Host, code)
		for _, digest := range missing {
			if err = p.put(ctx, digest); err != nil {
				break
			}
		}
		if err != nil {
			return fmt.Errorf("store the remote code: %w", err)
		} else if len(missing) == 0 {
			return nil
		}
	}
}

func (p Packages) put(ctx context.Context, digest string) error {
	archive, err := os.Open(p.archive(digest))
	if err != nil {
		return err
	}
	defer archive.Close()
	open := func() io.Reader { return io.NewSectionReader(archive, 0, math.MaxInt64) }
	return protocol.PutSnapshot.Send(ctx, p.Host, protocol.Upload{Digest: digest, Open: open})
}

func (p Packages) archive(digest string) string {
	return filepath.Join(p.Dir, filepath.Base(digest)+".tar.gz")
}
