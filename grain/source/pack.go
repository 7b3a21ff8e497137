package source

import (
	"archive/tar"
	"bufio"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/torq-env/torq/grain/internal/gitmeta"
)

// Pack writes a snapshot of the working tree at dir to w, and returns its digest.
//
// It leaves out what git ignores, .git, .terraform, .terragrunt-cache, state files, sockets, pipes,
// devices, and the folders in exclude, which are absolute paths. It keeps run bits, empty folders
// and links that stay in the tree, making absolute ones relative. Of any other link it keeps only
// the name, for [Index.Outside]. It also keeps what git tells of the repository that dir is in: the
// commit, its latest history with the tags, the branch, and the remotes' addresses less credentials.
//
// A tree over [MaxSize] is refused with [ErrTooLarge], as a rule before anything is written.
func Pack(ctx context.Context, dir string, w io.Writer, exclude ...string) (digest string, err error) {
	t, err := listTree(ctx, dir, exclude)
	if err == nil {
		t.metadata = gitmeta.ReadAround(ctx, t.root)
		digest, err = t.write(ctx, w)
	}
	if err != nil {
		return "", fmt.Errorf("pack %s: %w", dir, err)
	}
	return digest, nil
}

// ScanDir returns the index of what [Pack] would write, without reading the files.
func ScanDir(ctx context.Context, dir string, exclude ...string) (Index, error) {
	t, err := listTree(ctx, dir, exclude)
	if err != nil {
		return Index{}, fmt.Errorf("list %s: %w", dir, err)
	}
	return t.index(), nil
}

func (t *tree) write(ctx context.Context, w io.Writer) (string, error) {
	buffered := bufio.NewWriterSize(w, 64<<10)
	// A snapshot is packed on the way to every launch, so speed counts for more than size.
	zipped, err := gzip.NewWriterLevel(buffered, gzip.BestSpeed)
	if err != nil {
		return "", err
	}
	sum := sha256.New()
	archive := tar.NewWriter(io.MultiWriter(&guard{ctx: ctx}, sum, zipped))
	buffer := make([]byte, 64<<10)
	for _, e := range t.entries {
		if err := t.writeEntry(archive, e, buffer); err != nil {
			return "", err
		}
	}
	if err := t.writeMetadata(archive); err != nil {
		return "", err
	}
	for _, finish := range []func() error{archive.Close, zipped.Close, buffered.Flush} {
		if err := finish(); err != nil {
			return "", err
		}
	}
	return hex.EncodeToString(sum.Sum(nil)), nil
}

func (t *tree) writeEntry(archive *tar.Writer, e entry, buffer []byte) error {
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
		if t.spool != nil {
			return t.writeSpooled(archive, header, e, buffer)
		}
		return t.writeFile(archive, header, buffer)
	}
	return archive.WriteHeader(header)
}

func (t *tree) writeMetadata(archive *tar.Writer) error {
	if t.metadata == nil {
		return nil
	}
	text := t.metadata.Encode()
	err := archive.WriteHeader(&tar.Header{
		Typeflag: tar.TypeReg, Name: metadataName, Size: int64(len(text)), Mode: 0o644, ModTime: time.Unix(0, 0), Format: tar.FormatPAX,
	})
	if err == nil {
		_, err = archive.Write(text)
	}
	return err
}

func (t *tree) writeFile(archive *tar.Writer, header *tar.Header, buffer []byte) error {
	// The file may have become a link or a pipe since it was listed.
	f, err := os.OpenFile(filepath.Join(t.root, header.Name), os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return unreadable(err)
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	changed := errors.New(header.Name + " changed while it was read; try again, or add it to .gitignore")
	if !info.Mode().IsRegular() {
		return changed
	}
	header.Typeflag, header.Size = tar.TypeReg, info.Size()
	if info.Mode()&0o100 == 0 {
		header.Mode = 0o644
	}
	if err := archive.WriteHeader(header); err != nil {
		return err
	}
	n, err := io.CopyBuffer(archive, io.LimitReader(f, header.Size), buffer)
	if err == nil && n < header.Size {
		return changed
	}
	return err
}

func (t *tree) writeSpooled(archive *tar.Writer, header *tar.Header, e entry, buffer []byte) error {
	header.Typeflag, header.Size = tar.TypeReg, e.length
	if !e.executable {
		header.Mode = 0o644
	}
	if err := archive.WriteHeader(header); err != nil {
		return err
	}
	_, err := io.CopyBuffer(archive, io.NewSectionReader(t.spool, e.offset, e.length), buffer)
	return err
}

// guard stops a stream that is cancelled or passes MaxSize.
type guard struct {
	ctx  context.Context
	size int64
}

func (g *guard) Write(p []byte) (int, error) {
	if g.size += int64(len(p)); g.size > MaxSize {
		return 0, ErrTooLarge
	}
	return len(p), g.ctx.Err()
}
