package blueprint

import (
	"maps"
	"slices"

	"github.com/torq-env/torq/blueprint/internal/document"
	"github.com/torq-env/torq/blueprint/internal/template"
	"github.com/torq-env/torq/blueprint/suggest"
)

// maxComparisons bounds the search for suggestions in one file, which grows as mistakes times names.
const maxComparisons = 250_000

// linker checks references against what the blueprint declares.
type linker struct {
	*parser
	inputs                            map[string]*Input
	grains                            map[string]*Grain
	rootNames, inputNames, grainNames []string
	outputs                           map[string]declaredOutputs // by grain
	comparisons                       int
}

func newLinker(p *parser, b *Blueprint) *linker {
	l := &linker{
		parser: p, inputs: map[string]*Input{}, grains: map[string]*Grain{}, outputs: map[string]declaredOutputs{},
		rootNames: slices.Sorted(maps.Keys(Scope{}.table(nil).Entries)),
	}
	for i, in := range b.Inputs {
		l.inputs[in.Name], l.inputNames = &b.Inputs[i], append(l.inputNames, in.Name)
	}
	for i, g := range b.Grains {
		l.grains[g.Name], l.grainNames = &b.Grains[i], append(l.grainNames, g.Name)
		l.outputs[g.Name] = outputsDeclaredBy(g.spec)
	}
	return l
}

func (l *linker) unknown(place func() document.Place, noun, name string, known []string) {
	if !l.tooManyErrors() {
		l.errorf(place(), "unknown %s %q%s", noun, name, l.hint(name, known, "known:"))
	}
}

// hint ends a message with the nearest known name, or else with those there are.
func (l *linker) hint(name string, known []string, lead string) string {
	if len(known) == 0 {
		return " (" + suggest.Existing(nil) + ")"
	}
	if l.comparisons += len(known); l.comparisons <= maxComparisons {
		if hint := suggest.Hint(name, known); hint != "" {
			return hint
		}
	}
	return " (" + lead + " " + suggest.List(known) + ")"
}

func (l *linker) checkReference(t *text, ref template.Reference) {
	if l.tooManyErrors() {
		return
	}
	path := ref.Path
	at := func(index int) func() document.Place {
		return func() document.Place { return t.placeName(ref, index) }
	}
	if len(path) == 0 || len(path) == 1 && path[0] == "grains" {
		if ref.Whole {
			l.errorf(t.place(ref.Offset), `cannot tell which grains this template depends on; name each one, as in .grains.NAME or index .grains "NAME"`)
		}
		return
	}
	switch root := path[0]; {
	case root == "matrix" && t.matrix == nil:
		l.errorf(at(0)(), ".matrix is in reach only in a grain that has a matrix, outside its matrix and max-parallel keys")
	case root == "matrix":
		if len(path) > 1 && !slices.Contains(t.matrix.names(), path[1]) {
			l.unknown(at(1), "matrix name", path[1], t.matrix.names())
		}
	case root == "self":
		l.checkSelf(&reference{ref, t, 0})
	case slices.Contains(unsupportedNames, root):
		l.refuseReference(t, at(0), "."+root+" in a template")
	case !slices.Contains(l.rootNames, root) && l.inputs[root] != nil:
		l.errorf(at(0)(), "unknown name %q; did you mean .inputs.%s?", root, root)
	case !slices.Contains(l.rootNames, root):
		l.unknown(at(0), "name", root, l.rootNames)
	case len(path) == 1 || root == "params":
	case root == "inputs" && l.inputs[path[1]] == nil:
		l.unknown(at(1), "input", path[1], l.inputNames)
	case root == "inputs":
		if t.settingName != "" && l.inputs[path[1]].Sensitive {
			l.errorf(at(1)(), "%s", shownInClear(t.settingName))
		}
	case root != "grains":
		l.errorf(at(1)(), ".%s is text, and has no key %q", root, path[1])
	case l.grains[path[1]] == nil:
		l.unknown(at(1), "grain", path[1], l.grainNames)
	default:
		l.checkGrainPart(l.grains[path[1]], &reference{ref, t, 2})
	}
}

// refuseReference lets a template that is never rendered read what torq lacks.
func (l *linker) refuseReference(t *text, place func() document.Place, feature string) {
	switch {
	case l.unused[t]:
	case l.tooMany(SeverityWarning):
		l.refuse(t.node.Place, feature)
	default:
		l.refuse(place(), feature)
	}
}
