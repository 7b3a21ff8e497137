package driver

import (
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/internal/process"
	"github.com/torq-env/torq/grain/kinds/terraform/internal/standin"
	"github.com/torq-env/torq/grain/tfconfig"
	"github.com/torq-env/torq/grain/workspace"
)

// OpenTofu reads variables for a backend, a module's source or a state's encryption, and Terraform reads the `const` ones. Every
// command then needs them, and not only plan. None is given through a file in the module's folder, where the module would see it.

// terraformTakesVariables lists those of torq's own commands that take -var in Terraform. In OpenTofu all do.
var terraformTakesVariables = []string{"show", "state pull", "state push", "state rm"}

// keepVariableFlags keeps those among a call's flags for torq's own commands, with the grain's after them.
func (r *run) keepVariableFlags(root tfconfig.Module, flags standin.Flags) {
	if root.HasConstants() || r.UsesTofu() && r.IsAtLeast("", "1.8") {
		r.variables = slices.Concat(flags, r.settings.PlanOptions(false), standin.ParseFlags("-var-file="+r.inputsFile())).Only("var", "var-file")
	}
}

// ownCommand is one of torq's own commands, with the variables that it may need.
func (r *run) ownCommand(command string, args ...string) standin.Program {
	args = append([]string{"-no-color"}, args...)
	if r.UsesTofu() || slices.Contains(terraformTakesVariables, command) {
		return r.Program(r.variables.Args(command, args...)...)
	}
	program := r.Program(standin.Flags{}.Args(command, args...)...)
	program.Environ = program.Environ.With(r.inputsEnviron())
	return program
}

// inputsEnviron has the grain's inputs for a command that torq cannot give flags to, such as a hook's.
func (r *run) inputsEnviron() process.Environ {
	if r.variables == nil {
		return nil
	}
	return variablesEnviron(r.inputs)
}

func variablesEnviron(values map[string]json.RawMessage) process.Environ {
	environ := process.Environ{}
	for name, value := range values {
		if text := (grain.Value{JSON: value}).Text(); string(value) != "null" && workspace.FitsExec("TF_VAR_"+name+"="+text) {
			environ["TF_VAR_"+name] = text
		}
	}
	return environ
}

// applyVariables gives an apply what it needs of the plan's variables again. An ephemeral one is not in the plan at all, and OpenTofu
// refuses any that differs from the plan's, as Terragrunt's inputs may. Terraform warns of those.
func (r *run) applyVariables(environ process.Environ) (standin.Flags, process.Environ, error) {
	values := maps.Clone(r.inputs)
	for name, variable := range r.work.module.Variables {
		_, inEnviron := environ["TF_VAR_"+name]
		if planned := r.planned.review.Variables[name]; (r.UsesTofu() || inEnviron) && planned != nil && !variable.Ephemeral {
			values[name] = planned
		}
	}
	if !r.IsAtLeast("1.10", "1.11") {
		// These take no variables with a plan.
		if r.variables == nil {
			return nil, nil, nil
		}
		return nil, variablesEnviron(values), nil
	}
	var words []string
	if r.work.module.HasEphemerals() {
		words = r.savedVariables()
	}
	file := filepath.Join(r.Dir, "planned.tfvars.json")
	return standin.ParseFlags(append(words, "-var-file="+file)...), nil, writeJSON(file, values)
}

// savedVariables are the plan's -var and -var-file options, for this run's folder.
func (r *run) savedVariables() (words []string) {
	for _, word := range r.bundle.Variables {
		words = append(words, strings.ReplaceAll(word, r.bundle.Dir, r.Dir))
	}
	return words
}
