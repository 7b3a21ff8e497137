package workspace

import (
	"archive/zip"
	"bytes"
	"context"
	"fmt"
	"strings"

	"github.com/torq-env/torq/grain/internal/worktree"
	"github.com/torq-env/torq/grain/protocol"
)

// LeftFiles are the files that earlier applies wrote into the source tree. Every run has a fresh tree, so torq stores
// them and restores them.
type LeftFiles struct {
	// Restored lists the grain's own files that this run has restored.
	Restored []string
	own      *zip.Reader
	// upstream has the files that were left by the grains that this one depends on.
	upstream map[string]bool
}

// FetchLeftFiles restores the files that this grain and its dependencies left, except those that must wait for init.
func (w *Workspace) FetchLeftFiles(ctx context.Context) error {
	w.Left.upstream = map[string]bool{}
	for _, name := range w.FilesOf {
		packed, err := protocol.Files.Ask(ctx, w.Host, name)
		if err != nil {
			return fmt.Errorf("fetch the files that %s left: %w", name, err)
		} else if err := w.RestoreLeftFiles(packed, name == w.Grain); err != nil {
			return fmt.Errorf("the files that %s left: %w", name, err)
		}
	}
	return nil
}

// RestoreLeftFiles restores one archive of left files. own is false for the archive of a dependency.
func (w *Workspace) RestoreLeftFiles(packed []byte, own bool) error {
	if packed == nil {
		return nil
	}
	archive, err := zip.NewReader(bytes.NewReader(packed), int64(len(packed)))
	if err != nil {
		return err
	}
	restored, err := w.restoreLeft(archive, worktree.Tree{Root: w.Root, Unit: w.InRepository(w.SourceDir)}, "")
	if own {
		w.Left.own, w.Left.Restored = archive, restored
		return err
	}
	for _, file := range restored {
		w.Left.upstream[file] = true
	}
	return err
}

// RestoreAfterInit restores the grain's files that had to wait for init. origin identifies the tree's sources.
func (w *Workspace) RestoreAfterInit(tree worktree.Tree, origin string) error {
	if w.Left.own == nil {
		return nil
	}
	restored, err := w.restoreLeft(w.Left.own, tree, origin)
	w.Left.Restored = append(w.Left.Restored, restored...)
	return err
}

// restoreLeft does not overwrite a file of the source, if the source has changed since the archive was made.
func (w *Workspace) restoreLeft(archive *zip.Reader, tree worktree.Tree, origin string) ([]string, error) {
	withInit := origin != ""
	same := withInit && archive.Comment == origin || !withInit && strings.HasPrefix(archive.Comment, w.Spec.Source.Snapshot+" ")
	return worktree.Archive(archive.File).Restore(tree, func(file string, present worktree.File) bool {
		return tree.ComesWithInit(file) == withInit && (same || present.Changed.IsZero() || w.Left.upstream[file])
	})
}
