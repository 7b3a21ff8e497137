package graph

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/torq-env/torq/cmd/torq/internal/view"
)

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
	var lines []string
	for _, word := range words {
		if last := len(lines) - 1; last >= 0 && ansi.StringWidth(lines[last]+" "+word) <= width {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return strings.Join(lines, "\n")
}
