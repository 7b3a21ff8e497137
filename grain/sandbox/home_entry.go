package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// homeEntry is one name in three folders: the real home, the runs' home, and the record of the last sync.
type homeEntry struct {
	real, own, last   place
	realPath, ownPath string
}

// place is a folder entry as Lstat saw it. Runs may be changing the folder, so no link is followed.
type place struct {
	root *os.Root
	name string
	// info is nil if nothing is there, and target is empty but for a link.
	info   fs.FileInfo
	target string
}

func placeOf(root *os.Root, name string) place {
	p := place{root: root, name: name}
	p.info, _ = root.Lstat(name)
	if p.is(fs.ModeSymlink) {
		p.target, _ = root.Readlink(name)
	}
	return p
}

const regularFile fs.FileMode = 0

func (p place) is(kind fs.FileMode) bool { return p.info != nil && p.info.Mode().Type() == kind }
func (p place) isFileOrNothing() bool    { return p.info == nil || p.is(regularFile) }
func (p place) same(other place) bool {
	return p.info != nil && other.info != nil && os.SameFile(p.info, other.info)
}

func (e homeEntry) sync(afterRun bool) error {
	linked := e.last.target != ""
	switch {
	case e.real.target == e.ownPath && e.own.info == nil:
		return remove(e.real)
	case e.real.target == e.ownPath:
		return nil
	case linked && e.own.target == e.last.target && e.real.info == nil:
		return remove(e.own, e.last)
	case linked && e.own.target == e.last.target:
		return e.linkToReal()
	case linked && e.own.is(regularFile) && !e.real.is(fs.ModeDir):
		return e.hardLink(e.own, e.real)
	case linked && !afterRun:
		return nil
	case linked && e.own.info == nil:
		// The link may only have been moved, and be all that leads to the real folder.
		return errors.Join(fmt.Errorf("%s was removed or moved for the runs alone", e.realPath), e.linkToReal())
	case linked:
		return errors.Join(fmt.Errorf("%s was replaced for the runs alone", e.realPath), remove(e.last))
	case e.real.isFileOrNothing() && e.own.isFileOrNothing():
		return e.syncFile()
	case e.real.info == nil:
		return e.real.root.Symlink(e.ownPath, e.real.name)
	case e.own.info == nil || e.own.same(e.last):
		return e.linkToReal()
	}
	return nil
}

// syncFile is for a file that was made, replaced or removed. What is written in place is on both sides already.
func (e homeEntry) syncFile() error {
	switch {
	case e.real.same(e.own) && e.own.same(e.last):
		return nil
	case e.own.info == nil && (e.real.info == nil || e.real.same(e.last)), e.real.info == nil && e.own.same(e.last):
		return remove(e.real, e.own, e.last)
	case e.own.info != nil && !e.own.same(e.last):
		return e.hardLink(e.own, e.real)
	case e.hardLink(e.real, e.own) != nil:
		// It is another user's file, or on another file system.
		return e.linkToReal()
	}
	return nil
}

// hardLink atomically replaces to with a hard link to from, and records it as synced.
func (e homeEntry) hardLink(from, to place) error {
	source, sourceErr := from.root.Open(".")
	target, targetErr := to.root.Open(".")
	record, recordErr := e.last.root.Open(".")
	defer func() { _, _, _ = source.Close(), target.Close(), record.Close() }()
	if err := cmp.Or(sourceErr, targetErr, recordErr); err != nil {
		return err
	} else if err := remove(e.last); err != nil {
		return err
	}
	link := func() error { return unix.Linkat(int(source.Fd()), from.name, int(record.Fd()), from.name, 0) }
	if err := link(); err != nil || from.same(to) {
		return err
	} else if err := unix.Renameat(int(record.Fd()), from.name, int(target.Fd()), to.name); err != nil {
		return err
	}
	return link()
}

func (e homeEntry) linkToReal() error {
	// A real link may itself lie in a hidden folder.
	resolved, _ := filepath.EvalSymlinks(e.realPath)
	target := cmp.Or(resolved, e.realPath)
	if e.own.target == target && e.last.target == target {
		return nil
	}
	if err := remove(e.own, e.last); err != nil {
		return err
	} else if err := e.own.root.Symlink(target, e.own.name); err != nil {
		return err
	}
	return e.last.root.Symlink(target, e.last.name)
}

// protect removes the runs' hard link to an entry that the policy protects, perhaps only since the last sync. They get
// a symbolic link if it is readable.
func (e homeEntry) protect(readable bool) error {
	if e.own.same(e.real) || e.own.same(e.last) {
		return remove(e.own, e.last)
	} else if e.last.is(regularFile) {
		return remove(e.last)
	} else if readable && e.real.info != nil && e.own.info == nil {
		return e.linkToReal()
	}
	return nil
}

func remove(places ...place) (err error) {
	for _, p := range places {
		if failed := p.root.Remove(p.name); !errors.Is(failed, fs.ErrNotExist) {
			err = errors.Join(err, failed)
		}
	}
	return err
}
