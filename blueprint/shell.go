package blueprint

import (
	"cmp"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/torq-env/torq/blueprint/internal/document"
	"github.com/torq-env/torq/blueprint/internal/script"
	"github.com/torq-env/torq/blueprint/internal/template"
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
	// keepsPrinted is set by the linker, if a template reads what the command prints.
	keepsPrinted bool
}

func (p *parser) shell(spec fields, owner *document.Node) *shellSpec {
	s := &shellSpec{}
	for _, item := range p.items(spec["files"], "files") {
		f := p.fields(item, fileSection)
		s.files = append(s.files, namedSource{
			name:   readSetting(p, given(f["name"]), "name", parseName),
			source: p.sourceAt(f, f["source"], p.require(f, "path", item, "a file")),
		})
	}
	errorsBefore := p.errorCount()
	activities := p.fields(spec["activities"], activitiesSection)
	s.deploy, s.destroy = p.activity(activities["deploy"]), p.activity(activities["destroy"])
	misspelt := errorsBefore < p.errorCount() || spec.mentions("activities") && spec["activities"] == nil
	if len(s.deploy.commands) == 0 && !misspelt {
		p.warnf(owner.Place, "shell grain %q has no deploy commands; they go under spec.activities.deploy.commands", owner.Text)
	}
	if listed := spec["outputs"]; listed != nil && !misspelt {
		outputs := s.deploy.outputs()
		for _, item := range listed.Items {
			if item.Kind == document.Scalar && !p.tooMany(SeverityWarning) && !slices.Contains(outputs, item.Text) {
				p.warnf(item.Place, "no deploy command has the output %q; list it under the outputs of the command that sets it", item.Text)
			}
		}
	}
	return s
}

func (p *parser) activity(n *document.Node) activity {
	f := p.fields(n, activitySection)
	a := activity{continueOnError: readSetting(p, f["continue-on-error"], "continue-on-error", parseBool)}
	type firstUse struct {
		line       int
		hasOutputs bool
	}
	named := map[string]firstUse{}
	for _, item := range p.items(f["commands"], "commands") {
		c := p.command(item)
		a.commands = append(a.commands, c)
		switch first, twice := named[c.name]; {
		case c.name == "":
		case !twice:
			named[c.name] = firstUse{item.Line, c.outputs != nil}
		case first.hasOutputs && c.outputs != nil:
			p.errorf(item.Get("name").Place, "%s", duplicate("command", c.name, item.Line, first.line))
		default: // no reference can mean the wrong one
			p.warnf(item.Get("name").Place, "%s", duplicate("command", c.name, item.Line, first.line))
			named[c.name] = firstUse{first.line, first.hasOutputs || c.outputs != nil}
		}
	}
	return a
}

var shellVariable = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

func (p *parser) command(n *document.Node) command {
	switch {
	case n.Kind == document.Scalar:
		return command{text: p.commandText(n)}
	case n.Kind == document.List:
		p.errorf(n.Place, "YAML reads this command as a list, since it starts with [; put the whole command in quotes, or after |")
		return command{}
	case len(n.Pairs) == 1 && strings.ContainsAny(n.Pairs[0].Key.Text, ` ="'`):
		p.errorf(n.Place, `YAML reads this command as a map, since it holds ": "; put the whole command in quotes, or after |`)
		return command{}
	}
	f := p.fields(n, commandSection)
	c := command{name: literal(p, given(f["name"]), "name", parseName)}
	if script := p.require(f, "command", n, "a command"); p.is(script, document.Scalar, "command") {
		c.text = p.commandText(script)
	}
	if c.outputs = p.shellOutputs(f["outputs"]); c.outputs != nil && given(f["name"]) == nil {
		p.errorf(n.Place, `a command with outputs needs the key "name", by which they are read`)
	}
	return c
}

// shellOutputs reads the outputs of a command or a hook.
func (p *parser) shellOutputs(n *document.Node) (names []string) {
	for _, output := range p.scalars(n, "outputs") {
		if !shellVariable.MatchString(output.Text) {
			p.errorf(output.Place, "%q cannot be an output, which is a shell variable: letters, digits and _, with no digit first", output.Text)
		}
		names = append(names, output.Text)
	}
	return distinct(names)
}

func (p *parser) commandText(n *document.Node) *text {
	if n.IsNull() {
		p.warnf(n.Place, "this command is empty")
		n = &document.Node{Place: n.Place}
	}
	return p.text(n)
}

func (a activity) outputs() []string {
	var outputs []string
	for _, c := range a.commands {
		outputs = append(outputs, c.outputs...)
	}
	return distinct(outputs)
}

func (r *rendering) files(files []namedSource) []File {
	var rendered []File
	taken := map[string]bool{}
	for _, file := range files {
		name, nameKnown := file.name.render(r, "")
		source, known := r.source(file.source)
		if !known || !nameKnown {
			continue
		}
		name = path.Clean(cmp.Or(strings.ReplaceAll(name, `\`, "/"), path.Base(source.Path)))
		switch {
		case !filepath.IsLocal(name):
			r.failf(source.Position, "the name %q is outside the working folder; give this file a relative one, with no ..", name)
		case taken[name]:
			r.failf(source.Position, "two files are named %q; give one of them a different `name`", name)
		}
		taken[name], rendered = true, append(rendered, File{Source: source, Name: name})
	}
	return rendered
}

func (r *rendering) activity(a activity) Activity {
	var rendered Activity
	rendered.ContinueOnError, _ = a.continueOnError.render(r, false)
	for _, c := range a.commands {
		parts, ok := r.parts(c.text)
		if !ok {
			continue
		}
		if bound, ok := r.bind(c.text, parts, script.Bind); ok {
			bound.Name, bound.Outputs, bound.KeepsPrinted = c.name, slices.Clone(c.outputs), c.keepsPrinted
			rendered.Commands = append(rendered.Commands, bound)
		}
	}
	return rendered
}

func (r *rendering) parts(t *text) ([]script.Part, bool) {
	if !r.canRender(t) {
		return nil, false
	}
	rendered, problem := t.RenderParts(r.scope, &r.budget)
	if !r.succeeded(t, problem) {
		return nil, false
	}
	parts := make([]script.Part, len(rendered))
	for i, part := range rendered {
		parts[i] = script.Part{Text: part.Text, Data: part.Rendered && !part.Raw, Sensitive: part.Sensitive}
	}
	return parts, true
}

// binder turns a rendered command into a script of one language, and the values that it reads.
type binder func([]script.Part) (string, []script.Part, error)

func (r *rendering) bind(t *text, parts []script.Part, bind binder) (Command, bool) {
	text, values, err := bind(parts)
	if err != nil {
		r.failf(t.position(), "%v", err)
		return Command{}, false
	}
	bound := Command{Script: text}
	for _, value := range values {
		bound.Values = append(bound.Values, Value{JSON: template.Quote(value.Text), Sensitive: value.Sensitive})
	}
	return bound, true
}
