package source

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/torq-env/torq/grain/internal/shortlist"
)

var errFound = errors.New("found")

// ReadFile returns at most limit bytes of one file. r is the snapshot that the index was made from.
func (x Index) ReadFile(r io.Reader, name string, limit int64) ([]byte, error) {
	contents, err := x.ReadFiles(r, []string{name}, limit)
	return contents[name], err
}

// ReadFiles is [Index.ReadFile] for many files, in one pass. Names that lead to one file share its bytes.
func (x Index) ReadFiles(r io.Reader, names []string, limit int64) (map[string][]byte, error) {
	unread := map[string][]string{}
	for _, name := range names {
		at := x.resolve(name)
		if at.kind != file {
			return nil, fmt.Errorf("read %s: %w", name, fs.ErrNotExist)
		}
		unread[at.path] = append(unread[at.path], name)
	}
	contents := make(map[string][]byte, len(names))
	if len(names) == 0 {
		return contents, nil
	}
	// The digest was checked for the index, so the rest of the archive can go unread.
	_, err := read(r, "", func(header *tar.Header, entry io.Reader) error {
		if unread[header.Name] == nil {
			return nil
		}
		content, err := io.ReadAll(io.LimitReader(entry, limit))
		for _, name := range unread[header.Name] {
			contents[name] = content
		}
		if delete(unread, header.Name); err == nil && len(unread) == 0 {
			return errFound
		}
		return err
	})
	if !errors.Is(err, errFound) {
		return nil, fmt.Errorf("read %s: %w", shortlist.Of(names), err)
	}
	return contents, nil
}
