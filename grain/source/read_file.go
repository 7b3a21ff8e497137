package source

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"io/fs"
)

var errFound = errors.New("found")

// ReadFile returns at most limit bytes of one file. r is the snapshot that the index was made from.
func (x Index) ReadFile(r io.Reader, name string, limit int64) (content []byte, err error) {
	at := x.resolve(name)
	if at.kind != file {
		return nil, fmt.Errorf("read %s: %w", name, fs.ErrNotExist)
	}
	// The digest was checked for the index, so the rest of the archive can go unread.
	_, err = read(r, "", func(header *tar.Header, entry io.Reader) (err error) {
		if header.Name != at.path {
			return nil
		}
		if content, err = io.ReadAll(io.LimitReader(entry, limit)); err != nil {
			return err
		}
		return errFound
	})
	if !errors.Is(err, errFound) {
		return nil, fmt.Errorf("read %s: %w", name, err)
	}
	return content, nil
}
