package view

import (
	"fmt"
	"io"
	"strings"

	"charm.land/lipgloss/v2"

	"github.com/torq-env/torq/api/wire"
)

var actionStyles = map[string]lipgloss.Style{
	"destroy": red, "replace": red, "forget": yellow, "import": yellow, "update": yellow, "create": green,
}

// PlanSummary writes what a plan does, a line for each resource and the most harmful first.
func PlanSummary(w io.Writer, grain string, plan wire.Plan) {
	if plan.BeforeStart {
		fmt.Fprintf(w, "%s\n%s\n", bold.Render("Approval to start "+Plain(grain)), indented(strings.TrimSpace(plan.Text)))
		fmt.Fprintln(w, faint.Render("Digest: "+Plain(plan.Digest)))
		return
	}
	var actions []string
	counts := map[string]int{}
	var rows [][]string
	for _, change := range plan.Changes {
		action := Plain(change.Action)
		if counts[action]++; counts[action] == 1 && action != "output" {
			actions = append(actions, action)
		}
		rows = append(rows, []string{actionStyles[action].Render(action), firstLine(change.Address)})
	}
	for i, action := range actions {
		actions[i] = fmt.Sprintf("%d to %s", counts[action], action)
	}
	total := strings.Join(actions, ", ")
	if total == "" {
		total = "no changes to resources"
	}
	fmt.Fprintf(w, "%s %s\n", bold.Render("Plan for "+Plain(grain)+":"), total)
	Table(w, "  ", rows)
	if plan.Digest != "" {
		fmt.Fprintln(w, faint.Render("Digest: "+Plain(plan.Digest)))
	}
	if plan.ReplacesStale {
		Warning(w, "this plan replaces one that was approved, but went stale before it was applied")
	}
}

// Plan writes Terraform's own account of a plan, and then its summary.
func Plan(w io.Writer, grain string, plan wire.Plan) {
	if !plan.BeforeStart {
		fmt.Fprintln(w, Plain(plan.Text))
	}
	PlanSummary(w, grain, plan)
}

// Removals writes the grains that a change would destroy.
func Removals(w io.Writer, grains []string) {
	fmt.Fprintln(w, bold.Render("These grains are no longer wanted, and will be destroyed with all that they made:"))
	for _, name := range grains {
		fmt.Fprintln(w, "  "+red.Render(Plain(name)))
	}
}
