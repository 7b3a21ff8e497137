package tool

import (
	"archive/zip"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// save downloads a binary, bare or in a zip, to the path to. It must match sums, which is in sha256sum's format.
func (d downloader) save(ctx context.Context, address, sums, to string, progress progressFunc) error {
	asset, want := path.Base(address), ""
	for line := range strings.Lines(sums) {
		if fields := strings.Fields(line); len(fields) == 2 && strings.TrimPrefix(fields[1], "*") == asset {
			want = fields[0]
		}
	}
	if want == "" {
		return fmt.Errorf("the release's SHA256SUMS does not list %s", asset)
	}

	f, err := os.Create(to + ".download")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	sum := sha256.New()
	err = d.copy(ctx, io.MultiWriter(f, sum), address, progress)
	if err := errors.Join(err, f.Close()); err != nil {
		return err
	}
	if got := hex.EncodeToString(sum.Sum(nil)); !strings.EqualFold(got, want) {
		return fmt.Errorf("checksum mismatch: %s has SHA-256 %s, but the release's SHA256SUMS says %s", asset, got, want)
	}
	if path.Ext(asset) != ".zip" {
		return os.Rename(f.Name(), to)
	}
	if err := unzip(f.Name(), to); err != nil {
		return fmt.Errorf("unpack %s: %w", asset, err)
	}
	return nil
}

// unzip extracts the file that has to's base name.
func unzip(archive, to string) error {
	zipped, err := zip.OpenReader(archive)
	if err != nil {
		return err
	}
	defer zipped.Close()
	from, err := zipped.Open(filepath.Base(to))
	if err != nil {
		return err
	}
	defer from.Close()
	f, err := os.Create(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(f, from)
	return errors.Join(err, f.Close())
}
