package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/torq-env/torq/grain/internal/filerules"
	"github.com/torq-env/torq/grain/internal/gitmeta"
)

const (
	tarBlock = 512
	// surveyLimit is how many more entries are listed once a tree is too large, to learn which
	// folders to blame without walking a whole disk.
	surveyLimit = 50_000
)

type entry struct {
	name   string // a slash path from the root
	kind   kind
	target string
	// withheld says why a file of a commit is left out.
	withheld string
	// A commit's file lies in the tree's spool.
	offset, length int64
	executable     bool
}

// size is what the entry takes in the tar, with its header.
func (e entry) size() int64 { return tarBlock + (e.length+tarBlock-1)/tarBlock*tarBlock }

// tree is the list of what a snapshot will hold, in order.
type tree struct {
	root     string   // absolute, through no link
	spool    *os.File // in root's place, for a commit
	excluded []fs.FileInfo
	entries  []entry
	metadata *gitmeta.Metadata // nil for none at all
	size     int64
	surveyed int
}

func (t *tree) record(e entry) {
	t.entries = append(t.entries, e)
	t.size += e.size()
	if t.room() < 0 {
		t.surveyed++
	}
}

// room is how many more bytes fit before the two empty blocks that end a tar.
func (t *tree) room() int64 { return MaxSize - 2*tarBlock - t.size }

func (t *tree) done() bool { return t.surveyed > surveyLimit }

func (t *tree) checkSize(advice string) error {
	if t.room() < 0 {
		return fmt.Errorf("%w; the largest parts are %s; %s", ErrTooLarge, t.largest(), advice)
	}
	return nil
}

func listTree(ctx context.Context, dir string, exclude []string) (*tree, error) {
	root, err := filepath.Abs(dir)
	if err == nil {
		root, err = filepath.EvalSymlinks(root)
	}
	if err != nil {
		return nil, err
	}
	t := &tree{root: root}
	for _, name := range exclude {
		if info, err := os.Stat(name); err == nil {
			t.excluded = append(t.excluded, info)
		}
	}
	rules, err := filerules.IgnoreAbove(root)
	if err != nil {
		return nil, err
	}
	if err := t.list(ctx, ".", rules); err != nil {
		return nil, err
	}
	if err := t.checkSize("add what the blueprint does not need to .gitignore"); err != nil {
		return nil, err
	}
	t.markEscapes()
	return t, nil
}

func (t *tree) list(ctx context.Context, dir string, rules filerules.Ignore) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	onDisk := filepath.Join(t.root, dir)
	children, err := os.ReadDir(onDisk)
	if err != nil {
		return unreadable(err)
	}
	if rules, err = rules.Load(onDisk); err != nil {
		return unreadable(err)
	}
	for _, child := range children {
		if t.done() {
			break
		}
		if filerules.NeverPacked(child.Name()) {
			continue
		}
		below := rules.Descend(child.Name(), child.IsDir())
		kept, err := below.Keeps(ctx)
		if err != nil {
			return err
		}
		if !kept {
			continue
		}
		// What vanishes during the walk, as an editor's scratch file does, is not in the tree.
		err = t.add(ctx, path.Join(dir, child.Name()), child, below)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func (t *tree) add(ctx context.Context, name string, child fs.DirEntry, rules filerules.Ignore) error {
	info, err := child.Info()
	if err != nil {
		return unreadable(err)
	}
	e := entry{name: name}
	switch {
	case slices.ContainsFunc(t.excluded, func(other fs.FileInfo) bool { return os.SameFile(info, other) }):
		return nil
	case info.IsDir():
		e.kind = folder
	case info.Mode().IsRegular():
		e.kind, e.length = file, info.Size()
	case info.Mode()&fs.ModeSymlink != 0:
		e.kind = link
		if e.target, err = t.readLink(name); err != nil {
			return err
		}
	default:
		return nil
	}
	t.record(e)
	if e.kind == folder {
		return t.list(ctx, name, rules)
	}
	return nil
}

// readLink returns a link's target. One that reaches the tree by way of the folders above it is
// rewritten, since the tree will be unpacked elsewhere.
func (t *tree) readLink(name string) (string, error) {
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

func (t *tree) index() Index {
	index := Index{root: newFolder()}
	for _, e := range t.entries {
		detail := e.target
		if e.kind == outside {
			detail = e.withheld
		}
		index.add(e.name, e.kind, detail)
	}
	return index
}

// markEscapes finds the links that leave the tree, alone or by way of other links.
func (t *tree) markEscapes() {
	index := t.index()
	for i, e := range t.entries {
		if e.kind != link {
			continue
		}
		if end := index.resolve(e.name); end.kind == outside {
			t.entries[i].kind, t.entries[i].withheld = outside, end.withheld
		}
	}
}

// largest names the largest top-level folders and files. Where nearly all of a folder's size lies
// in one folder below it, that is named instead.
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

func unreadable(err error) error {
	if errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("%w; make it readable, or add it to .gitignore", err)
	}
	return err
}
