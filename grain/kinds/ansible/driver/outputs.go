package driver

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/workspace"
)

// takeOutputs sets the outputs that the playbook exported. A later task beats an earlier one. Hosts run a task in no
// fixed order, so among them the first by name wins.
func (d *driver) takeOutputs(events *events) error {
	d.Outputs = map[string]grain.Output{}
	givenBy := map[string]event{}
	for _, export := range events.exports {
		for _, name := range slices.Sorted(maps.Keys(export.Outputs)) {
			value, earlier := export.Outputs[name], givenBy[name]
			if export.NoLog {
				d.AddSecret(value)
			}
			if earlier.TaskID == export.TaskID && earlier.Host != export.Host {
				if !bytes.Equal(earlier.Outputs[name], value) {
					d.Warn(fmt.Sprintf("the hosts export different values as %s, and that of the first by name is kept; "+
						"give the task run_once: true, or each host's output a name of its own", name))
				}
				if earlier.Host < export.Host {
					continue
				}
			}
			d.Outputs[name], givenBy[name] = grain.Output{Value: value, Type: typeOf(value), Sensitive: export.NoLog}, export
		}
	}
	missing := slices.DeleteFunc(slices.Clone(d.Spec.Outputs), func(name string) bool { return d.Outputs[name].Value != nil })
	if len(missing) > 0 {
		return fmt.Errorf("the playbook ran, but did not export %s with torque.collections.export_torque_outputs; it exported %s",
			workspace.SomeOf(missing), workspace.SomeOf(slices.Sorted(maps.Keys(d.Outputs))))
	}
	return nil
}

// typeOf spells a value's type as Terraform does.
func typeOf(value json.RawMessage) json.RawMessage {
	if implied, err := ctyjson.ImpliedType(value); err == nil {
		if spelled, err := ctyjson.MarshalType(implied); err == nil {
			return spelled
		}
	}
	return json.RawMessage(`"dynamic"`)
}
