package blueprint

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/torq-env/torq/blueprint/internal/powershell"
	"github.com/torq-env/torq/blueprint/internal/script"
	"github.com/torq-env/torq/blueprint/internal/template"
	"github.com/torq-env/torq/grain"
)

// Provisioner is a provisioner with its templates rendered. Its values are JSON strings.
type Provisioner struct {
	// Skipped is true if its `if` is false, and Err is set if it cannot be rendered.
	Skipped bool
	Err     error

	Retry           int
	Timeout         time.Duration // zero when not set
	ContinueOnError bool
	// Connection has the keys of connection, as a blueprint spells them.
	// Ports are numbers, the timeout is in nanoseconds, and switches are booleans.
	Connection map[string]Value

	// Content and Destination are a file provisioner's.
	Content, Destination Value
	// Commands are those of inline, or the one command of a local-exec.
	Commands []Command
	// Language is sh or powershell. It is empty for any other Interpreter, whose command has no Values.
	Language    string
	WorkingDir  Value
	Interpreter []string
	Environment map[string]Value
}

// RenderProvisioners renders the provisioners in a [Provisioning]'s DeferredTemplates, in order: those that
// follow the apply or, with atDestroy, those that precede the destroy. It needs no blueprint.
//
// Of the scope it uses Self, OnParam and Memory, and Params for connections alone. The rest is as it was
// when the grain was rendered. A template's mistake is in its provisioner's Err; the error is for stored
// templates that cannot be read.
func RenderProvisioners(stored json.RawMessage, now Scope, atDestroy bool) ([]Provisioner, error) {
	var deferred deferredProvisioners
	if err := json.Unmarshal(stored, &deferred); err != nil {
		return nil, fmt.Errorf("read a grain's provisioners: %w", err)
	}
	frozen := deferred.Scope
	frozen.Self, frozen.OnParam, frozen.Memory = map[string]Value{}, now.OnParam, now.Memory
	maps.Copy(frozen.Self, now.Self)
	current := frozen
	current.Params = now.Params

	var all []Provisioner
	for _, p := range deferred.Provisioners {
		if p.AtDestroy != atDestroy {
			continue
		}
		r := &rendering{scope: frozen.fullTable(), connectionScope: current.fullTable()}
		out := Provisioner{Skipped: true}
		if wanted, known := renderAs(r, p.Keys, "if", parseBool, true); wanted || !known {
			out = r.provisioner(p)
		}
		out.Err = r.err()
		all = append(all, out)
	}
	return all, nil
}

func (r *rendering) provisioner(p *provisioner) (out Provisioner) {
	then, _ := renderAs(r, p.Keys, "on-failure", oneOf(afterFailedProvisioner...), "fail")
	out.ContinueOnError = then == "continue"
	out.Retry, _ = renderAs(r, p.Keys, "retry", parseRetries, 0)
	out.Timeout, _ = renderAs(r, p.Keys, "timeout", ParseDuration, 0)
	out.Destination, out.WorkingDir = r.nonEmpty(p.Keys, "destination"), r.nonEmpty(p.Keys, "working-dir")
	if content, ok := p.Keys["content"]; ok {
		rendered, _ := r.text(content.text)
		out.Content = asText(rendered)
	}
	out.Environment = map[string]Value{}
	for _, name := range slices.Sorted(maps.Keys(p.Environment)) {
		value, _ := r.text(p.Environment[name].text)
		out.Environment[name] = r.forProcess(value, p.Environment[name].position())
	}
	if p.Type == grain.LocalExec {
		r.localCommand(p, &out)
		return out
	}
	var protocol string
	out.Connection, protocol = r.connection(p.Connection)
	switch protocol {
	case grain.SSH:
		out.Language, out.Commands = grain.POSIXShell, r.inline(p.Inline, script.Complete, script.Bind)
	case grain.WinRM:
		out.Language, out.Commands = grain.PowerShell, r.inline(p.Inline, powershell.Complete, powershell.Bind)
	}
	return out
}

// nonEmpty renders a key that may be left out, but not left empty.
func (r *rendering) nonEmpty(keys map[string]storedText, name string) Value {
	p, ok := keys[name]
	if !ok {
		return Value{JSON: template.Quote("")}
	}
	value, known := r.text(p.text)
	if known && strings.TrimSpace(value.Text()) == "" {
		r.failf(p.position(), "%s is empty", name)
	}
	return r.forProcess(value, p.position())
}

