package terragrunt

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/torq-env/torq/grain"
)

// Discover lists those of the candidates in or below the folder that are not skipped. ownName is
// for a unit in the folder itself.
func (u *Unit) Discover(ctx context.Context, candidates []string, ownName string) ([]grain.FoundUnit, error) {
	edges, err := u.readGraph(ctx, candidates)
	if err != nil {
		return nil, err
	}
	skipped := u.skipped(edges, candidates)
	dirs := slices.DeleteFunc(slices.Clone(candidates), func(dir string) bool { return skipped[dir] })
	if len(dirs) == 0 {
		return nil, fmt.Errorf("every unit in %s is skipped or excluded", u.inRepository(u.Dir))
	}
	units := make([]grain.FoundUnit, len(dirs))
	names, owners := map[string]string{}, map[string]string{}
	for i, dir := range dirs {
		path, _ := filepath.Rel(u.Dir, dir)
		units[i].Path = filepath.ToSlash(path)
		name := unitName(units[i].Path, ownName)
		if other, taken := owners[name]; taken {
			return nil, fmt.Errorf("the units %s and %s would both be called %s; move one of them", u.inRepository(other), u.inRepository(dir), name)
		}
		units[i].Name, names[dir], owners[name] = name, name, dir
	}
	search := search{edges: edges, names: names, needs: map[string][]string{}}
	for i, dir := range dirs {
		if cycle := search.visit(dir); cycle != nil {
			for i, dir := range cycle {
				cycle[i] = u.inRepository(dir)
			}
			return nil, fmt.Errorf("the units depend on each other in a cycle: %s", strings.Join(cycle, " -> "))
		}
		units[i].DependsOn = search.needs[dir]
	}
	return units, nil
}

func (u *Unit) skipped(edges graph, units []string) map[string]bool {
	skipped := map[string]bool{}
	for _, dir := range units {
		withNeeds := slices.Contains(edges[dir], u.marker(omittedWithNeeds))
		skipped[dir] = skipped[dir] || withNeeds || slices.Contains(edges[dir], u.marker(omitted))
		for _, needed := range edges[dir] {
			skipped[needed] = skipped[needed] || withNeeds
		}
	}
	return skipped
}

func unitName(path, ownName string) string {
	parts := slices.DeleteFunc(strings.Split(path, "/"), func(part string) bool { return part == stackDir || part == "." })
	if len(parts) == 0 {
		return ownName
	}
	return strings.Join(parts, "/")
}

// search finds the named units that each folder needs: directly, or by way of folders that are not named.
type search struct {
	edges graph
	names map[string]string
	needs map[string][]string
	trail []string
}

// visit fills in a folder's needs, or returns a cycle.
func (s *search) visit(dir string) (cycle []string) {
	if _, done := s.needs[dir]; done {
		return nil
	}
	if start := slices.Index(s.trail, dir); start >= 0 {
		return append(s.trail[start:], dir)
	}
	s.trail = append(s.trail, dir)
	var needs []string
	for _, next := range s.edges[dir] {
		if cycle := s.visit(next); cycle != nil {
			return cycle
		}
		if name, named := s.names[next]; named {
			needs = append(needs, name)
		} else {
			needs = append(needs, s.needs[next]...)
		}
	}
	slices.Sort(needs)
	s.trail, s.needs[dir] = s.trail[:len(s.trail)-1], slices.Compact(needs)
	return nil
}
