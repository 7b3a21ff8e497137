package view

import (
	"fmt"
	"io"

	"github.com/torq-env/torq/cmd/torq/internal/doctor"
)

// Findings writes what `torq doctor` found, with its advice.
func Findings(w io.Writer, findings []doctor.Finding) {
	marks := map[doctor.Status]string{doctor.OK: green.Render("✓"), doctor.Warning: yellow.Render("!"), doctor.Problem: red.Render("✗")}
	counts := map[doctor.Status]int{}
	var rows [][]string
	for _, f := range findings {
		counts[f.Status]++
		rows = append(rows, []string{marks[f.Status] + " " + string(f.Check), Plain(f.Detail)})
		if f.Advice != "" {
			rows = append(rows, []string{"", "→ " + Plain(f.Advice)})
		}
	}
	writeColumns(w, "", rows, true)
	if counts[doctor.OK] == len(findings) {
		fmt.Fprintln(w, "\nAll is well.")
	} else {
		fmt.Fprintf(w, "\n%s and %s.\n", Count(counts[doctor.Problem], "problem"), Count(counts[doctor.Warning], "warning"))
	}
}
