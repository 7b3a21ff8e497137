package environments

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/torq-env/torq/engine/envs"
	"github.com/torq-env/torq/web/internal/dag"
	"github.com/torq-env/torq/web/internal/ui"
)

// shownStatus is "leaving" or "drifted" for a deployed grain that is so, and otherwise the grain's status.
func shownStatus(g envs.Grain) string {
	switch {
	case g.Status == "deployed" && g.Leaving:
		return "leaving"
	case g.Status == "deployed" && g.Drifted:
		return "drifted"
	}
	return g.Status
}

// graph draws a grain after its units, and its dependents after the grain.
func (p page) graph() dag.Graph {
	units, unitOf := map[string][]string{}, map[string]string{}
	for _, g := range p.Grains {
		if g.UnitOf != "" {
			units[g.UnitOf], unitOf[g.Name] = append(units[g.UnitOf], g.Name), g.UnitOf
		}
	}
	graph := dag.Graph{Label: "Grains of " + p.Name}
	for _, g := range p.Grains {
		node := dag.Node{
			Name: g.Name, Status: shownStatus(g), Detail: g.Step, DependsOn: units[g.Name], Href: p.at(g.Name).link(),
			Current: g.Name == p.grain,
		}
		if node.DependsOn != nil {
			node.Detail = cmp.Or(g.Step, ui.Count(len(node.DependsOn), "unit"))
		} else {
			for _, name := range g.DependsOn {
				if unitOf[name] != g.UnitOf {
					name = cmp.Or(unitOf[name], name)
				}
				node.DependsOn = append(node.DependsOn, name)
			}
			node.DependsOn = slices.Compact(node.DependsOn)
		}
		graph.Nodes = append(graph.Nodes, node)
	}
	return graph
}

// distinct leaves out a grain whose status only repeats that of one of its units.
func (p page) distinct() []envs.Grain {
	repeated := map[[2]string]bool{}
	for _, g := range p.Grains {
		repeated[[2]string{g.UnitOf, g.Status}] = true
	}
	return slices.DeleteFunc(slices.Clone(p.Grains), func(g envs.Grain) bool { return repeated[[2]string{g.Name, g.Status}] })
}

// failures lists the failed grains, and separately those whose failure the blueprint ignores.
func (p page) failures() (failed []envs.Grain, ignored []string) {
	for _, g := range p.grainsThatAre("failed") {
		if slices.Contains(p.Ignored, g.Name) {
			ignored = append(ignored, g.Name)
		} else {
			failed = append(failed, g)
		}
	}
	return failed, ignored
}

func (p page) drifted() (names []string) {
	for _, g := range p.Grains {
		if g.Drifted && !g.Leaving {
			names = append(names, g.Name)
		}
	}
	return names
}

func (p page) grainsThatAre(status string) []envs.Grain {
	return slices.DeleteFunc(p.distinct(), func(g envs.Grain) bool { return g.Status != status })
}

// statusCounts counts the grains by status, in the order that they first come in.
func (p page) statusCounts() (counts []string) {
	var statuses []string
	count := map[string]int{}
	for _, g := range p.distinct() {
		status := shownStatus(g)
		count[status]++
		if count[status] == 1 {
			statuses = append(statuses, status)
		}
	}
	for _, status := range statuses {
		counts = append(counts, fmt.Sprint(count[status], " ", words(status)))
	}
	return counts
}

func (p page) resourcesOf(name string) []string {
	return p.grainNamed(name).Resources
}
