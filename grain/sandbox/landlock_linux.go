package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

// rights are Landlock's access rights. Those granted on a folder apply to everything below it, and cannot be revoked
// there.
type rights uint64

const (
	// everyRight leaves out the control of devices, which is not restricted.
	everyRight rights = ll.AccessFSTruncate<<1 - 1 | ll.AccessFSResolveUnix
	readRights rights = ll.AccessFSExecute | ll.AccessFSReadFile | ll.AccessFSReadDir | ll.AccessFSResolveUnix
	// fileRights are those that anything but a folder can be given.
	fileRights rights = ll.AccessFSExecute | ll.AccessFSReadFile | ll.AccessFSWriteFile | ll.AccessFSTruncate | ll.AccessFSResolveUnix
)

var rightsOf = map[access]rights{readOnly: readRights, writable: everyRight}

// landlockVersion is 0 for a kernel without it.
func landlockVersion() (int, error) {
	version, _ := ll.LandlockGetABIVersion()
	return max(version, 0), nil
}

// scopeSignals lets this thread, and all that it starts, signal only one another.
//
// Without mounts, the file ruleset makes every other ruleset forbid moves between folders unless it allows them, so
// this one does. With mounts it must not handle files at all, since that would forbid mounting.
func scopeSignals(withMounts bool) error {
	handled, addRules := ll.RulesetAttr{Scoped: ll.ScopeSignal}, func(int) error { return nil }
	if !withMounts {
		handled.HandledAccessFS = ll.AccessFSRefer
		addRules = func(ruleset int) error { return allow(ruleset, "/", ll.AccessFSRefer) }
	}
	if err := restrict(handled, addRules); err != nil {
		return fmt.Errorf("restrict signals: %w", err)
	}
	return nil
}

// restrictFiles restricts this thread to what the layout allows. That also bars it from other processes' entries in /proc.
func restrictFiles(l layout, version int) error {
	g := granter{layout: l, handled: everyRight, ceilings: map[string]rights{}}
	if version < landlockSockets {
		g.handled &^= ll.AccessFSResolveUnix
	}
	for _, path := range l.protected() {
		g.ceilings[path] = ceiling(path, l.at(path))
	}
	return restrict(ll.RulesetAttr{HandledAccessFS: uint64(g.handled)}, func(ruleset int) error {
		g.ruleset = ruleset
		if err := g.grant("/"); err != nil {
			return err
		}
		for _, r := range l.Rules {
			if err := g.grant(r.Path); err != nil {
				return err
			}
		}
		return nil
	})
}

// ceiling is the most that the folders above a protected path may be given.
func ceiling(path string, a access) rights {
	info, err := os.Lstat(path)
	switch {
	case a != hidden:
		return readRights
	case err != nil || info.IsDir():
		return 0
	case info.Mode().Type() == fs.ModeSocket:
		return everyRight &^ ll.AccessFSResolveUnix
	}
	return ll.AccessFSReadDir | ll.AccessFSResolveUnix
}

type granter struct {
	layout
	ruleset  int
	handled  rights
	ceilings map[string]rights
}

// grant gives a path the rights that everything below it may have, and then gives each of its entries the remainder.
func (g granter) grant(path string) error {
	due := rightsOf[g.at(path)] & g.handled
	given := due
	for below, most := range g.ceilings {
		if below != path && within(below, path) {
			given &= most
		}
	}
	if err := allow(g.ruleset, path, given); err != nil || given == due {
		return err
	}
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		child := filepath.Join(path, entry.Name())
		if entry.Type() != fs.ModeSymlink && !slices.ContainsFunc(g.Rules, func(r rule) bool { return r.Path == child }) {
			if err := g.grant(child); err != nil {
				return err
			}
		}
	}
	return nil
}

func allow(ruleset int, path string, given rights) error {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil //nolint:nilerr // it has gone, or is closed to the user anyway
	}
	defer unix.Close(fd)
	var stat unix.Stat_t
	if unix.Fstat(fd, &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		given &= fileRights
	}
	if given == 0 {
		return nil
	}
	// EBADFD is for a file that Landlock does not govern, such as a namespace's.
	err = ll.LandlockAddPathBeneathRule(ruleset, &ll.PathBeneathAttr{AllowedAccess: uint64(given), ParentFd: fd}, 0)
	if err != nil && !errors.Is(err, unix.EBADFD) {
		return fmt.Errorf("allow %s: %w", path, err)
	}
	return nil
}

func restrict(handled ll.RulesetAttr, addRules func(ruleset int) error) error {
	ruleset, err := ll.LandlockCreateRuleset(&handled, 0)
	if err != nil {
		return err
	}
	defer unix.Close(ruleset)
	if err := addRules(ruleset); err != nil {
		return err
	} else if err := forbidNewPrivileges(); err != nil {
		return err
	}
	return ll.LandlockRestrictSelf(ruleset, 0)
}
