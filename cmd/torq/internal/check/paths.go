package check

import (
	"fmt"
	"path"
	"strings"

	"github.com/agext/levenshtein"

	"github.com/torq-env/torq/blueprint"
	"github.com/torq-env/torq/cmd/torq/internal/worktree"
)

// place is a source that can be seen.
type place struct {
	blueprint.Source
	repository *repository
	alone      bool
}

func (p place) onDisk() string { return p.repository.Path(p.Path) }

// place is false for a source that is not known yet, cannot be seen, or has been checked.
func (s *subject) place(source blueprint.Source) (place, bool) {
	dir, given := s.Stores[source.Store]
	if source.Path == "" || source.URL != "" || source.Store != "" && !given || s.seen[source] {
		return place{}, false
	}
	if s.seen[source] = true; source.Store == "" {
		return place{source, s.home, s.alone}, true
	}
	return place{source, s.repository(dir), false}, true
}

// require reports a path that a launch would not find.
func (s *subject) require(at place, what string) (worktree.Kind, bool) {
	kind := at.repository.Kind(at.onDisk())
	switch {
	case kind == worktree.Ignored:
		s.report(true, at.Position, "%s %q is ignored by git, so a launch leaves it out; add it to git, or mend .gitignore", what, at.Path)
	case kind == worktree.Outside:
		s.report(true, at.Position, "%s %q is behind a link that leaves the repository; give its folder a store instead", what, at.Path)
	case kind == worktree.Missing && at.alone:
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

func (s *subject) requireFile(at place, what string) bool {
	kind, found := s.require(at, what)
	if kind == worktree.Folder {
		s.report(!at.alone, at.Position, "%s %q is a folder; name a file in it (%s)", what, at.Path, holding(at, at.Path))
	}
	return found && kind == worktree.File
}

// hint offers a path that exists, or else shows the nearest folder that does.
func (s *subject) hint(at place) string {
	if beside := path.Join(path.Dir(s.home.Name(s.path)), at.Path); at.Store == "" && at.repository.Holds(at.repository.Path(beside)) {
		return fmt.Sprintf("; a path starts at the repository's root, so did you mean %q?", beside)
	}
	dir, parts := ".", strings.Split(at.Path, "/")
	for len(parts) > 1 && at.repository.Kind(at.repository.Path(path.Join(dir, parts[0]))) == worktree.Folder {
		dir, parts = path.Join(dir, parts[0]), parts[1:]
	}
	var candidates []string
	for _, name := range worktree.Visible(at.repository.Path(dir)) {
		if candidates = append(candidates, name); s.grain.Kind == "blueprint" && strings.HasPrefix(path.Ext(name), ".y") {
			candidates = append(candidates, strings.TrimSuffix(name, path.Ext(name)))
		}
	}
	if near, ok := nearest(parts[0], candidates); ok {
		return fmt.Sprintf("; did you mean %q?", path.Join(dir, near, path.Join(parts[1:]...)))
	} else if at.alone {
		return "; validate the file in its repository"
	}
	return " (" + holding(at, dir) + ")"
}

func holding(at place, dir string) string {
	names := list(worktree.Visible(at.repository.Path(dir)), "nothing")
	if dir == "." {
		return fmt.Sprintf("its root, %s, holds %s", at.repository.Root, names)
	}
	return dir + " holds " + names
}

func list(names []string, none string) string {
	const most = 12
	if len(names) == 0 {
		return none
	} else if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

// suggest ends a message about a name that is not among the known ones.
func suggest(name string, known []string) string {
	if near, ok := nearest(name, known); ok {
		return fmt.Sprintf("; did you mean %q?", near)
	}
	return " (it has " + list(known, "none") + ")"
}

// nearest returns the known name that name is most likely a slip for.
func nearest(name string, known []string) (string, bool) {
	best, limit := "", min((len(name)+1)/2, 3)
	for _, candidate := range known {
		if candidate == name || max(len(name)-len(candidate), len(candidate)-len(name)) >= limit {
			continue
		}
		if distance := levenshtein.Distance(strings.ToLower(name), strings.ToLower(candidate), nil); distance < limit {
			best, limit = candidate, distance
		}
	}
	return best, best != ""
}

func namesOf[T any](items []T, name func(T) string) []string {
	names := make([]string, len(items))
	for i, item := range items {
		names[i] = name(item)
	}
	return names
}
