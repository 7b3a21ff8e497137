package check

import (
	"fmt"
	"path"
	"path/filepath"
	"strings"

	"github.com/torq-env/torq/blueprint"
	"github.com/torq-env/torq/cmd/torq/internal/worktree"
	"github.com/torq-env/torq/grain/kind"
	"github.com/torq-env/torq/grain/kinds/terraform"
	"github.com/torq-env/torq/grain/tfconfig"
	"github.com/torq-env/torq/grain/tgconfig"
)

// checkModule compares a grain with its Terraform module or its Terragrunt unit. Their kinds are no Describers, since
// what a module requires depends on the grain's engine, its variables and its files.
func (s *grainCheck) checkModule(at place, m sourceResult, spec blueprint.Spec) {
	_, hooked := spec.Hooks[terraform.PreInit]
	switch {
	case m.err != nil:
		// The grain's tool may know syntax that torq does not.
		s.report(false, at.Position, "the module is not checked: %s", strings.TrimPrefix(m.err.Error(), at.repository.Root+"/"))
	case m.unit.Dir != "" && m.unit.Dir != path.Clean(at.Path) && !at.repository.Holds(at.repository.Path(m.unit.Dir)):
		// An absolute path may well be there at launch.
		s.report(!hooked && filepath.IsLocal(m.unit.Dir), at.Position,
			"the unit's module, %q, is not in the repository, or git ignores it", m.unit.Dir)
	default:
		certain := !hooked && !m.unit.HasHooks
		s.checkRequired(at, m.unit, spec, certain)
		if !m.unit.MayDeclareMore {
			s.checkNames(namesIn(m.unit), given{inputs: spec.Inputs, outputs: spec.Outputs}, certain)
		}
	}
}

func namesIn(unit tgconfig.Unit) kind.Description {
	d := kind.Description{Noun: "module", InputNoun: "variable"}
	for _, name := range unit.VariableNames {
		d.Inputs = append(d.Inputs, kind.Input{Name: name})
	}
	for _, name := range unit.OutputNames {
		d.Outputs = append(d.Outputs, kind.Output{Name: name})
	}
	return d
}

func (s *grainCheck) checkRequired(at place, m tgconfig.Unit, spec blueprint.Spec, certain bool) {
	_, spreads := spec.Inputs[spread]
	_, hasFiles := s.grain.Locate("spec", "tfvars-files")
	_, hasOptions := s.grain.Locate("spec", "command-options", "plan")
	if spreads || hasFiles || hasOptions || m.MaySetMore || s.full() {
		return
	}
	for _, name := range m.VariableNames {
		_, isInput := spec.Inputs[name]
		_, inShell := s.LookupEnv("TF_VAR_" + name)
		if m.Variables[name].Default != nil || isInput || inShell || m.SetBy[name] != "" || setsVariable(spec, name) {
			continue
		}
		advice := "; add it to the grain's inputs"
		if !certain {
			advice = ", unless a hook does"
		} else if file := ignoredVarFile(at); file != "" {
			advice += " (git ignores " + file + ", so a launch leaves that out)"
		}
		s.add(certain, finding{variable: name, Diagnostic: blueprint.Diagnostic{
			Position: s.grain.Position,
			Message:  fmt.Sprintf("%s requires the variable %q, and nothing gives it%s", describe(at, "module"), name, advice),
		}})
	}
}

func describe(at place, noun string) string {
	if at.Path == "." {
		return "the " + noun
	}
	return at.Path
}

// setsVariable reports whether a grain's env-vars may give a module's variable.
func setsVariable(spec blueprint.Spec, name string) bool {
	_, named := spec.EnvVars["TF_VAR_"+name]
	_, unknown := spec.EnvVars[spread]
	return named || unknown
}

// ignoredVarFile names a tfvars file that Terraform would read here, but that git ignores and so a launch lacks.
func ignoredVarFile(at place) string {
	for _, name := range worktree.Visible(at.onDisk()) {
		if tfconfig.IsAutoVarFile(name) && at.repository.Kind(filepath.Join(at.onDisk(), name)) == worktree.Ignored {
			return name
		}
	}
	return ""
}
