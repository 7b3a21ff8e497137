package source

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/url"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// origin is a remote that has been checked.
type origin struct {
	Remote
	address *url.URL
}

// checkout gathers a commit's tree. The contents wait in one nameless file, so that no mirror stays
// locked while a submodule is fetched or the snapshot is written.
type checkout struct {
	tree
	buffered *bufio.Writer
	spooled  int64
}

func (m Mirror) pack(ctx context.Context, from origin, head Head, w io.Writer) (string, error) {
	if err := m.create(); err != nil {
		return "", err
	}
	spool, err := os.CreateTemp(m.Dir, "spool-")
	if err != nil {
		return "", err
	}
	defer spool.Close()
	if err := os.Remove(spool.Name()); err != nil {
		return "", err
	}
	c := &checkout{tree: tree{size: 2 * tarBlock, spool: spool, facts: head.facts}, buffered: bufio.NewWriterSize(spool, 64<<10)}
	if err := c.addRepository(ctx, m, from, head.Hash, ".", 0); err != nil {
		return "", err
	}
	if c.size > MaxSize {
		return "", fmt.Errorf("%w; the largest parts are %s; move what the blueprints do not need to another repository", ErrTooLarge, c.largest())
	}
	if err := c.buffered.Flush(); err != nil {
		return "", err
	}
	// The order of a walk, in which a folder's end sorts before any letter.
	slices.SortFunc(c.entries, func(a, b entry) int {
		return strings.Compare(strings.ReplaceAll(a.name, "/", "\x00"), strings.ReplaceAll(b.name, "/", "\x00"))
	})
	c.markEscapes()
	return c.write(ctx, w)
}

// addRepository adds a commit's tree, and those of its submodules, below the folder top.
func (c *checkout) addRepository(ctx context.Context, m Mirror, from origin, commit, top string, depth int) error {
	var w *commitWalk
	before := c.tree
	err := m.use(ctx, func(s *objectStore) error {
		c.tree = before
		fetched, err := s.fetch(ctx, from.Remote, from.address, Ref{Commit: commit})
		if err != nil {
			return err
		}
		if fetched.KnownHosts != "" {
			from.KnownHosts = fetched.KnownHosts
		}
		found, err := object.GetCommit(s, plumbing.NewHash(fetched.Hash))
		if err != nil {
			return s.fault(err)
		}
		w = &commitWalk{checkout: c, objects: s, top: top}
		return w.addFolder(ctx, found.TreeHash, nil, attributeRules{})
	})
	if err != nil {
		return err
	}
	for _, sub := range w.submodules {
		if err := c.addSubmodule(ctx, m, from, sub, depth+1); err != nil {
			return fmt.Errorf("the submodule %s: %w", sub.path, err)
		}
	}
	return nil
}

func (c *checkout) record(e entry) {
	e.size = tarBlock + (e.length+tarBlock-1)/tarBlock*tarBlock
	c.entries = append(c.entries, e)
	if c.size += e.size; c.size > MaxSize {
		c.surveyed++
	}
}

// withhold records why a name is left out, unless the repository says that it is not needed.
func (c *checkout) withhold(name, reason string, attributes attributeSet) {
	if attributes["export-ignore"] != attributeOn {
		c.record(entry{name: name, kind: outside, withheld: reason})
	}
}

// commitWalk adds one repository's part of a checkout.
type commitWalk struct {
	*checkout
	objects    *objectStore
	top        string
	gitmodules string
	submodules []submodule
}

func (w *commitWalk) addFolder(ctx context.Context, hash plumbing.Hash, at []string, rules attributeRules) error {
	listed, err := object.GetTree(w.objects, hash)
	if err != nil {
		return w.objects.fault(err)
	}
	attributes, err := w.settingsFile(listed, ".gitattributes")
	if err == nil && len(at) == 0 {
		w.gitmodules, err = w.settingsFile(listed, ".gitmodules")
	}
	if err != nil {
		return err
	}
	rules = rules.with(attributes, len(at))
	seen := map[string]bool{}
	for _, child := range listed.Entries {
		if ctx.Err() != nil || w.surveyed > surveyLimit {
			break
		}
		if neverPacked(child.Name) {
			continue
		}
		below := append(slices.Clip(at), child.Name)
		name := strings.TrimPrefix(w.top+"/", "./") + strings.Join(below, "/")
		if unsafeName(child.Name) || strings.Contains(child.Name, "/") || len(name) > maxPath || seen[child.Name] {
			return fmt.Errorf("the commit holds the path %.200q, which cannot be checked out; remove or rename it", name)
		}
		seen[child.Name] = true
		switch child.Mode {
		case filemode.Dir:
			w.record(entry{name: name, kind: folder})
			err = w.addFolder(ctx, child.Hash, below, rules)
		case filemode.Submodule:
			err = w.noteSubmodule(name, path.Join(below...), child.Hash, rules.of(below))
		case filemode.Symlink:
			err = w.addLink(name, child.Hash)
		default:
			err = w.addFile(name, child, rules.of(below))
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// settingsFile reads one of git's own files, which git does not follow a link to.
func (w *commitWalk) settingsFile(in *object.Tree, name string) (string, error) {
	i := slices.IndexFunc(in.Entries, func(e object.TreeEntry) bool { return e.Name == name })
	if i < 0 || !in.Entries[i].Mode.IsFile() || in.Entries[i].Mode == filemode.Symlink {
		return "", nil
	}
	const limit = 16 << 20
	content, size, err := w.blob(in.Entries[i].Hash, limit)
	if size > limit {
		return "", fmt.Errorf("a %s file is over %d MiB; shorten it", name, limit>>20)
	}
	return string(content), err
}

// blob returns a file's size and, if that is within the limit, its content.
func (w *commitWalk) blob(hash plumbing.Hash, limit int64) (content []byte, size int64, err error) {
	found, err := w.objects.EncodedObject(plumbing.BlobObject, hash)
	if err != nil {
		return nil, 0, w.objects.fault(err)
	}
	if found.Size() <= limit {
		content, err = w.objects.content(found)
	}
	return content, found.Size(), err
}

func (w *commitWalk) addLink(name string, hash plumbing.Hash) error {
	target, _, err := w.blob(hash, maxPath)
	e := entry{name: name, kind: link, target: string(target)}
	if e.target == "" || strings.Contains(e.target, "\x00") {
		e.kind, e.target = outside, ""
	}
	w.record(e)
	return err
}

func (w *commitWalk) addFile(name string, child object.TreeEntry, attributes attributeSet) error {
	room := MaxSize - w.size
	content, size, err := w.blob(child.Hash, room)
	if err != nil {
		return err
	}
	if size > room {
		w.record(entry{name: name, kind: file, length: size})
		return nil
	}
	if reason := attributes.withholds(content); reason != "" {
		w.withhold(name, reason, attributes)
		return nil
	}
	content = attributes.convert(content, child.Hash)
	w.record(entry{name: name, kind: file, offset: w.spooled, length: int64(len(content)), runs: child.Mode == filemode.Executable})
	w.spooled += int64(len(content))
	_, err = w.buffered.Write(content)
	return err
}
