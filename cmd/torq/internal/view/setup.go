package view

import (
	"fmt"
	"io"
	"path/filepath"

	"github.com/torq-env/torq/cmd/torq/internal/doctor"
)

// Starter writes what `torq init` put in dir, and what to do with it.
func Starter(w io.Writer, program, dir, blueprint string, written []string) {
	place := Plain(dir)
	if dir == "." {
		place = "this folder"
	}
	if len(written) == 0 {
		fmt.Fprintf(w, "The blueprint repository is in %s already.\n", place)
	} else {
		fmt.Fprintf(w, "Wrote a blueprint repository in %s (%s).\n\n", place, Count(len(written), "file"))
		Table(w, "  ", [][]string{
			{blueprint, "four grains that build a web page on this machine"},
			{"live/, root.hcl", "their Terragrunt units"},
			{"modules/", "the Terraform modules behind those"},
			{"blueprint.schema.json", "completion and checks in your editor"},
		})
	}
	file := Quote(filepath.Join(dir, blueprint))
	section(w, "Next", [][]string{
		suggestion(program+" env start "+file, "launch it"),
		suggestion(program+" bp validate "+file, "check it after an edit"),
	})
}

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
