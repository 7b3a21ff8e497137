package blueprint

import (
	"github.com/torq-env/torq/blueprint/internal/document"
)

// shellSpec is what a shell grain has in place of a source.
type shellSpec struct {
	files           []namedSource
	deploy, destroy activity
}

type activity struct {
	commands        []command
	continueOnError *setting[bool]
}

type command struct {
	name    string
	text    *text
	outputs []string
}

func (p *parser) shell(spec fields, owner *document.Node) *shellSpec {
	s := &shellSpec{}
	for _, item := range p.items(spec["files"], "files") {
		f := p.fields(item, fileSection)
		s.files = append(s.files, namedSource{
			name:   readSetting(p, f["name"], "name", parseName),
			source: p.sourceAt(f, f["source"], p.require(f, "path", item, "a file")),
		})
	}
	activities := p.fields(spec["activities"], activitiesSection)
	s.deploy, s.destroy = p.activity(activities["deploy"]), p.activity(activities["destroy"])
	if len(s.deploy.commands) == 0 {
		p.warnf(owner.Place, "this shell grain has no deploy commands; they go under spec.activities.deploy.commands")
	}
	return s
}

func (p *parser) activity(n *document.Node) activity {
	f := p.fields(n, activitySection)
	a := activity{continueOnError: readSetting(p, f["continue-on-error"], "continue-on-error", parseBool)}
	for _, item := range p.items(f["commands"], "commands") {
		if item.Kind == document.Scalar {
			a.commands = append(a.commands, command{text: p.text(item)})
			continue
		}
		f := p.fields(item, commandSection)
		c := command{name: p.prose(f["name"], "name")}
		if script := p.require(f, "command", item, "a command"); p.is(script, document.Scalar, "command") {
			c.text = p.text(script)
		}
		for _, output := range p.scalars(f["outputs"], "outputs") {
			c.outputs = append(c.outputs, output.Text)
		}
		a.commands = append(a.commands, c)
	}
	return a
}
