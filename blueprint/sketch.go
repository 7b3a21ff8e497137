package blueprint

import (
	"slices"

	"github.com/torq-env/torq/blueprint/internal/document"
	"github.com/torq-env/torq/blueprint/internal/template"
)

// Sketch is [Grain.Preview] with no environment, for checks outside the file. It knows only the
// scope's Inputs and Matrix, and passes over mistakes. Every input and variable stays in its map, with no
// JSON if it is not known, and one named "_" stands for those whose names are not known.
func (g Grain) Sketch(scope Scope) Spec {
	s := g.spec
	if s == nil {
		return Spec{}
	}
	r := &rendering{scope: scope.table(nil), preview: true, sketch: true}
	spec := Spec{Outputs: slices.Clone(s.outputs), Hooks: map[string]Hook{}, Inputs: r.inputs(s, true), Directories: r.directories(s.directories)}
	spec.Source, _ = r.source(s.source)
	spec.AllUnits = r.allUnits(s)
	spec.VarFiles, spec.BackendConfig = r.settingsFiles(s.module.varFiles), r.settingsFiles(s.module.backendConfig)
	if spec.Engine, _ = s.engine.render(r, "terraform"); g.Kind == "opentofu" {
		spec.Engine = g.Kind
	}
	if s.shell != nil {
		spec.Files = r.files(s.shell.files)
	}
	spec.Provisioning = r.provisioning(s)
	for _, h := range s.hooks {
		script, _ := r.source(h.source)
		spec.Hooks[h.name] = Hook{Source: script}
	}
	var known bool
	if spec.EnvVars, known = r.spreads(s.variableSpreads); !known {
		spec.EnvVars[spreadName] = Value{}
	}
	for _, v := range s.variables {
		name, known := v.name.render(r, "")
		if !known {
			name = spreadName
		}
		spec.EnvVars[name] = Value{}
	}
	return spec
}

func needsEnvironment(ref template.Reference) bool {
	if len(ref.Path) == 0 {
		return ref.Whole
	}
	return ref.Path[0] != "inputs" && ref.Path[0] != "matrix"
}

// Locate follows keys, or the names in a list, down from the grain: "spec", "inputs", "size". Where
// the last is not written, it returns false and the position of the nearest that is.
func (g Grain) Locate(keys ...string) (Position, bool) {
	at := g.Position
	if g.spec == nil {
		return at, false
	}
	n := g.spec.node
	for _, key := range keys {
		pair, found := findName(n, key)
		if !found {
			return at, false
		}
		n, at.Line, at.Column = pair.Value, pair.Key.Line, pair.Key.Column
	}
	return at, true
}

func findName(n *document.Node, name string) (document.Pair, bool) {
	for _, item := range append([]*document.Node{n}, n.Items...) {
		if item != n && item.Kind == document.Scalar && item.Text == name {
			return document.Pair{Key: item, Value: item}, true
		}
		if i := slices.IndexFunc(item.Pairs, func(pair document.Pair) bool { return pair.Key.Text == name }); i >= 0 {
			return item.Pairs[i], true
		}
	}
	return document.Pair{}, false
}

// Annotate makes a caller's own diagnostics about a file like those of [Parse]: sorted, and each with
// its source line unless that may hold a secret.
func Annotate(file string, source []byte, diagnostics Diagnostics) Diagnostics {
	p := newParser(file, source, nil)
	if p.Root != nil {
		p.blueprint(&Blueprint{})
	}
	return p.finish(slices.Clone(diagnostics))
}
