package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/torq-env/torq/grain/internal/filerules"
	"github.com/torq-env/torq/grain/internal/gitmeta"
	"github.com/torq-env/torq/grain/internal/gitrepo"
)

// Pack writes a snapshot of the working tree at dir to w, and returns its digest.
//
// It leaves out what git ignores, .git, .terraform, .terragrunt-cache, state files, sockets, pipes, devices, and the
// folders in exclude, which are absolute paths. It keeps executable bits, empty folders and links that stay in the
// tree, making absolute ones relative. Of any other link it keeps only the name, for [Index.Outside]. It also keeps
// metadata of the git repository that dir is in: the commit, recent history and tags, the branch, and the remotes'
// addresses without credentials.
//
// A tree over [MaxSize] is refused with [ErrTooLarge], usually before anything is written.
func Pack(ctx context.Context, dir string, w io.Writer, exclude ...string) (digest string, err error) {
	t, err := listDisk(ctx, dir, filerules.IgnoreAbove, ignoreAdvice, exclude...)
	if err == nil {
		digest, err = t.write(ctx, w, gitmeta.ReadWorktree(ctx, t.root), t.open)
	}
	if err != nil {
		return "", fmt.Errorf("pack %s: %w", dir, err)
	}
	return digest, nil
}

// ScanDir returns the index of what [Pack] would write, without reading the files.
func ScanDir(ctx context.Context, dir string, exclude ...string) (Index, error) {
	t, err := listDisk(ctx, dir, filerules.IgnoreAbove, ignoreAdvice, exclude...)
	if err != nil {
		return Index{}, fmt.Errorf("list %s: %w", dir, err)
	}
	return t.index(), nil
}

// PackDownload is [Pack] for code that a tool has downloaded. It leaves out only .git, and keeps git metadata only if
// dir is itself a clone.
func PackDownload(ctx context.Context, dir string, w io.Writer) (digest string, err error) {
	t, err := listDisk(ctx, dir, filerules.IgnoreNothing, "")
	if err != nil {
		return "", err
	}
	var metadata *gitmeta.Metadata
	if gitrepo.IsRoot(t.root) {
		metadata = gitmeta.ReadWorktree(ctx, t.root)
	}
	return t.write(ctx, w, metadata, t.open)
}

// diskTree is a tree whose files are on disk.
type diskTree struct {
	tree
	root     string // absolute, with no link in it
	excluded []fs.FileInfo
}

const ignoreAdvice = "; add what the blueprint does not need to .gitignore"

// listDisk lists what the rules for dir keep. advice ends the error for a tree that is too large.
func listDisk(ctx context.Context, dir string, rulesFor filerules.Finder, advice string, exclude ...string) (*diskTree, error) {
	root, err := filepath.Abs(dir)
	if err == nil {
		root, err = filepath.EvalSymlinks(root)
	}
	if err != nil {
		return nil, err
	}
	t := &diskTree{root: root}
	for _, name := range exclude {
		if info, err := os.Stat(name); err == nil {
			t.excluded = append(t.excluded, info)
		}
	}
	rules, err := rulesFor(root)
	if err != nil {
		return nil, err
	}
	if err := t.list(ctx, ".", rules); err != nil {
		return nil, err
	}
	return t, t.finish(advice)
}

func (t *diskTree) list(ctx context.Context, dir string, rules filerules.Ignore) error {
	onDisk := filepath.Join(t.root, dir)
	children, err := os.ReadDir(onDisk)
	if err != nil {
		return unreadable(err)
	}
	if rules, err = rules.Load(onDisk); err != nil {
		return unreadable(err)
	}
	for _, child := range children {
		if t.Done() || ctx.Err() != nil {
			break
		}
		below := rules.Descend(child.Name(), child.IsDir())
		kept, err := below.Keeps(ctx)
		if err != nil {
			return err
		} else if !kept {
			continue
		}
		// A file may vanish during the walk, as an editor's scratch file does.
		err = t.addChild(ctx, path.Join(dir, child.Name()), child, below)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return ctx.Err()
}

func (t *diskTree) addChild(ctx context.Context, name string, child fs.DirEntry, rules filerules.Ignore) error {
	info, err := child.Info()
	switch {
	case err != nil:
		return unreadable(err)
	case slices.ContainsFunc(t.excluded, func(other fs.FileInfo) bool { return os.SameFile(info, other) }):
	case info.IsDir():
		t.add(entry{name: name, kind: folder})
		return t.list(ctx, name, rules)
	case info.Mode().IsRegular():
		t.add(entry{name: name, kind: file, length: info.Size()})
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := t.readLink(name)
		if err != nil {
			return err
		}
		t.add(entry{name: name, kind: link, target: target})
	}
	return nil
}

// readLink returns a link's target. If that leaves the tree and comes back, or is absolute, it is made relative, since
// the tree will be unpacked elsewhere.
func (t *diskTree) readLink(name string) (string, error) {
	onDisk := filepath.Join(t.root, name)
	target, err := os.Readlink(onDisk)
	if err != nil {
		return "", err
	}
	if !filepath.IsAbs(target) && filepath.IsLocal(path.Join(path.Dir(name), target)) {
		return target, nil
	}
	end := target
	if !filepath.IsAbs(end) {
		end = filepath.Join(filepath.Dir(onDisk), end)
	}
	if resolved, err := filepath.EvalSymlinks(onDisk); err == nil {
		end = resolved
	}
	if fromRoot, err := filepath.Rel(t.root, end); err == nil && filepath.IsLocal(fromRoot) {
		return filepath.Rel(filepath.Dir(onDisk), end)
	}
	return target, nil
}

// open allows for a file that has changed since it was listed, even into a link or a pipe.
func (t *diskTree) open(e *entry) (io.ReadCloser, error) {
	f, err := os.OpenFile(filepath.Join(t.root, e.name), os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, unreadable(err)
	}
	info, err := f.Stat()
	if err != nil || !info.Mode().IsRegular() {
		f.Close()
		return nil, cmp.Or(err, e.changed())
	}
	e.length, e.executable = info.Size(), info.Mode()&0o100 != 0
	return f, nil
}

func unreadable(err error) error {
	if errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("%w; make it readable, or add it to .gitignore", err)
	}
	return err
}
