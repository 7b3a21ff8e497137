package check

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	"github.com/torq-env/torq/blueprint"
	"github.com/torq-env/torq/blueprint/suggest"
	"github.com/torq-env/torq/cmd/torq/internal/worktree"
	"github.com/torq-env/torq/grain"
)

// place is a source whose repository is on this disk.
type place struct {
	blueprint.Source
	repository *repository
	detached   bool
}

func (p place) onDisk() string { return p.repository.Path(p.Path) }

// place finds a source on this disk. It is false for one that is not known yet, is elsewhere, or has been checked.
func (s *grainCheck) place(source blueprint.Source) (place, bool) {
	dir, given := s.Stores[source.Store]
	if source.Path == "" || source.URL != "" || source.Store != "" && !given || s.seen[source] {
		return place{}, false
	}
	s.seen[source] = true
	if source.Store == "" {
		return place{source, s.home, s.detached}, true
	}
	return place{source, s.repository(dir), false}, true
}

func (s *grainCheck) checkNamed(named blueprint.NamedSource) {
	if at, ok := s.place(named.Source); ok && named.IsFile {
		s.requireFile(at, named.What)
	} else if ok {
		s.require(at, named.What)
	}
}

// require reports a path that a launch would not find.
func (s *grainCheck) require(at place, what string) (worktree.Kind, bool) {
	kind := at.repository.Kind(at.onDisk())
	switch {
	case kind == worktree.Ignored:
		s.report(true, at.Position, "%s %q is ignored by git, so a launch leaves it out; add it to git, or mend .gitignore", what, at.Path)
	case kind == worktree.Outside:
		s.report(true, at.Position, "%s %q is behind a link that leaves the repository; give its folder a store instead", what, at.Path)
	case kind == worktree.Missing && at.detached:
		s.report(false, at.Position, "%s %q is not here, where there are only blueprints%s", what, at.Path, s.hint(at))
	case kind == worktree.Missing && at.Store != "":
		s.report(true, at.Position, "%s %q is not in the store %q%s", what, at.Path, at.Store, s.hint(at))
	case kind == worktree.Missing:
		s.report(true, at.Position, "%s %q is not in the repository%s", what, at.Path, s.hint(at))
	default:
		if err := at.repository.Err(); err != nil {
			s.report(false, at.Position, "cannot tell what git ignores: %v", err)
		}
		return kind, true
	}
	return kind, false
}

func (s *grainCheck) requireFile(at place, what string) bool {
	kind, found := s.require(at, what)
	if kind == worktree.Folder {
		s.report(!at.detached, at.Position, "%s %q is a folder; name a file in it (%s)", what, at.Path, describeFolder(at, at.Path))
	}
	return found && kind == worktree.File
}

// hint suggests a path that exists, or else lists the nearest folder that does.
func (s *grainCheck) hint(at place) string {
	if beside := path.Join(path.Dir(s.home.Name(s.path)), at.Path); at.Store == "" && at.repository.Holds(at.repository.Path(beside)) {
		return fmt.Sprintf("; a path starts at the repository's root, so did you mean %q?", beside)
	}
	dir, parts := ".", strings.Split(at.Path, "/")
	for len(parts) > 1 && at.repository.Kind(at.repository.Path(path.Join(dir, parts[0]))) == worktree.Folder {
		dir, parts = path.Join(dir, parts[0]), parts[1:]
	}
	var candidates []string
	for _, name := range worktree.Visible(at.repository.Path(dir)) {
		candidates = append(candidates, name)
		if s.grain.Kind == grain.Blueprint && strings.HasPrefix(path.Ext(name), ".y") {
			candidates = append(candidates, strings.TrimSuffix(name, path.Ext(name)))
		}
	}
	if near, ok := suggest.Nearest(parts[0], candidates); ok {
		return fmt.Sprintf("; did you mean %q?", path.Join(dir, near, path.Join(parts[1:]...)))
	} else if at.detached {
		return "; validate the file in its repository"
	}
	return " (" + describeFolder(at, dir) + ")"
}

func describeFolder(at place, dir string) string {
	names := cmp.Or(suggest.List(worktree.Visible(at.repository.Path(dir))), "nothing")
	if dir == "." {
		return fmt.Sprintf("its root, %s, holds %s", at.repository.Root, names)
	}
	return dir + " holds " + names
}
