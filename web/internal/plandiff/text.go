package plandiff

import (
	"strings"

	"github.com/torq-env/torq/engine/gates"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/kinds"
	"github.com/torq-env/torq/web/internal/logtext"
)

// Plan is a plan as a page shows it.
type Plan struct {
	Resources []Resource
	// Text is what the plan of a kind that does not run Terraform says outside its resources' own parts.
	Text Text
}

// Text is a part of a plan's text, in stretches of lines that have one class: added, removed, hunk or none.
type Text []logtext.Span

// For reads the plan of a grain of any kind. Only Terraform's JSON is known, so for the others it divides the text.
func For(kind string, plan gates.Plan) (Plan, error) {
	if plan.Gate != gates.PlanGate || kinds.Find(kind) == nil || kinds.Traits(kind).Has(grain.TerraformState) {
		resources, err := Read(plan)
		return Plan{Resources: resources}, err
	}
	return divide(plan), nil
}

// divide gives each resource the lines below its heading, which is "# ACTION ADDRESS" and perhaps a reason in brackets.
// They end at a paragraph that is no diff. No other line is dropped, so a text in another form is shown whole.
func divide(plan gates.Plan) (divided Plan) {
	headings := map[string]int{}
	for i, change := range plan.Changes {
		divided.Resources = append(divided.Resources, Resource{Action: change.Action, Address: change.Address})
		headings["# "+change.Action+" "+change.Address] = i
	}
	parts, rest := make([]strings.Builder, len(plan.Changes)), &strings.Builder{}
	open, afterBlank := rest, false
	for line := range strings.Lines(logtext.Plain(plan.Text)) {
		heading, why, _ := strings.Cut(strings.TrimSpace(line), " (")
		if at, isHeading := headings[heading]; isHeading && line[0] == '#' {
			open, afterBlank, divided.Resources[at].Why = &parts[at], false, strings.TrimSuffix(why, ")")
			continue
		} else if line[0] == '#' || afterBlank && !strings.ContainsAny(line[:1], " +-@\n") {
			open = rest
		}
		open.WriteString(line)
		afterBlank = line == "\n"
	}
	for i := range parts {
		divided.Resources[i].Text = colour(parts[i].String())
	}
	divided.Text = colour(rest.String())
	return divided
}

func colour(text string) (spans Text) {
	text = strings.Trim(text, "\n")
	start, end, class := 0, 0, ""
	for line := range strings.Lines(text) {
		next := map[byte]string{'+': "added", '-': "removed", '@': "hunk"}[line[0]]
		if next != class && end > start {
			spans, start = append(spans, logtext.Span{Class: class, Text: text[start:end]}), end
		}
		class, end = next, end+len(line)
	}
	if end > start {
		spans = append(spans, logtext.Span{Class: class, Text: text[start:end]})
	}
	return spans
}
