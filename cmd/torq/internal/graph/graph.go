// Package graph shows the order in which a blueprint's grains deploy, as a table or in Mermaid.
//
// A grain's step is one more than the last step of what it depends on. Grains are as written, with
// no matrix or nested blueprint expanded.
package graph

import (
	"cmp"
	"slices"
	"strings"

	"github.com/torq-env/torq/blueprint"
)

// Graph lists grains by step, and within a step in file order.
type Graph []Node

// Node is one grain.
type Node struct {
	Name      string   `json:"name"`
	Kind      string   `json:"kind"`
	Step      int      `json:"step"`
	DependsOn []string `json:"depends_on"`
	When      bool     `json:"when"`
	Matrix    []string `json:"matrix"`
	Approval  bool     `json:"approval"`
	PlanGate  bool     `json:"plan_gate"`
}

// Of returns the graph of a blueprint that has no errors, and so no cycle.
func Of(b *blueprint.Blueprint) Graph {
	graph, byName := make(Graph, len(b.Grains)), map[string]*Node{}
	for i, g := range b.Grains {
		c := g.Controls()
		graph[i] = Node{
			Name: g.Name, Kind: g.Kind, DependsOn: append([]string{}, g.DependsOn...),
			When: c.When, Matrix: append([]string{}, c.Matrix...), Approval: c.Approvals, PlanGate: c.PlanGate,
		}
		byName[g.Name] = &graph[i]
	}
	var step func(n *Node) int
	step = func(n *Node) int {
		if n.Step == 0 {
			n.Step = 1
			for _, name := range n.DependsOn {
				n.Step = max(n.Step, step(byName[name])+1)
			}
		}
		return n.Step
	}
	for i := range graph {
		step(&graph[i])
	}
	slices.SortStableFunc(graph, func(a, b Node) int { return cmp.Compare(a.Step, b.Step) })
	return graph
}

// marks are in the order in which they take effect.
func (n Node) marks() []string {
	var marks []string
	if n.When {
		marks = append(marks, "when")
	}
	if len(n.Matrix) > 0 {
		marks = append(marks, "matrix "+strings.Join(n.Matrix, " × "))
	}
	if n.Approval {
		marks = append(marks, "approval")
	}
	if n.PlanGate {
		marks = append(marks, "plan gate")
	}
	return marks
}
