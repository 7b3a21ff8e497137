// Package graph shows the order in which a blueprint's grains deploy, as a table or in Mermaid.
//
// A grain's step is one more than the last step of what it depends on. Grains are as written, with
// no matrix or nested blueprint expanded.
package graph

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"
	"github.com/torq-env/torq/blueprint"
	"github.com/torq-env/torq/cmd/torq/internal/view"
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

// minListWidth is the least room for a list of dependencies, however long the names before it are.
const minListWidth = 30

// Text writes a row for each grain, and folds long lists of dependencies to fit the width.
func (g Graph) Text(w io.Writer, width int) {
	rows := [][]string{view.Header("STEP", "GRAIN", "KIND")}
	for i, n := range g {
		step := strconv.Itoa(n.Step)
		if i > 0 && g[i-1].Step == n.Step {
			step = ""
		}
		rows = append(rows, []string{step, view.Plain(n.Name), n.Kind})
	}
	for column := range rows[0] {
		widest := 0
		for _, row := range rows {
			widest = max(widest, ansi.StringWidth(row[column]))
		}
		width -= widest + 2
	}
	if slices.ContainsFunc(g, func(n Node) bool { return len(n.DependsOn) > 0 }) {
		rows[0] = append(rows[0], view.Header("AFTER")...)
	} else {
		rows[0] = append(rows[0], "")
	}
	for i, n := range g {
		rows[i+1] = append(rows[i+1], view.Plain(n.details(max(width, minListWidth))))
	}
	view.Table(w, "", rows)
	fmt.Fprintf(w, "\n%s in %s\n", view.Count(len(g), "grain"), view.Count(g[len(g)-1].Step, "step"))
}

// details breaks lines only between names, which may hold spaces.
func (n Node) details(width int) string {
	var words []string
	for i, name := range n.DependsOn {
		if i < len(n.DependsOn)-1 {
			name += ","
		}
		words = append(words, name)
	}
	for _, mark := range n.marks() {
		words = append(words, "["+mark+"]")
	}
	return view.Fold(words, width)
}

// Mermaid is a flowchart whose arrows point the way of deployment. Names appear only in labels, so
// that none can be taken for a keyword.
func (g Graph) Mermaid() string {
	var chart strings.Builder
	chart.WriteString("flowchart TD\n")
	ids := map[string]string{}
	for i, n := range g {
		ids[n.Name] = fmt.Sprintf("g%d", i+1)
		label := escape(n.Name) + "<br/>" + escape(n.Kind)
		for _, mark := range n.marks() {
			label += " · " + escape(mark)
		}
		shape := `["%s"]`
		if n.Kind == "blueprint" {
			shape = `[["%s"]]`
		}
		fmt.Fprintf(&chart, "  %s"+shape+"\n", ids[n.Name], label)
	}
	for _, n := range g {
		for _, name := range n.DependsOn {
			fmt.Fprintf(&chart, "  %s --> %s\n", ids[name], ids[n.Name])
		}
	}
	return chart.String()
}

// escape writes as an entity whatever Mermaid, its Markdown or HTML could act on.
func escape(text string) string {
	// Mermaid takes any line with "direction TB" in it for a statement, even inside quotes.
	const keyword = "direction"
	runes := []rune(view.Plain(text))
	ordinary := func(i int) bool {
		return i >= 0 && i < len(runes) && (unicode.In(runes[i], unicode.L, unicode.M, unicode.N) || runes[i] == '×')
	}
	var escaped strings.Builder
	for i, r := range runes {
		joins := strings.ContainsRune("-_ ", r) && ordinary(i-1) && ordinary(i+1)
		if ordinary(i) || joins && !strings.HasSuffix(escaped.String(), keyword) {
			escaped.WriteRune(r)
		} else {
			fmt.Fprintf(&escaped, "#%d;", r)
		}
	}
	return escaped.String()
}
