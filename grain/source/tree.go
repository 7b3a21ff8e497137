package source

import (
	"archive/tar"
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/torq-env/torq/grain/internal/gitmeta"
)

const (
	tarBlock = 512
	// maxExcess is how many more entries are listed once a tree is too large, to learn which folders to blame without
	// walking a whole disk.
	maxExcess = 50_000
)

type entry struct {
	name       string // a slash path from the root
	kind       kind
	target     string // of a link
	withheld   string // why a commit's file is left out
	length     int64
	offset     int64 // in a Builder's temporary file
	executable bool
}

// size is what the entry takes in the tar, with its header.
func (e entry) size() int64 { return tarBlock + (e.length+tarBlock-1)/tarBlock*tarBlock }

// tree lists what a snapshot will hold.
type tree struct {
	entries []entry
	size    int64
	excess  int // how many entries did not fit
}

func (t *tree) add(e entry) {
	t.entries = append(t.entries, e)
	t.size += e.size()
	if t.Room() < 0 {
		t.excess++
	}
}

// Room returns how many more bytes fit, given that two blocks end a tar. It is negative once the tree is too large.
func (t *tree) Room() int64 { return MaxSize - 2*tarBlock - t.size }

// Done reports that the tree is too large, and that enough was added to say which folders are to blame.
func (t *tree) Done() bool { return t.excess > maxExcess }

// finish refuses a tree that is too large, and marks the links that leave it, alone or by way of other links.
func (t *tree) finish(advice string) error {
	if t.Room() < 0 {
		return fmt.Errorf("%w; the largest parts are %s%s", ErrTooLarge, t.largest(), advice)
	}
	index := t.index()
	for i, e := range t.entries {
		if e.kind != link {
			continue
		}
		if end := index.resolve(e.name); end.kind == outside {
			t.entries[i] = entry{name: e.name, kind: outside, withheld: end.withheld}
		}
	}
	return nil
}

func (t *tree) index() Index {
	index := newIndex()
	for _, e := range t.entries {
		index.add(e)
	}
	return index
}

// largest names the largest top-level folders and files. If nine tenths of a folder are in one folder below it, that is
// named instead.
func (t *tree) largest() string {
	sizes := map[string]int64{}
	suffix := map[string]string{}
	for _, e := range t.entries {
		if e.kind == folder {
			suffix[e.name] = "/"
		}
		for name := e.name; name != "."; name = path.Dir(name) {
			sizes[name] += e.size()
		}
	}
	names := slices.SortedFunc(maps.Keys(sizes), func(a, b string) int {
		return cmp.Or(cmp.Compare(sizes[b], sizes[a]), cmp.Compare(a, b))
	})
	var parts []string
	for _, top := range names {
		if len(parts) == 5 || len(parts) > 0 && sizes[top] < 1<<20 {
			break
		}
		if strings.Contains(top, "/") {
			continue
		}
		culprit := top
		for _, name := range names {
			if sizes[name] < sizes[top]/10*9 {
				break
			}
			if suffix[name] != "" && strings.HasPrefix(name, culprit+"/") {
				culprit = name
			}
		}
		parts = append(parts, fmt.Sprintf("%s%s (%d MiB)", culprit, suffix[culprit], sizes[culprit]>>20))
	}
	return strings.Join(parts, ", ")
}

// opener returns a file's content, and may update its entry.
type opener func(*entry) (io.ReadCloser, error)

// write writes the snapshot, and returns its digest.
func (t *tree) write(ctx context.Context, w io.Writer, metadata *gitmeta.Metadata, open opener) (string, error) {
	buffered := bufio.NewWriterSize(w, 64<<10)
	// A snapshot is packed for every launch, so speed matters more than size.
	zipped, _ := gzip.NewWriterLevel(buffered, gzip.BestSpeed) // only a wrong level fails
	sum := sha256.New()
	archive := tar.NewWriter(io.MultiWriter(&limitWriter{ctx: ctx}, sum, zipped))
	buffer := make([]byte, 64<<10)
	for _, e := range t.entries {
		if err := e.write(archive, open, buffer); err != nil {
			return "", err
		}
	}
	if metadata != nil {
		text := metadata.Encode()
		open := func(*entry) (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(text)), nil }
		if err := (entry{name: metadataName, kind: file, length: int64(len(text))}).write(archive, open, buffer); err != nil {
			return "", err
		}
	}
	for _, finish := range []func() error{archive.Close, zipped.Close, buffered.Flush} {
		if err := finish(); err != nil {
			return "", err
		}
	}
	return hex.EncodeToString(sum.Sum(nil)), nil
}

func (e entry) write(archive *tar.Writer, open opener, buffer []byte) error {
	if e.kind != file {
		return archive.WriteHeader(e.header())
	}
	content, err := open(&e)
	if err != nil {
		return err
	}
	defer content.Close()
	if err := archive.WriteHeader(e.header()); err != nil {
		return err
	}
	n, err := io.CopyBuffer(archive, io.LimitReader(content, e.length), buffer)
	if err == nil && n < e.length {
		return e.changed()
	}
	return err
}

func (e entry) header() *tar.Header {
	header := &tar.Header{Name: e.name, Mode: 0o755, ModTime: time.Unix(0, 0), Format: tar.FormatPAX}
	switch e.kind {
	case folder:
		header.Typeflag, header.Name = tar.TypeDir, e.name+"/"
	case link:
		header.Typeflag, header.Linkname = tar.TypeSymlink, e.target
	case outside:
		header = &tar.Header{Typeflag: tar.TypeXGlobalHeader, PAXRecords: map[string]string{outsideRecord: e.name}}
		if e.withheld != "" {
			header.PAXRecords[withheldRecord] = e.withheld
		}
	default:
		header.Typeflag, header.Size = tar.TypeReg, e.length
		if !e.executable {
			header.Mode = 0o644
		}
	}
	return header
}

func (e entry) changed() error {
	return errors.New(e.name + " changed while it was read; try again, or add it to .gitignore")
}

// limitWriter fails once ctx ends or more than MaxSize is written.
type limitWriter struct {
	ctx  context.Context
	size int64
}

func (w *limitWriter) Write(p []byte) (int, error) {
	if w.size += int64(len(p)); w.size > MaxSize {
		return 0, ErrTooLarge
	}
	return len(p), w.ctx.Err()
}
