package blueprint

import (
	"slices"
	"strings"

	"github.com/torq-env/torq/blueprint/internal/document"
	"github.com/torq-env/torq/blueprint/internal/template"
	"github.com/torq-env/torq/grain"
)

// reference is one reference of a text, of which the first few names have been checked.
type reference struct {
	template.Reference
	text  *text
	depth int
}

// next steps past one name, and returns it and its place. The name is empty at the end of the path.
func (r *reference) next() (string, func() document.Place) {
	if r.depth >= len(r.Path) {
		return "", nil
	}
	index := r.depth
	r.depth++
	return r.Path[index], func() document.Place { return r.text.placeName(r.Reference, index) }
}

// declaredOutputs holds the outputs that a grain is known to have.
type declaredOutputs struct {
	listed   map[string]bool
	outputs  []string // of a shell grain's commands
	commands map[string][]string
	names    []string // of the commands
}

func outputsDeclaredBy(s *grainSpec) declaredOutputs {
	o := declaredOutputs{listed: map[string]bool{}}
	if s.shell != nil {
		o.outputs, o.commands = s.shell.deploy.outputs(), map[string][]string{}
		for _, c := range s.shell.deploy.commands {
			if c.name != "" {
				o.commands[c.name], o.names = append(o.commands[c.name], c.outputs...), append(o.names, c.name)
			}
		}
	}
	for _, name := range slices.Concat(s.outputs, o.outputs) {
		o.listed[name] = true
	}
	return o
}

// checkGrainPart checks what follows .grains.NAME.
func (l *linker) checkGrainPart(g *Grain, ref *reference) {
	known := []string{"outputs", "is_active"}
	if g.spec.shell != nil {
		known = append(known, "activities")
	}
	switch part, at := ref.next(); {
	case at == nil:
	case part == "outputs":
		l.checkOutput(g, ref)
	case part == "is_active":
		if name, at := ref.next(); at != nil {
			l.errorf(at(), "is_active is true or false, and has no key %q", name)
		}
	case part == "scripts" && !lists(g.Kind, "activities") && g.Kind != grain.Blueprint:
		l.refuseReference(ref.text, at, "a hook's outputs, as in .scripts.HOOK.outputs")
	case slices.Contains(unsupportedKinds, g.Kind):
	case g.spec.shell != nil && slices.Contains(ref.Path[2:], "commands") && ref.Path[len(ref.Path)-1] == "output" &&
		!slices.Contains(ref.Path[2:], "outputs"):
		l.refuseReference(ref.text, at, "reading what a command prints, as in .commands.NAME.output; export a variable, and list it in the command's outputs")
	case part == "activities" && g.spec.shell != nil && g.spec.matrix != nil:
		l.errorf(at(), "grain %q has a matrix, so read its instances' outputs as .outputs.KEY.NAME", g.Name)
	case part == "activities" && g.spec.shell != nil:
		l.checkCommand(g, ref)
	default:
		l.unknown(at, "part of a grain", part, known)
	}
}

// checkCommand checks what follows .activities, which is deploy.commands.COMMAND.outputs.NAME.
func (l *linker) checkCommand(g *Grain, ref *reference) {
	expect := func(noun string, known ...string) (string, bool) {
		name, at := ref.next()
		if at != nil && !slices.Contains(known, name) {
			l.unknown(at, noun, name, known)
			return name, false
		}
		return name, at != nil
	}
	declared := l.outputs[g.Name]
	if _, ok := expect("activity with outputs", "deploy"); !ok {
		return
	}
	if _, ok := expect("part of an activity", "commands"); !ok {
		return
	}
	command, ok := expect("command", declared.names...)
	if !ok {
		return
	}
	if _, ok := expect("part of a command", "outputs"); ok && !ref.Optional {
		expect("output", declared.commands[command]...)
	}
}

// checkOutput checks what follows .outputs. An unknown name is an error only for a shell grain, since
// a module may have outputs that its grain does not list.
func (l *linker) checkOutput(g *Grain, ref *reference) {
	declared := l.outputs[g.Name]
	name, at := ref.next()
	if at != nil && g.spec.matrix == nil && !ref.Optional {
		g.spec.read[name] = true
	}
	// .self is one instance, so its outputs have no instance key.
	if at != nil && g.spec.matrix != nil && !ref.Under("self") && !declared.listed[name] {
		// It is an instance's key, or an output's name. A key is known only at launch.
		if name, at = ref.next(); at == nil || g.spec.shell == nil {
			return
		}
	}
	switch listed := g.spec.outputs; {
	case at == nil || declared.listed[name] || ref.Optional && g.spec.shell != nil:
	case g.spec.mayHaveUnits(): // the name is a unit's, which is known only once Terragrunt has run
	case g.spec.shell != nil:
		l.errorf(at(), "unknown output %q of grain %q%s", name, g.Name, l.hint(name, declared.outputs, "known:"))
	case l.tooMany(SeverityWarning):
	case len(listed) > 0:
		l.warnf(at(), "grain %q does not list the output %q%s", g.Name, name, l.hint(name, listed, "it lists"))
	case strings.HasPrefix(ref.text.node.Text[ref.Offset:], "{"):
		// Torque reads listed outputs alone, so in its dialect a missing list is a mistake.
		l.warnf(at(), "grain %q does not list the output %q, or any other, under spec.outputs", g.Name, name)
	}
}

// checkSelf checks what follows .self.
func (l *linker) checkSelf(ref *reference) {
	_, root := ref.next()
	g := l.grains[ref.text.self]
	if g == nil {
		if !l.unused[ref.text] {
			l.errorf(root(), ".self is in reach only in provisioners and their connection, and not in a file's or a script's source")
		}
		return
	}
	switch part, at := ref.next(); {
	case at == nil:
	case part != "outputs":
		l.unknown(at, "part of .self", part, []string{"outputs"})
	case onlyProvisions(g.Kind):
		l.errorf(at(), "a grain of kind %s has no outputs; read those of the grain that made the host, as .grains.NAME.outputs", g.Kind)
	default:
		l.checkOutput(g, ref)
	}
}
