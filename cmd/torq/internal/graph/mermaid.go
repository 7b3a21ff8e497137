package graph

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/torq-env/torq/cmd/torq/internal/view"
)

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
