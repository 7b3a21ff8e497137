package view

import (
	"cmp"
	"fmt"
	"io"

	"charm.land/lipgloss/v2"

	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/engine/inspections"
)

// verdictWords are the labels of the verdicts, by kind of inspection.
var verdictWords = map[string]map[string]string{
	"drift":           {"same": "as applied", "differs": "drifted", "unknown": "not checked"},
	"preview":         {"same": "unchanged", "differs": "would change", "removed": "would be destroyed", "unknown": "not planned"},
	"preview-destroy": {"same": "nothing to remove", "differs": "would be destroyed", "unknown": "not planned"},
}

// reasonWords override them for reasons that are not failures.
var reasonWords = map[string]string{inspections.ReasonNoPlan: "skipped", inspections.ReasonMayChange: "may change"}

var verdictStyles = map[string]lipgloss.Style{"same": green, "differs": yellow, "removed": red, "failed": red, "unknown": faint, "planning": cyan}

// Inspection writes the plans that have changes, the errors of those that failed, and a line for each grain.
func Inspection(w io.Writer, inspection wire.Inspection) {
	var rows [][]string
	for _, finding := range inspection.Findings {
		if finding.Plan != nil && finding.Verdict == "differs" {
			plan := *finding.Plan
			plan.Digest = "" // there is nothing to approve
			Plan(w, finding.Grain, plan)
			fmt.Fprintln(w)
		} else if finding.Verdict == "failed" {
			fmt.Fprintf(w, "%s\n%s\n\n", red.Bold(true).Render(Plain(finding.Grain)+" cannot be planned"), indented(finding.Reason))
			finding.Reason = ""
		}
		verdict := cmp.Or(reasonWords[finding.Reason], verdictWords[inspection.Kind][finding.Verdict], Plain(finding.Verdict))
		rows = append(rows, []string{Plain(finding.Grain), verdictStyles[finding.Verdict].Render(verdict), firstLine(finding.Reason)})
	}
	if len(rows) == 0 {
		fmt.Fprintln(w, "No grain holds anything to plan.")
	}
	Table(w, "", rows)
}
