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

// homeEntry is one name in the real home folder, in the runs' own, and in the record of when those were last level.
type homeEntry struct {
	real, own, last   place
	realPath, ownPath string
}

// place is a name in a folder, as it was when it was looked at. Runs may be at work there, so no link is followed.
type place struct {
	root *os.Root
	name string
	// info is nil if nothing is there, and target is empty but for a link.
	info   fs.FileInfo
	target string
}

func placeOf(root *os.Root, name string) place {
	p := place{root: root, name: name}
	if p.info, _ = root.Lstat(name); p.is(fs.ModeSymlink) {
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

func (e homeEntry) level(afterRun bool) error {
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
		return e.spread(e.own, e.real)
	case linked && !afterRun:
		return nil
	case linked && e.own.info == nil:
		// The link may only have been moved, and be all that leads to the real folder.
		return errors.Join(fmt.Errorf("%s was removed or moved for the runs alone", e.realPath), e.linkToReal())
	case linked:
		return errors.Join(fmt.Errorf("%s was replaced for the runs alone", e.realPath), remove(e.last))
	case e.real.isFileOrNothing() && e.own.isFileOrNothing():
		return e.levelFile()
	case e.real.info == nil:
		return e.real.root.Symlink(e.ownPath, e.real.name)
	case e.own.info == nil || e.own.same(e.last):
		return e.linkToReal()
	}
	return nil
}

// levelFile is for a file that was made, replaced or removed. What is written in place is on both sides already.
func (e homeEntry) levelFile() error {
	switch {
	case e.real.same(e.own) && e.own.same(e.last):
		return nil
	case e.own.info == nil && (e.real.info == nil || e.real.same(e.last)), e.real.info == nil && e.own.same(e.last):
		return remove(e.real, e.own, e.last)
	case e.own.info != nil && !e.own.same(e.last):
		return e.spread(e.own, e.real)
	case e.spread(e.real, e.own) != nil:
		// It is another user's file, or on another file system.
		return e.linkToReal()
	}
	return nil
}

// spread makes a file the one on the other side too, in one step there.
func (e homeEntry) spread(from, to place) error {
	source, sourceErr := from.root.Open(".")
	target, targetErr := to.root.Open(".")
	record, recordErr := e.last.root.Open(".")
	defer func() { _, _, _ = source.Close(), target.Close(), record.Close() }()
	if err := cmp.Or(sourceErr, targetErr, recordErr, remove(e.last)); err != nil {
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
	return errors.Join(remove(e.own, e.last), e.own.root.Symlink(target, e.own.name), e.last.root.Symlink(target, e.last.name))
}

// withhold is for what the policy protects, perhaps only since the two were last level. Runs get a link to it at most.
func (e homeEntry) withhold(readable bool) error {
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
