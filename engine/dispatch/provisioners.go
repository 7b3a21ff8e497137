package dispatch

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/torq-env/torq/blueprint"
	"github.com/torq-env/torq/engine/event"
	"github.com/torq-env/torq/engine/internal/values"
	"github.com/torq-env/torq/engine/render"
	"github.com/torq-env/torq/engine/states"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/store"
)

// addProvisioners renders a run's provisioners, with the grain's own outputs and the parameters of this moment.
func (s *Service) addProvisioners(ctx context.Context, run store.Run, job grain.Run) (grain.Run, error) {
	snap, contents, err := s.Renderer.ReadEnvAndSpace(ctx, event.ByID(run.EnvironmentID))
	if err != nil {
		return job, err
	}
	var record store.Provisioned
	var outputs map[string]grain.Output
	err = s.DB.Read(ctx, func(tx *store.Tx) (err error) {
		if record, err = tx.Provisioned(run.InstanceID); err == nil {
			outputs, err = ownOutputs(tx, snap, run)
		}
		return err
	})
	if err != nil {
		return job, err
	}
	atDestroy := run.Action == grain.Deprovision
	job.Checkpoint = grain.Checkpoint{Passed: len(record.Created), HostKeys: record.HostKeys}
	if atDestroy {
		job.Checkpoint.Passed = record.Destroyed
	}
	job.Secrets = append(job.Secrets, values.Secrets(values.FromOutputs(outputs))...)
	space := render.NewSpaceReader(contents, snap.Captured, job.Secrets)
	steps, renderErr := blueprint.RenderProvisioners(job.Spec.Provisioning.DeferredTemplates, blueprint.Scope{
		Self: render.ScopeOf(outputs).Outputs, Params: values.Convert[blueprint.Value](space.Params),
		OnParam: space.CaptureParameter, Memory: render.RandomValues{Reader: space, Group: snap.NestedIn(run.Grain)},
	}, atDestroy)
	if renderErr != nil {
		job.Failure = renderErr.Error()
	}
	for i, step := range steps {
		provisioner, secrets := provisionerOf(job.Spec.Provisioning.At(atDestroy)[i], step)
		provisioner.Failure = space.Secrets.Hide(provisioner.Failure)
		job.Provisioners, job.Secrets = append(job.Provisioners, provisioner), append(job.Secrets, secrets...)
	}
	job.Secrets = values.AppendTexts(job.Secrets, space.Captured.Secrets)
	return job, s.DB.Change(ctx, event.ByID(snap.Env.ID), func(tx *store.Tx, id string) error {
		// What this run is given is newer than what is stored.
		stored, err := tx.CapturedSecrets(id)
		if err != nil {
			return err
		} else if err := tx.SetCapturedSecrets(id, stored.With(space.Captured)); err != nil {
			return err
		}
		return space.SaveRandomValues(event.Event{Tx: tx, Env: snap.Env})
	})
}

// ownOutputs returns the outputs of the last good apply, overridden by any that a failed apply has since left in the
// state.
func ownOutputs(tx *store.Tx, snap render.EnvSnapshot, run store.Run) (map[string]grain.Output, error) {
	outputs := values.Merge(snap.Instances.Named(run.Grain).Outputs, nil)
	if in := snap.Graph.Instance(run.Grain); in.Intact() || !in.Traits.Has(grain.TerraformState) || run.Action == grain.Provision {
		return outputs, nil
	}
	data, err := states.Current(tx, run.InstanceID)
	if state, unreadable := grain.ReadState(data); unreadable == nil {
		maps.Copy(outputs, state.Outputs)
	}
	return outputs, err
}

func provisionerOf(partial grain.PartialProvisioner, step blueprint.Provisioner) (p grain.Provisioner, secrets []json.RawMessage) {
	text := func(value blueprint.Value) string {
		if value.Sensitive {
			secrets = append(secrets, value.JSON)
		}
		return grain.Value(value).Text()
	}
	p = grain.Provisioner{
		PartialProvisioner: partial, Skipped: step.Skipped, Retry: step.Retry, Timeout: step.Timeout, ContinueOnError: step.ContinueOnError,
		Content: text(step.Content), Destination: text(step.Destination), WorkingDir: text(step.WorkingDir),
		Commands: render.ConvertActivity(blueprint.Activity{Commands: step.Commands}).Commands,
		Language: step.Language, Interpreter: step.Interpreter, Environment: map[string]string{},
	}
	for name, value := range step.Environment {
		p.Environment[name] = text(value)
	}
	secrets = slices.Concat(secrets, grain.Spec{Deploy: grain.Activity{Commands: p.Commands}}.Secrets(),
		values.Secrets(values.Convert[grain.Value](step.Connection)))
	err := decodeConnection(step.Connection, &p.Connection)
	if err := errors.Join(step.Err, err); err != nil {
		p.Failure = err.Error()
	}
	return p, secrets
}

