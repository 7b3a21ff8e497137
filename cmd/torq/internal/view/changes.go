package view

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"charm.land/lipgloss/v2"

	"github.com/torq-env/torq/api/wire"
)

// withUnits lists each unit among the grains, as GRAIN/UNIT.
func withUnits(env wire.Environment) wire.Environment {
	grains := maps.Clone(env.Grains)
	for name, g := range env.Grains {
		for unit, own := range g.Units {
			grains[name+"/"+unit] = own
		}
	}
	env.Grains = grains
	return env
}

// Removals writes the grains that a change would destroy.
func Removals(w io.Writer, grains []string) {
	fmt.Fprintln(w, bold.Render("These grains are no longer wanted, and will be destroyed with all that they made:"))
	for _, name := range grains {
		fmt.Fprintln(w, "  "+red.Render(Plain(name)))
	}
}

// Revisions writes a line for each.
func Revisions(w io.Writer, revisions []wire.Revision) {
	rows := [][]string{Header("REVISION", "TIME", "BY", "KIND", "WAS ACTIVE", "")}
	for _, r := range revisions {
		good := "no"
		if r.WasActive {
			good = "yes"
		}
		rows = append(rows, []string{fmt.Sprint(r.Number), r.At.Local().Format(time.DateTime), Plain(cmp.Or(r.Actor, "torq")), Plain(r.Kind), good, firstLine(r.Summary)})
	}
	Table(w, "", rows)
}

// verdictWords are what an inspection of each kind calls the verdicts that need it.
var verdictWords = map[string]map[string]string{
	"drift":           {"same": "as applied", "differs": "drifted", "unknown": "not checked"},
	"preview":         {"same": "unchanged", "differs": "would change", "removed": "would be destroyed", "unknown": "not planned"},
	"preview-destroy": {"same": "nothing to remove", "differs": "would be destroyed", "unknown": "not planned"},
}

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
		verdict := cmp.Or(verdictWords[inspection.Kind][finding.Verdict], Plain(finding.Verdict))
		rows = append(rows, []string{Plain(finding.Grain), verdictStyles[finding.Verdict].Render(verdict), firstLine(finding.Reason)})
	}
	if len(rows) == 0 {
		fmt.Fprintln(w, "No grain holds anything to plan.")
	}
	Table(w, "", rows)
}

// news are the facts of an environment that call for an update or a fix.
func news(env wire.Environment, now time.Time) (facts [][]string) {
	for _, repository := range slices.Sorted(maps.Keys(env.NewerCommits)) {
		facts = append(facts, []string{"Newer commits", pinned(repository, env.NewerCommits[repository]) + faint.Render("; `env update --latest` takes them")})
	}
	if !env.DriftCheckedAt.IsZero() {
		verdict := "none"
		if slices.ContainsFunc(GrainNames(env), func(name string) bool { return env.Grains[name].Drifted }) {
			verdict = yellow.Render("found")
		}
		facts = append(facts, []string{"Drift", verdict + ", as of " + Moment(env.DriftCheckedAt, now)})
	}
	return facts
}
