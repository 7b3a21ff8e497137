package dispatch

import (
	"slices"

	"github.com/torq-env/torq/engine/internal/values"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/store"
)

// A shell grain has no state. Each run of its deploy commands may make something new, which only that run's outputs name.
// So every set of outputs is kept, as a deployment, until a teardown has undone it.

// deployments returns a record's deployments. A record from before they were counted has one, with the instance's
// outputs.
func deployments(record store.Applies, outputs map[string]grain.Output) []grain.Deployment {
	if record.Deployed == 0 && len(outputs) > 0 {
		return []grain.Deployment{{Outputs: outputs}}
	}
	return record.Deployments
}

// beginDeployment keeps the outputs that the run is about to replace as a deployment, if the record has none yet.
func (r report) beginDeployment() error {
	record, err := r.Tx.Applies(r.Run.InstanceID)
	if err != nil || record.Deployed > 0 {
		return err
	}
	outputs, err := r.Tx.InstanceOutputs(r.Run.InstanceID)
	if err != nil || len(outputs) == 0 {
		return err
	}
	record.Deployments, record.Deployed = deployments(record, outputs), 1
	return r.Tx.SetApplies(r.Run.InstanceID, record)
}

// addDeployment keeps a run's outputs as a deployment. It replaces any earlier one that had the same values and whose
// outputs it includes.
func (r report) addDeployment(outputs map[string]grain.Output) error {
	record, err := r.Tx.Applies(r.Run.InstanceID)
	if err != nil {
		return err
	}
	configuration, err := r.Tx.Configuration(r.Run.ConfigurationID)
	if err != nil || len(outputs) == 0 && len(configuration.Spec.Destroy.Commands) == 0 {
		return err
	}
	record.Deployed++
	added := grain.Deployment{Number: record.Deployed, Revision: configuration.Revision, Outputs: outputs}.WithValues(configuration.Spec)
	record.Deployments = append(slices.DeleteFunc(record.Deployments, func(earlier grain.Deployment) bool {
		for name, output := range earlier.Outputs {
			if !values.SameJSON(output.Value, outputs[name].Value) {
				return false
			}
		}
		return values.SameJSON(earlier.WithValues(configuration.Spec), earlier)
	}), added)
	record.AddSecrets(secretTexts(values.FromOutputs(outputs)))
	return r.Tx.SetApplies(r.Run.InstanceID, record)
}

// useCurrentValues makes the deployments of the teardown's own revision use its spec, whose parameters are read afresh.
func useCurrentValues(tx *store.Tx, run store.Run, all []grain.Deployment) error {
	configuration, err := tx.Configuration(run.ConfigurationID)
	for i, deployment := range all {
		if deployment.Revision == configuration.Revision {
			all[i] = deployment.WithValues(grain.Spec{})
		}
	}
	return err
}

func secretTexts(values map[string]grain.Value) (texts []string) {
	for _, value := range values {
		if value.Sensitive {
			texts = append(texts, value.Text())
		}
	}
	return texts
}

// dropDeployments forgets those that a teardown has undone, so that a retry does not undo them again.
func (r report) dropDeployments(undone []int) error {
	if len(undone) == 0 {
		return nil
	}
	record, err := r.Tx.Applies(r.Run.InstanceID)
	if err != nil {
		return err
	}
	record.Deployments = slices.DeleteFunc(record.Deployments, func(d grain.Deployment) bool { return slices.Contains(undone, d.Number) })
	return r.Tx.SetApplies(r.Run.InstanceID, record)
}
