package source

import (
	"archive/tar"
	"bufio"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"

	"github.com/torq-env/torq/grain/internal/filerules"
	"github.com/torq-env/torq/grain/internal/gitmeta"
	"github.com/torq-env/torq/grain/shortlist"
)

// Scan reads a snapshot to its end and returns its index. It fails with [ErrTooLarge] past
// [MaxSize], and with [ErrInvalid] unless the digest is right and every entry is safe to unpack.
func Scan(r io.Reader, digest string) (Index, error) {
	c, err := read(r, digest, func(*tar.Header, io.Reader) error { return nil })
	if err != nil {
		return Index{}, fmt.Errorf("read snapshot %.12s: %w", digest, err)
	}
	return c.index, nil
}

// Walk is [Scan], but calls visit for each folder, file and link, and returns a digest of the git metadata. What
// visit saw can be trusted only if there is no error.
func Walk(r io.Reader, digest string, visit func(header *tar.Header, content io.Reader) error) (gitDigest string, err error) {
	c, err := read(r, digest, visit)
	if err != nil {
		return "", fmt.Errorf("read snapshot %.12s: %w", digest, err)
	}
	return c.metadataDigest, nil
}

// read checks a snapshot, and calls visit for each folder, file and link whose name is safe. Link targets and the
// digest are known to be good only once it has returned.
func read(r io.Reader, digest string, visit func(*tar.Header, io.Reader) error) (*checker, error) {
	// Data that does not compress grows a little.
	input := &limitReader{r: r, left: MaxSize + MaxSize>>6}
	unzipped, err := gzip.NewReader(bufio.NewReaderSize(input, 64<<10))
	if err != nil {
		return nil, classify(err, input)
	}
	sum := sha256.New()
	stream := &limitReader{r: io.TeeReader(unzipped, sum), left: MaxSize}
	archive := tar.NewReader(stream)
	c := &checker{index: newIndex()}
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, classify(err, input)
		}
		content := &limitReader{r: archive, left: MaxSize}
		if header.Name == metadataName && header.Typeflag == tar.TypeReg && c.metadata == nil {
			if c.metadata, c.metadataDigest, err = gitmeta.Decode(content); err != nil {
				err = fmt.Errorf("%w: its facts from git cannot be used: %.200s", ErrInvalid, err.Error())
			}
		} else if err = c.add(header); err == nil && header.Typeflag != tar.TypeXGlobalHeader {
			err = visit(header, content)
		}
		if content.err != nil {
			return nil, classify(content.err, input)
		} else if err != nil {
			return nil, err
		}
	}
	if _, err := io.Copy(io.Discard, stream); err != nil {
		return nil, classify(err, input)
	}
	if got := hex.EncodeToString(sum.Sum(nil)); got != digest {
		return nil, fmt.Errorf("%w: its digest is %s, not %.64q", ErrInvalid, got, digest)
	}
	for _, name := range c.links {
		if c.index.Outside(name) {
			return nil, fmt.Errorf("%w: the link %q leaves the tree or never ends", ErrInvalid, name)
		}
	}
	return c, nil
}

// classify tells a bad snapshot from a failure to download it, which may be worth a retry.
func classify(err error, input *limitReader) error {
	switch {
	case input.err != nil:
		return input.err
	case errors.Is(err, ErrTooLarge):
		return err
	}
	return fmt.Errorf("%w: it is not a whole gzipped tar: %w", ErrInvalid, err)
}

// limitReader limits a reader and remembers why it failed.
type limitReader struct {
	r    io.Reader
	left int64
	err  error
}

func (m *limitReader) Read(p []byte) (int, error) {
	n, err := m.r.Read(p)
	if m.left -= int64(n); m.left < 0 {
		n, err = 0, ErrTooLarge
	}
	if err != nil && err != io.EOF {
		m.err = err
	}
	return n, err
}

// checker builds an index from the entries that it finds safe.
type checker struct {
	index Index
	links []string
	size  int64 // as declared, which for a sparse file is more than the stream holds

	metadata       *gitmeta.Metadata // nil in a snapshot that has none
	metadataDigest string
}

func (c *checker) add(header *tar.Header) error {
	e := entry{name: header.Name}
	switch header.Typeflag {
	case tar.TypeDir:
		e.name, e.kind = strings.TrimSuffix(e.name, "/"), folder
	case tar.TypeReg:
		e.kind = file
	case tar.TypeSymlink:
		e.kind, e.target = link, header.Linkname
		c.links = append(c.links, e.name)
	case tar.TypeXGlobalHeader:
		e = entry{name: header.PAXRecords[outsideRecord], kind: outside, withheld: header.PAXRecords[withheldRecord]}
	}
	if header.Size > MaxSize-c.size {
		return ErrTooLarge
	}
	c.size += max(header.Size, 0)

	var problem string
	switch {
	case e.kind == missing:
		problem = "is not a file, a folder or a symbolic link"
	case len(e.name) > filerules.MaxPath || slices.ContainsFunc(strings.Split(e.name, "/"), filerules.UnsafeName):
		problem = "is not a plain path in the tree"
	case e.kind == link && (e.target == "" || len(e.target) > filerules.MaxPath):
		problem = "has no usable target"
	case !c.index.add(e):
		problem = "comes twice, or is not in a folder that came before it"
	default:
		return nil
	}
	return fmt.Errorf("%w: %.200q %s", ErrInvalid, e.name, problem)
}

var errFound = errors.New("found")

// ReadFiles returns at most limit bytes of each named file, in one pass over the snapshot that the index was made from.
// Names that lead to one file share its bytes.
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
