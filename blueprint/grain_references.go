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
	ofHooks  []string // the outputs of its hooks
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
	for _, h := range s.hooks {
		if !h.atTeardown() {
			o.ofHooks = append(o.ofHooks, h.outputs...)
		}
	}
	for _, name := range slices.Concat(s.outputs, o.outputs, o.ofHooks) {
		o.listed[name] = true
	}
	return o
}

// checkGrainPart checks what follows .grains.NAME.
func (l *linker) checkGrainPart(g *Grain, ref *reference) {
	known := []string{"outputs", "is_active"}
	if g.spec.shell != nil {
		known = append(known, "activities")
	} else if g.Kind != grain.Blueprint {
		known = append(known, "scripts")
	}
	switch part, at := ref.next(); {
	case at == nil:
	case part == "outputs":
		l.checkOutput(g, ref)
	case part == "is_active":
		if name, at := ref.next(); at != nil {
			l.errorf(at(), "is_active is true or false, and has no key %q", name)
		}
	case slices.Contains(unsupportedKinds, g.Kind):
	case part == "scripts" && slices.Contains(known, part):
		l.checkHook(g, ref)
	case g.spec.shell != nil && slices.Contains(commandsPath, part):
		l.checkCommand(g, ref, part, at)
	default:
		l.unknown(at, "part of a grain", part, known)
	}
}

// expect steps past a name that must be a known one. It is false if it is not, and at the end of the path.
func (l *linker) expect(ref *reference, noun string, known ...string) (string, bool) {
	name, at := ref.next()
	if at != nil && !slices.Contains(known, name) {
		l.unknown(at, noun, name, known)
		return name, false
	}
	return name, at != nil
}

// atTeardown is true of a hook that runs only then, as its name says.
func (h hook) atTeardown() bool { return strings.Contains(h.name, "destroy") }

// checkHook checks what follows .scripts, which is HOOK.outputs.NAME.
func (l *linker) checkHook(g *Grain, ref *reference) {
	name, at := ref.next()
	if at == nil {
		return
	}
	var names []string
	for _, h := range g.spec.hooks {
		names = append(names, h.name)
	}
	index := slices.Index(names, currentHookName(name))
	if index < 0 {
		l.errorf(at(), "grain %q has no hook %q%s", g.Name, name, l.hint(name, names, "it has"))
		return
	}
	h := g.spec.hooks[index]
	if h.atTeardown() {
		l.errorf(at(), "%s runs only at teardown, when no template is left to read its outputs", name)
		return
	} else if _, ok := l.expect(ref, "part of a hook", "outputs"); !ok || ref.Optional {
		return
	}
	output, at := ref.next()
	if g.spec.mayHaveUnits() || g.spec.matrix != nil && !slices.Contains(h.outputs, output) {
		// It may be the key of an instance or the name of a unit, which are known only at launch.
		if output, at = ref.next(); g.spec.mayHaveUnits() {
			return
		}
	}
	if at != nil && !slices.Contains(h.outputs, output) {
		l.errorf(at(), "the hook %s of grain %q does not list the output %q%s", name, g.Name, output, l.hint(output, h.outputs, "it lists"))
	}
}

// currentHookName is a hook's name as written, unless that is an old spelling.
func currentHookName(name string) string {
	if k := scriptsSection.find(name); k != nil {
		return k.name
	}
	return name
}

// commandsPath leads from a shell grain to its commands. Torque's blueprints may begin it at any of these.
var commandsPath = []string{"activities", "deploy", "commands"}

// checkCommand checks what follows the first of commandsPath: the rest of it, then COMMAND.outputs.NAME or COMMAND.output.
func (l *linker) checkCommand(g *Grain, ref *reference, first string, at func() document.Place) {
	if g.spec.matrix != nil && (!slices.Contains(ref.Path[2:], "output") || slices.Contains(ref.Path[2:], "outputs")) {
		l.errorf(at(), "grain %q has a matrix, so read its instances' outputs as .outputs.KEY.NAME", g.Name)
		return
	}
	nouns := map[string]string{"deploy": "activity with outputs", "commands": "part of an activity"}
	for _, step := range commandsPath[slices.Index(commandsPath, first)+1:] {
		if _, ok := l.expect(ref, nouns[step], step); !ok {
			return
		}
	}
	declared := l.outputs[g.Name]
	command, ok := l.expect(ref, "command", declared.names...)
	if !ok {
		return
	}
	switch part, _ := l.expect(ref, "part of a command", "outputs", "output"); {
	case part == "outputs" && !ref.Optional:
		l.expect(ref, "output", declared.commands[command]...)
	case part == "output" && !l.unused[ref.text]:
		for i, c := range g.spec.shell.deploy.commands {
			g.spec.shell.deploy.commands[i].keepsPrinted = c.keepsPrinted || c.name == command
		}
		if key, at := ref.next(); at != nil && g.spec.matrix == nil {
			l.errorf(at(), "a command's output is the text that it prints, and has no key %q; for a variable, read .outputs.%[1]s", key)
		}
	}
}

// checkOutput checks what follows .outputs. An unknown name is an error only for a shell grain, since
// a module may have outputs that its grain does not list.
func (l *linker) checkOutput(g *Grain, ref *reference) {
	declared := l.outputs[g.Name]
	name, at := ref.next()
	if at != nil && g.spec.matrix == nil && !ref.Optional && !slices.Contains(declared.ofHooks, name) {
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
