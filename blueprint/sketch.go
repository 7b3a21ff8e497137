package blueprint

import (
	"slices"

	"github.com/torq-env/torq/blueprint/internal/template"
)

// RenderPartialFromInputs is [Grain.RenderPartial] with no environment, for checking a grain against the files that it names.
// It reads only the scope's Inputs and Matrix, ignores mistakes, and fills in only the sources, the
// engine and the names of inputs, outputs and variables. An input that is not known has no JSON, and
// one named "_" stands for inputs or variables whose names are not known.
func (g Grain) RenderPartialFromInputs(scope Scope) Spec {
	s := g.spec
	if s == nil {
		return Spec{}
	}
	r := &rendering{scope: scope.table(nil), preview: true, sketch: true}
	spec := Spec{Outputs: slices.Clone(s.outputs), Hooks: map[string]Hook{}, Inputs: r.inputs(s, true), Directories: r.directories(s.directories)}
	spec.Source, _ = r.source(s.source)
	spec.AllUnits = r.allUnits(s)
	spec.VarFiles, spec.BackendConfig = r.settingsFiles(s.module.varFiles), r.settingsFiles(s.module.backendConfig)
	spec.Engine, _ = s.engine.render(r, g.defaultEngine())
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
