package plandiff

import (
	"regexp"
	"strings"

	"github.com/torq-env/torq/engine/gates"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/kinds"
	"github.com/torq-env/torq/web/internal/logtext"
)

// Plan is a plan as a page shows it.
type Plan struct {
	Resources []Resource
	// Intro and Rest are what the plan of a kind that does not run Terraform says outside its resources' own parts: its
	// first paragraph, and the others.
	Intro string
	Rest  Text
}

func (p Plan) HasText() bool { return p.Intro != "" || len(p.Rest) > 0 }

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

// heading is a mark or a sign, then an action and an address, and perhaps a reason in brackets.
var heading = regexp.MustCompile(`^(?:#|  [-+~.]| <=|-/\+) (.*?)(?: \((.*)\))?\n?$`)

// divide gives each resource the lines below its heading, up to a paragraph that is neither indented nor a diff. No other
// line is dropped, so a text in another form is shown whole.
func divide(plan gates.Plan) (divided Plan) {
	named := map[string]int{}
	for i, change := range plan.Changes {
		divided.Resources = append(divided.Resources, Resource{Action: change.Action, Address: change.Address})
		named[change.Action+" "+change.Address] = i
	}
	parts, intro, rest := make([]strings.Builder, len(plan.Changes)), &strings.Builder{}, &strings.Builder{}
	open, afterBlank := intro, false
	for line := range strings.Lines(logtext.Plain(plan.Text)) {
		if match := heading.FindStringSubmatch(line); match != nil {
			// The brackets may be part of the address.
			if at, isNamed := named[match[1]+" ("+match[2]+")"]; isNamed {
				open, afterBlank = &parts[at], false
				continue
			} else if at, isNamed := named[match[1]]; isNamed {
				open, afterBlank, divided.Resources[at].Why = &parts[at], false, match[2]
				continue
			}
			open = rest
		} else if afterBlank && (open == intro || !strings.ContainsAny(line[:1], " +-@\n")) {
			open = rest
		}
		open.WriteString(line)
		afterBlank = line == "\n"
	}
	for i := range parts {
		divided.Resources[i].Text = colour(parts[i].String())
	}
	divided.Intro, divided.Rest = strings.TrimSpace(intro.String()), colour(rest.String())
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
