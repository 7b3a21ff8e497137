package worktree

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// Stored archives outlive upgrades, so these never change. Files under treePrefix are named by their path in the
// snapshot, and those under copyPrefix by their path in Terragrunt's copy, whose own name differs between agents.
const (
	treePrefix = "tree/"
	copyPrefix = "copy/"
)

// Pack adds files of the tree to an archive. method is zip.Store or zip.Deflate.
func (t Tree) Pack(archive *zip.Writer, method uint16, files []string) error {
	for _, file := range files {
		if err := t.pack(archive, method, file); err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
	}
	return nil
}

func (t Tree) pack(archive *zip.Writer, method uint16, file string) error {
	onDisk := filepath.Join(t.Root, file)
	info, err := os.Lstat(onDisk)
	if err != nil {
		return err
	}
	header := &zip.FileHeader{Name: treePrefix + file, Method: method}
	if inCopy, ok := strings.CutPrefix(file, t.Copy+"/"); ok {
		header.Name = copyPrefix + inCopy
	}
	header.SetMode(info.Mode())
	entry, err := archive.CreateHeader(header)
	if err != nil || info.IsDir() {
		return err
	} else if info.Mode()&fs.ModeSymlink != 0 {
		target, err := os.Readlink(onDisk)
		if err == nil {
			_, err = io.WriteString(entry, target)
		}
		return err
	}
	content, err := os.Open(onDisk)
	if err != nil {
		return err
	}
	defer content.Close()
	_, err = io.Copy(entry, content)
	return err
}

// Archive is the entries of a zip file. Those that Pack did not write are ignored.
type Archive []*zip.File

// Paths lists where the archive's files belong in a tree.
func (a Archive) Paths(t Tree) (files []string) {
	for _, entry := range a {
		if file := t.place(entry); file != "" {
			files = append(files, file)
		}
	}
	return files
}

// place returns an entry's path in the tree. It is "" if Pack did not write it, or if it has to wait for init.
func (t Tree) place(entry *zip.File) string {
	if inCopy, ok := strings.CutPrefix(entry.Name, copyPrefix); ok && t.Copy != "" {
		return path.Join(t.Copy, inCopy)
	} else if file, ok := strings.CutPrefix(entry.Name, treePrefix); ok && (t.Work != "" || !t.ComesWithInit(file)) {
		return file
	}
	return ""
}

// Restore writes those of the archive's files that are wanted, and returns their paths. present is zero for a file that the
// tree lacks.
func (a Archive) Restore(t Tree, wanted func(file string, present File) bool) (restored []string, err error) {
	if len(a) == 0 {
		return nil, nil
	}
	root, err := os.OpenRoot(t.Root)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	for _, entry := range a {
		file := t.place(entry)
		if file == "" {
			continue
		}
		if present, _ := stat(filepath.Join(t.Root, file)); !wanted(file, present) {
			continue
		} else if err := restore(root, file, entry); err != nil {
			return nil, fmt.Errorf("restore %s: %w", file, err)
		}
		restored = append(restored, file)
	}
	return restored, nil
}

func restore(root *os.Root, file string, entry *zip.File) error {
	if entry.Mode().IsDir() {
		return root.MkdirAll(file, 0o755)
	}
	content, err := entry.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	if err := root.MkdirAll(path.Dir(file), 0o755); err != nil {
		return err
	} else if err := root.RemoveAll(file); err != nil {
		return err
	}
	if entry.Mode()&fs.ModeSymlink != 0 {
		target, err := io.ReadAll(content)
		if err != nil {
			return err
		}
		return root.Symlink(string(target), file)
	}
	written, err := root.OpenFile(file, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(written, content)
	return errors.Join(err, written.Chmod(entry.Mode().Perm()), written.Close())
}