// decodeConnection relies on grain.Connection's JSON names being the blueprint's keys in snake_case.
func decodeConnection(keys map[string]blueprint.Value, into *grain.Connection) error {
	fields := map[string]json.RawMessage{}
	for name, value := range keys {
		fields[strings.ReplaceAll(name, "-", "_")] = value.JSON
	}
	text, err := json.Marshal(fields)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, into)
}

// provisioning returns the run's provisioners, and its instance's progress through them.
func (r report) provisioning() (grain.Provisioning, store.Provisioned, error) {
	configuration, err := r.Tx.Configuration(r.Run.ConfigurationID)
	record, recordErr := r.Tx.Provisioned(r.Run.InstanceID)
	return configuration.Spec.Provisioning, record, errors.Join(err, recordErr)
}

// beforeApply resets the provisioners' progress, as far as the apply will make it obsolete.
func (r report) beforeApply(intent grain.Intent) error {
	p, record, err := r.provisioning()
	if err != nil {
		return err
	}
	digests, next := render.CreateTimeDigests(p), store.Provisioned{Digest: p.Digest, UpstreamChanges: record.UpstreamChanges}
	if intent.SameResources {
		next.HostKeys = record.HostKeys
	} else if err := r.forgetDependentHostKeys(); err != nil {
		return err
	}
	// A forced run of a provision grain runs all its provisioners again.
	if intent.SameResources && intent.SameOutputs && (r.Instance.Traits.Has(grain.Plans) || !r.Instance.Forced) {
		next.Created = render.SkippableSteps(record, digests)
	}
	next.Complete = len(next.Created) == len(digests)
	r.Instance.ExpectProvisioners(!next.Complete, len(p.At(true)) > 0)
	if p.Digest == "" && record.Digest == "" {
		return nil
	}
	return r.Tx.SetProvisioned(r.Run.InstanceID, next)
}

// forgetDependentHostKeys drops the host keys that dependent provision and shell grains have pinned, since the apply
// may replace their hosts. A grain that keeps its keys in a ledger learns of that by a count.
func (r report) forgetDependentHostKeys() error {
	if r.Env.State.Round.Change == "" {
		return nil
	}
	graph := r.Env.State.Graph()
	for _, in := range r.Env.State.Instances {
		counts := in.Traits.Has(grain.KeepsLedger)
		if in.Traits.Has(grain.Plans) && !counts || !in.HoldsResources() || !graph.Follows(in.Name, r.Instance.Name) {
			continue
		}
		id := r.Env.InstanceID(in.Name)
		record, err := r.Tx.Provisioned(id)
		if counts {
			record.UpstreamChanges++
		}
		if err == nil && (counts || len(record.HostKeys) > 0) {
			record.HostKeys = nil
			err = r.Tx.SetProvisioned(id, record)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// saveCheckpoint records the provisioners' progress. That never goes backwards, since a repeated call may arrive late.
func (r report) saveCheckpoint(at grain.Checkpoint) error {
	p, record, err := r.provisioning()
	if err != nil {
		return err
	}
	if digests := render.CreateTimeDigests(p); r.Run.Action == grain.Deprovision {
		// Its set-up is being undone, so it must run again if the grain is deployed again.
		record.Created, record.Complete, record.Destroyed = nil, false, max(record.Destroyed, at.Passed)
	} else {
		record.Created = digests[:min(max(len(record.Created), at.Passed), len(digests))]
		record.Complete = len(record.Created) == len(digests)
	}
	record.HostKeys = values.Merge(at.HostKeys, record.HostKeys)
	return r.Tx.SetProvisioned(r.Run.InstanceID, record)
}

// withProvisioners adds to a plan the provisioners that its approval would let run, or that a dry run finds changed.
func (r report) withProvisioners(plan grain.Plan) (grain.Plan, error) {
	dry := r.Run.Action == grain.Preview
	if !dry && plan.Bundle == nil {
		return plan, nil
	}
	p, record, err := r.provisioning()
	if err != nil {
		return plan, err
	} else if dry && len(plan.Changes) == 0 && record.Complete && record.Digest == p.Digest {
		return plan, nil
	}
	text, changes := render.DescribeProvisioners(p)
	plan.Text, plan.Changes = plan.Text+text, slices.Concat(plan.Changes, changes)
	return plan, nil
}
