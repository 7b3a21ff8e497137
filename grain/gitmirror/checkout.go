package gitmirror

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/torq-env/torq/grain/internal/filerules"
	"github.com/torq-env/torq/grain/source"
)

// checkout adds a commit's tree to a snapshot. No mirror stays locked while a submodule is fetched.
type checkout struct{ *source.Builder }

// addRepository adds a commit's tree, and those of its submodules, below the folder top.
func (c checkout) addRepository(ctx context.Context, m Mirror, from origin, commit, top string, depth int) error {
	var w *commitWalk
	rollBack := c.Checkpoint()
	err := m.withLock(ctx, func(s *store) error {
		rollBack() // this may be a second try
		fetched, err := s.ensure(ctx, from, commit)
		if err != nil {
			return err
		}
		from.KnownHosts = cmp.Or(fetched.KnownHosts, from.KnownHosts)
		found, err := object.GetCommit(s, plumbing.NewHash(fetched.Hash))
		if err != nil {
			return s.Unreadable(err)
		}
		w = &commitWalk{checkout: c, objects: s, top: top}
		return w.addFolder(ctx, found.TreeHash, nil, filerules.AttributeRules{})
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

// withhold records why a name is left out, unless the repository says that it is not needed.
func (c checkout) withhold(name, reason string, attributes filerules.Attributes) {
	if !attributes.ExportIgnored() {
		c.Withhold(name, reason)
	}
}

// commitWalk adds one repository's part of a checkout.
type commitWalk struct {
	checkout
	objects    *store
	top        string
	gitmodules string
	submodules []submodule
}

func (w *commitWalk) addFolder(ctx context.Context, hash plumbing.Hash, at []string, rules filerules.AttributeRules) error {
	listed, err := object.GetTree(w.objects, hash)
	if err != nil {
		return w.objects.Unreadable(err)
	}
	attributes, err := w.settingsFile(listed, ".gitattributes")
	if err == nil && len(at) == 0 {
		w.gitmodules, err = w.settingsFile(listed, ".gitmodules")
	}
	if err != nil {
		return err
	}
	rules = rules.With(attributes, len(at))
	seen := map[string]bool{}
	for _, child := range listed.Entries {
		if ctx.Err() != nil || w.Done() {
			break
		}
		if filerules.NeverPacked(child.Name) {
			continue
		}
		below := append(slices.Clip(at), child.Name)
		name := strings.TrimPrefix(w.top+"/", "./") + strings.Join(below, "/")
		if filerules.UnsafeName(child.Name) || len(name) > filerules.MaxPath || seen[child.Name] {
			return fmt.Errorf("the commit holds the path %.200q, which cannot be checked out; remove or rename it", name)
		}
		seen[child.Name] = true
		switch child.Mode {
		case filemode.Dir:
			w.AddDir(name)
			err = w.addFolder(ctx, child.Hash, below, rules)
		case filemode.Submodule:
			err = w.queueSubmodule(name, path.Join(below...), child.Hash, rules.Of(below))
		case filemode.Symlink:
			var target []byte
			target, _, err = w.blob(child.Hash, filerules.MaxPath)
			w.AddLink(name, string(target))
		default:
			err = w.addFile(name, child, rules.Of(below))
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// settingsFile reads one of git's own files. Like git, it follows no link.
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
		return nil, 0, w.objects.Unreadable(err)
	}
	if found.Size() <= limit {
		content, err = w.objects.Content(found)
	}
	return content, found.Size(), err
}

func (w *commitWalk) addFile(name string, child object.TreeEntry, attributes filerules.Attributes) error {
	room := w.Room()
	content, size, err := w.blob(child.Hash, room)
	if err != nil {
		return err
	}
	if size > room {
		w.AddOversized(name, size)
		return nil
	}
	if reason := attributes.WithheldReason(content); reason != "" {
		w.withhold(name, reason, attributes)
		return nil
	}
	return w.AddFile(name, attributes.Convert(content, child.Hash), child.Mode == filemode.Executable)
}
