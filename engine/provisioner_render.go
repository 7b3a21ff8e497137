package engine

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/torq-env/torq/blueprint"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/store"
)

// addProvisioners renders a run's provisioners, with the grain's own outputs and the parameters of this moment.
func (e *Engine) addProvisioners(ctx context.Context, run store.Run, order grain.Run) (grain.Run, error) {
	f, contents, err := e.readFactsAndSpace(ctx, byID(run.EnvironmentID))
	if err != nil {
		return order, err
	}
	var record store.Provisioned
	var outputs map[string]grain.Output
	err = e.store.Read(ctx, func(tx *store.Tx) (err error) {
		if record, err = tx.Provisioned(run.InstanceID); err == nil {
			outputs, err = ownOutputs(tx, f, run)
		}
		return err
	})
	if err != nil {
		return order, err
	}
	atDestroy, self := run.Action == grain.Deprovision, outputValues(outputs)
	if order.Checkpoint = (grain.Checkpoint{Passed: len(record.Created), HostKeys: record.HostKeys}); atDestroy {
		order.Checkpoint.Passed = record.Destroyed
	}
	order.Secrets = append(order.Secrets, sensitiveValues(self)...)
	r := newSpaceReader(contents, f.read, order.Secrets)
	steps, mistake := blueprint.RenderProvisioners(order.Spec.Provisioning.DeferredTemplates, blueprint.Scope{
		Self: convertValues[blueprint.Value](self), Params: convertValues[blueprint.Value](r.params),
		OnParam: r.noteParameter, Memory: randomValues{r, f.nestedIn(run.Grain)},
	}, atDestroy)
	if mistake != nil {
		order.Failure = mistake.Error()
	}
	for i, step := range steps {
		provisioner, secrets := provisionerOf(order.Spec.Provisioning.At(atDestroy)[i], step)
		provisioner.Failure = r.secrets.Hide(provisioner.Failure)
		order.Provisioners, order.Secrets = append(order.Provisioners, provisioner), append(order.Secrets, secrets...)
	}
	for _, secret := range r.read.Secrets {
		order.Secrets = append(order.Secrets, textValue(secret, true).JSON)
	}
	return order, e.store.Change(ctx, byID(f.env.ID), func(tx *store.Tx, _ string) error {
		// What this run is given is newer than what is stored.
		stored, err := tx.CapturedSecrets(f.env.ID)
		if err != nil {
			return err
		}
		return errors.Join(tx.SetCapturedSecrets(f.env.ID, stored.With(r.read)), r.saveRandomValues(event{tx: tx, env: f.env}))
	})
}

// ownOutputs are those of the last good apply, under those that a failed one has since left in the state.
func ownOutputs(tx *store.Tx, f facts, run store.Run) (map[string]grain.Output, error) {
	outputs := merged(f.instances.Named(run.Grain).Outputs, nil)
	if in := f.graph.Instance(run.Grain); in.Intact || in.Scripted || run.Action == grain.Provision {
		return outputs, nil
	}
	data, err := currentState(tx, run.InstanceID)
	if state, unreadable := grain.ReadState(data); unreadable == nil {
		maps.Copy(outputs, state.Outputs)
	}
	return outputs, err
}

func provisionerOf(outline grain.PartialProvisioner, step blueprint.Provisioner) (p grain.Provisioner, secrets []json.RawMessage) {
	text := func(value blueprint.Value) string {
		if value.Sensitive {
			secrets = append(secrets, value.JSON)
		}
		return grain.Value(value).Text()
	}
	p = grain.Provisioner{
		PartialProvisioner: outline, Skipped: step.Skipped, Retry: step.Retry, Timeout: step.Timeout, ContinueOnError: step.ContinueOnError,
		Content: text(step.Content), Destination: text(step.Destination), WorkingDir: text(step.WorkingDir),
		Commands: activity(blueprint.Activity{Commands: step.Commands}).Commands,
		Language: step.Language, Interpreter: step.Interpreter, Environment: map[string]string{},
	}
	for name, value := range step.Environment {
		p.Environment[name] = text(value)
	}
	secrets = slices.Concat(secrets, grain.Spec{Deploy: grain.Activity{Commands: p.Commands}}.Secrets(),
		sensitiveValues(convertValues[grain.Value](step.Connection)))
	var err error
	if p.Connection, err = connectionOf(step.Connection); step.Err != nil || err != nil {
		p.Failure = errors.Join(step.Err, err).Error()
	}
	return p, secrets
}

// connectionOf relies on a connection's JSON having the blueprint's keys, in snake_case.
func connectionOf(keys map[string]blueprint.Value) (connection grain.Connection, err error) {
	fields := map[string]json.RawMessage{}
	for name, value := range keys {
		fields[strings.ReplaceAll(name, "-", "_")] = value.JSON
	}
	text, err := json.Marshal(fields)
	if err == nil {
		err = json.Unmarshal(text, &connection)
	}
	return connection, err
}

// provisioning pins the provisioners' sources. As in Terraform, local-exec runs in the module's folder, if there is one.
func (l *level) provisioning(from blueprint.Provisioning, module grain.Source, pin func(blueprint.Source) grain.Source) grain.Provisioning {
	to := grain.Provisioning{DeferredTemplates: from.DeferredTemplates, Digest: from.Digest}
	for _, p := range from.Provisioners {
		outline := grain.PartialProvisioner{Number: p.Number, Type: p.Type, AtDestroy: p.AtDestroy, Contents: p.Contents, Digest: p.Digest}
		outline.Summary = l.space.secrets.Hide(p.Summary)
		for _, at := range p.Sources {
			outline.Sources = append(outline.Sources, pin(at))
		}
		if to.Provisioners = append(to.Provisioners, outline); p.Type != grain.LocalExec {
			continue
		}
		if to.Folder = module; module.Path == "" && l.home.Snapshot != "" {
			to.Folder = pin(blueprint.Source{Path: "."})
		}
	}
	return to
}

// digestFiles adds to the provisioners' digests what their sources hold, and the module's folder if local-exec runs there.
func (e *Engine) digestFiles(ctx context.Context, p *grain.Provisioning, module grain.Source) error {
	add := func(digest *string, more string) {
		*digest = fmt.Sprintf("%x", sha256.Sum256([]byte(*digest+"\n"+more)))
	}
	for i, outline := range p.Provisioners {
		for _, at := range outline.Sources {
			tree, err := e.footprintTree(ctx, at.Snapshot)
			if err != nil {
				return err
			}
			content := fmt.Sprintln(at.Path, outline.Contents, tree.Of("", at.Path).Digest)
			add(&p.Provisioners[i].Digest, content)
			add(&p.Digest, content)
		}
	}
	if module.Path == "" || p.Folder != module {
		return nil
	}
	tree, err := e.footprintTree(ctx, module.Snapshot)
	if err == nil {
		add(&p.Digest, tree.Of("", module.Path).Digest)
	}
	return err
}
