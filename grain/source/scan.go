package source

import (
	"archive/tar"
	"bufio"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"

	"github.com/torq-env/torq/grain/internal/filerules"
	"github.com/torq-env/torq/grain/internal/gitmeta"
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
	c, err := read(r, digest, func(header *tar.Header, content io.Reader) error {
		if header.Typeflag == tar.TypeXGlobalHeader {
			return nil
		}
		return visit(header, content)
	})
	if err != nil {
		return "", fmt.Errorf("read snapshot %.12s: %w", digest, err)
	}
	return c.metadataDigest, nil
}

// read checks a snapshot, and calls visit for each entry whose name is safe. Link targets and the
// digest are known to be good only once it has returned.
func read(r io.Reader, digest string, visit func(*tar.Header, io.Reader) error) (*checker, error) {
	// What does not compress grows a little.
	input := &meter{r: r, left: MaxSize + MaxSize>>6}
	unzipped, err := gzip.NewReader(bufio.NewReaderSize(input, 64<<10))
	if err != nil {
		return nil, blame(err, input)
	}
	sum := sha256.New()
	stream := &meter{r: io.TeeReader(unzipped, sum), left: MaxSize}
	archive := tar.NewReader(stream)
	c := &checker{index: Index{root: newFolder()}}
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, blame(err, input)
		}
		content := &meter{r: archive, left: MaxSize}
		if header.Name == metadataName && header.Typeflag == tar.TypeReg && c.metadata == nil {
			if c.metadata, c.metadataDigest, err = gitmeta.Decode(content); err != nil {
				err = fmt.Errorf("%w: its facts from git cannot be used: %.200s", ErrInvalid, err.Error())
			}
		} else if err = c.add(header); err == nil {
			err = visit(header, content)
		}
		if content.err != nil {
			return nil, blame(content.err, input)
		} else if err != nil {
			return nil, err
		}
	}
	if _, err := io.Copy(io.Discard, stream); err != nil {
		return nil, blame(err, input)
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

// blame tells a bad snapshot from a failure to fetch it, which may be worth another try.
func blame(err error, input *meter) error {
	switch {
	case input.err != nil:
		return input.err
	case errors.Is(err, ErrTooLarge):
		return err
	default:
		return fmt.Errorf("%w: it is not a whole gzipped tar: %w", ErrInvalid, err)
	}
}

// meter limits a reader and remembers why it failed.
type meter struct {
	r    io.Reader
	left int64
	err  error
}

func (m *meter) Read(p []byte) (int, error) {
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
	name, k, detail := header.Name, missing, header.Linkname
	switch header.Typeflag {
	case tar.TypeDir:
		name, k = strings.TrimSuffix(name, "/"), folder
	case tar.TypeReg:
		k = file
	case tar.TypeSymlink:
		k = link
		c.links = append(c.links, name)
	case tar.TypeXGlobalHeader:
		name, k, detail = header.PAXRecords[outsideRecord], outside, header.PAXRecords[withheldRecord]
	}
	if header.Size > MaxSize-c.size {
		return ErrTooLarge
	}
	c.size += max(header.Size, 0)

	var fault string
	switch {
	case k == missing:
		fault = "is not a file, a folder or a symbolic link"
	case len(name) > filerules.MaxPath || slices.ContainsFunc(strings.Split(name, "/"), filerules.UnsafeName):
		fault = "is not a plain path in the tree"
	case k == link && (header.Linkname == "" || len(header.Linkname) > filerules.MaxPath):
		fault = "has no usable target"
	case !c.index.add(name, k, detail):
		fault = "comes twice, or is not in a folder that came before it"
	default:
		return nil
	}
	return fmt.Errorf("%w: %.200q %s", ErrInvalid, name, fault)
}
