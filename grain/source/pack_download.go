package source

import (
	"context"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/torq-env/torq/grain/internal/filerules"
	"github.com/torq-env/torq/grain/internal/gitmeta"
)

// PackDownload is [Pack] for code that a tool has fetched. No ignore rule holds there: whatever arrived is part of it.
func PackDownload(ctx context.Context, dir string, w io.Writer) (digest string, err error) {
	t := &tree{}
	if t.root, err = filepath.EvalSymlinks(dir); err != nil {
		return "", err
	}
	err = fs.WalkDir(os.DirFS(t.root), ".", func(name string, child fs.DirEntry, err error) error {
		e := entry{name: name}
		switch {
		case err != nil || name == ".":
			return err
		case filerules.IsGitName(child.Name()) && child.IsDir():
			return fs.SkipDir
		case filerules.IsGitName(child.Name()):
			return nil
		case child.IsDir():
			e.kind = folder
		case child.Type().IsRegular():
			e.kind = file
		case child.Type() == fs.ModeSymlink:
			e.kind = link
			e.target, err = t.readLink(name)
		default:
			return nil
		}
		t.entries = append(t.entries, e)
		return err
	})
	if err != nil {
		return "", err
	}
	if _, err := os.Lstat(filepath.Join(t.root, ".git")); err == nil {
		t.metadata = gitmeta.ReadWorktree(ctx, t.root, ".")
	}
	t.markEscapes()
	return t.write(ctx, w)
}

// UnpackDownload is [Unpack] for what [PackDownload] wrote. Only a clone becomes a git repository.
func UnpackDownload(r io.Reader, digest, dir string) error {
	w := newTreeWriter(func(name string) string { return filepath.Join(dir, name) })
	w.clonesOnly = true
	return unpack(r, digest, dir, w)
}
