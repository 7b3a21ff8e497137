package blueprint

import (
	"slices"
	"strings"

	"github.com/torq-env/torq/blueprint/internal/document"
)

// edge is a dependency on a grain. Finding its place is slow, so it is done only for an error.
type edge struct {
	to    string
	place func() document.Place
}

// link checks every reference, fills in DependsOn, and looks for cycles.
func (p *parser) link(b *Blueprint) {
	l := newLinker(p, b)
	for _, t := range p.texts {
		for _, ref := range t.References {
			l.checkReference(t, ref)
		}
	}
	graph := make(map[string][]edge, len(b.Grains))
	for i := range b.Grains {
		g := &b.Grains[i]
		seen := map[string]bool{}
		for _, e := range g.spec.dependsOn {
			if l.grains[e.to] == nil {
				l.unknown(e.place, "grain", e.to, l.grainNames)
			}
		}
		for _, e := range slices.Concat(g.spec.dependsOn, referenceEdges(g.spec.texts)) {
			if l.grains[e.to] != nil && !seen[e.to] {
				seen[e.to] = true
				graph[g.Name], g.DependsOn = append(graph[g.Name], e), append(g.DependsOn, e.to)
			}
		}
		g.spec.dependsOn, g.spec.texts = nil, nil // they would keep the parser alive
	}
	l.checkCycles(graph)
}

// referenceEdges lists the grains that texts refer to, in file order.
func referenceEdges(texts []*text) []edge {
	texts = slices.Clone(texts)
	slices.SortStableFunc(texts, func(a, b *text) int { return comparePositions(a.position(), b.position()) })
	var edges []edge
	for _, t := range texts {
		for _, ref := range t.References {
			if name, ok := ref.NameUnder("grains"); ok {
				edges = append(edges, edge{name, func() document.Place { return t.placeName(ref, 1) }})
			}
		}
	}
	return edges
}

// checkCycles walks depth first, and reports each edge that leads back into the current path.
func (l *linker) checkCycles(graph map[string][]edge) {
	var path []edge // path[i] leaves from[i]
	var from []string
	onPath, done := map[string]int{}, map[string]bool{}
	var visit func(name string)
	visit = func(name string) {
		if done[name] || l.tooManyErrors() {
			return
		}
		if start, ok := onPath[name]; ok {
			l.errorf(path[start].place(), "dependency cycle: %s -> %s%s", strings.Join(from[start:], " -> "), name, l.cycleHint(from[start:]))
			return
		}
		depth := len(path)
		onPath[name] = depth
		for _, e := range graph[name] {
			path, from = append(path[:depth], e), append(from[:depth], name)
			visit(e.to)
		}
		path, from = path[:depth], from[:depth]
		delete(onPath, name)
		done[name] = true
	}
	for _, name := range l.grainNames {
		visit(name)
	}
}

func (l *linker) cycleHint(cycle []string) string {
	if len(cycle) == 1 && l.grains[cycle[0]].spec.shell != nil {
		return "; a shell grain reads its own outputs as shell variables, as in $NAME, in its destroy commands too"
	}
	return ""
}