// connection also returns the protocol, if that is known.
func (r *rendering) connection(keys map[string]storedText) (rendered map[string]Value, protocol string) {
	if r.connectionScope != nil {
		defer func(frozen *template.Table) { r.scope = frozen }(r.scope)
		r.scope = r.connectionScope
	}
	rendered = map[string]Value{"host": r.nonEmpty(keys, "host")}
	kind, known := renderAs(r, keys, "type", connectionSettings["type"], nil)
	if protocol = textOf(kind); known && protocol == "" {
		protocol = grain.SSH
	}
	for _, name := range slices.Sorted(maps.Keys(keys)) {
		switch parse := connectionSettings[name]; {
		case name == "host" || name == "type" || !protocolTakes(protocol, name):
		case parse != nil:
			if value, _ := renderAs(r, keys, name, parse, nil); value != nil {
				rendered[name] = Value{JSON: value}
			}
		default:
			if value, _ := r.text(keys[name].text); value.Text() != "" {
				value.Sensitive = value.Sensitive || slices.Contains(secretKeys, name)
				rendered[name] = asText(value)
			}
		}
	}
	rendered["type"] = Value{JSON: template.Quote(protocol)}
	if protocol == grain.SSH && rendered["agent"].JSON == nil && rendered["password"].JSON == nil && rendered["private-key"].JSON == nil {
		rendered["agent"] = Value{JSON: json.RawMessage("true")}
	}
	return rendered, protocol
}

// inline makes a command of each item, and joins items that are complete only together, such as an if and its fi.
func (r *rendering) inline(items []storedText, complete func([]script.Part) bool, bind binder) (commands []Command) {
	var open []script.Part
	first := 0
	for i, item := range items {
		parts, ok := r.parts(item.text)
		if !ok {
			// The rest cannot be parsed without it, but may have mistakes of their own.
			for _, later := range items[i+1:] {
				r.parts(later.text)
			}
			return nil
		}
		if open = append(open, parts...); i < len(items)-1 && !complete(open) {
			open = append(open, script.Part{Text: "\n"})
			continue
		}
		command, _ := r.bind(items[first].text, open, bind)
		command.Name = fmt.Sprint("inline command ", first+1)
		commands, open, first = append(commands, command), nil, i+1
	}
	return commands
}

func (r *rendering) localCommand(p *provisioner, out *Provisioner) {
	known := true
	for _, word := range p.Interpreter {
		value, ok := r.text(word.text)
		if known = known && ok; value.Sensitive {
			r.failf(word.position(), "%s", shownInClear("interpreter"))
		}
		out.Interpreter = append(out.Interpreter, r.forProcess(value, word.position()).Text())
	}
	t := p.Keys["command"].text
	parts, ok := r.parts(t)
	if !ok || !known {
		return
	}
	out.Language = languageOf(out.Interpreter)
	binders := map[string]binder{grain.POSIXShell: script.Bind, grain.PowerShell: powershell.Bind, "": withoutValues}
	command, _ := r.bind(t, parts, binders[out.Language])
	out.Commands = []Command{command}
}

// languageOf is empty for an interpreter that torq cannot parse. It skips a leading env.
func languageOf(interpreter []string) string {
	if len(interpreter) > 1 && path.Base(interpreter[0]) == "env" {
		interpreter = interpreter[1:]
	}
	if len(interpreter) == 0 {
		return grain.POSIXShell
	}
	switch strings.TrimSuffix(strings.ToLower(path.Base(interpreter[0])), ".exe") {
	case "sh", "bash", "dash", "ash", "ksh":
		return grain.POSIXShell
	case "pwsh", "powershell":
		return grain.PowerShell
	}
	return ""
}

// withoutValues binds a command of a language that torq cannot parse, which goes on a command line.
func withoutValues(parts []script.Part) (string, []script.Part, error) {
	var text strings.Builder
	for _, part := range parts {
		if part.Data || part.Sensitive {
			return "", nil, errors.New("torq can keep a value data only in sh, bash and PowerShell; " +
				"for this interpreter, put the value in `environment` and have the command read it there")
		}
		text.WriteString(part.Text)
	}
	return text.String(), nil, nil
}
