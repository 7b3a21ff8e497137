package driver

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/torq-env/torq/grain/tfconfig"
	"github.com/torq-env/torq/grain/workspace"
)

// inputsFile is plan's last -var-file, so that the grain's inputs beat all others.
func (r *run) inputsFile() string { return filepath.Join(r.Dir, "inputs.tfvars.json") }

// values lays the grain's inputs over its tfvars-files, and lists the inputs that the module lacks.
func (r *run) values(root tfconfig.Module) (values map[string]json.RawMessage, undeclared []string, err error) {
	if values, undeclared, err = root.Values(r.Spec.Inputs); err != nil {
		return nil, nil, err
	}
	for name, value := range r.settings.Variables {
		if _, declared := root.Variables[name]; declared && values[name] == nil {
			values[name] = value
		}
	}
	return values, undeclared, nil
}

func (r *run) writeInputs(root tfconfig.Module) error {
	values, undeclared, err := r.values(root)
	if err != nil {
		return err
	}
	if r.Spec.AllUnits {
		// Each unit takes what it declares of the whole grain's inputs.
		undeclared = nil
	}
	for _, name := range undeclared {
		r.Warn(fmt.Sprintf("the input %q is not used: the module has no such variable (it has %s)",
			name, workspace.ListOrNone(slices.Sorted(maps.Keys(root.Variables)))))
	}
	for name, value := range values {
		if root.Variables[name].Sensitive || r.Spec.Inputs[name].Sensitive {
			r.Mask.AddJSON(value)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.settings.Variables)) {
		// The units of one grain share its files, so each has only some of the variables.
		if _, declared := root.Variables[name]; !declared && !r.Spec.AllUnits {
			r.Warn(fmt.Sprintf("tfvars-files sets %q, which is not used: the module has no such variable", name))
		}
	}
	r.inputs = values
	return writeJSON(r.inputsFile(), values)
}

// writeJSON gives each value lines of its own, since Terraform's error about one quotes its lines.
func writeJSON(file string, values map[string]json.RawMessage) error {
	text, err := json.MarshalIndent(values, "", "")
	if err != nil {
		return fmt.Errorf("encode variables: %w", err)
	}
	return os.WriteFile(file, text, 0o600)
}
