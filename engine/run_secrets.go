package engine

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/torq-env/torq/blueprint"
	"github.com/torq-env/torq/engine/internal/credential"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/store"
)

var errRenewedMeanwhile = errors.New("a repeat of the claim renewed the configuration first")

// addSecrets gives a claimed run the parameters and credentials of this moment. It renders, so it is
// called outside any transaction.
func (e *Engine) addSecrets(ctx context.Context, run store.Run, lease grain.Lease) (grain.Lease, error) {
	order, err := e.addVariables(ctx, run, lease.Run)
	if err == nil && run.Action.Provisions() && order.Failure == "" {
		order, err = e.addProvisioners(ctx, run, order)
	}
	if err != nil {
		return grain.Lease{}, err
	}
	order.Spec.Provisioning = grain.Provisioning{Folder: order.Spec.Provisioning.Folder}
	slices.SortFunc(order.Secrets, func(a, b json.RawMessage) int { return bytes.Compare(a, b) })
	order.Secrets = slices.CompactFunc(order.Secrets, func(a, b json.RawMessage) bool { return bytes.Equal(a, b) })
	lease.Run = order
	return lease, nil
}

func (e *Engine) addVariables(ctx context.Context, run store.Run, order grain.Run) (grain.Run, error) {
	if len(order.Spec.Layers)+len(order.Spec.Credentials) == 0 {
		return order, nil
	}
	for {
		if supplied, err := e.addVariablesOnce(ctx, run, order); !errors.Is(err, errRenewedMeanwhile) {
			return supplied, err
		}
	}
}

func (e *Engine) addVariablesOnce(ctx context.Context, run store.Run, order grain.Run) (grain.Run, error) {
	var f facts
	var contents spaceContents
	var stored store.Configuration
	err := e.store.Read(ctx, func(tx *store.Tx) (err error) {
		if f, err = readFacts(tx, run.EnvironmentID); err != nil {
			return err
		}
		stored, err = tx.Configuration(run.ConfigurationID)
		return errors.Join(err, contents.readSecrets(tx, f.env.Space))
	})
	if err != nil {
		return order, err
	}
	r := newSpaceReader(contents, f.read, f.secrets())
	renewed, mistake := r.renew(stored.Spec)
	if mistake != nil {
		order.Spec.Layers = nil
		order.Failure = r.secrets.Hide(fmt.Sprintf("a parameter has changed; correct it, and retry: %v", mistake))
		return order, nil
	}
	for name, given := range r.read.Credentials {
		r.read.CredentialSecrets[name] = credential.Secrets(given)
	}
	if f.read, err = e.keepRenewal(ctx, run, stored.Spec, renewed, r.read); err != nil {
		return order, err
	}
	order.Spec.EnvVars, order.Spec.Credentials, order.Spec.Hooks, order.Spec.Layers = renewed.EnvVars, renewed.Credentials, renewed.Hooks, nil
	for _, secret := range f.read.Secrets {
		order.Secrets = append(order.Secrets, textValue(secret, true).JSON)
	}
	return e.withCredentials(ctx, f, r.read.Credentials, order)
}

// renew returns the spec with its layers brought up to date, and notes all that it reads.
func (r *spaceReader) renew(spec grain.Spec) (grain.Spec, error) {
	scope := blueprint.Scope{Params: convertValues[blueprint.Value](r.params), OnParam: r.noteParameter}
	spec.Layers, spec.Hooks = slices.Clone(spec.Layers), maps.Clone(spec.Hooks)
	for i, layer := range spec.Layers {
		if layer.DeferredTemplates == nil {
			continue
		}
		renewed, err := blueprint.Rerender(layer.DeferredTemplates, scope, blueprint.CheckVariables(grain.CheckVariable))
		if err != nil {
			return spec, err
		}
		spec.Layers[i] = layerOf(renewed)
		for name, hook := range renewed.Hooks {
			spec.Hooks[name] = grain.Hook{Script: spec.Hooks[name].Script, Arguments: convertList(hook.Arguments)}
		}
	}
	if spec.Layers != nil {
		spec.EnvVars, spec.Credentials = flatten(spec.Layers)
	}
	return spec, r.noteCredentials(spec.Credentials...)
}

// keepRenewal stores what a run is given, and returns all that its environment has read since its launch.
func (e *Engine) keepRenewal(ctx context.Context, run store.Run, was, is grain.Spec, given store.CapturedSecrets) (read store.CapturedSecrets, err error) {
	err = e.store.Change(ctx, byID(run.EnvironmentID), func(tx *store.Tx, _ string) error {
		f, err := readFacts(tx, run.EnvironmentID)
		stored, storedErr := tx.Configuration(run.ConfigurationID)
		if err := errors.Join(err, storedErr); err != nil {
			return err
		} else if !reflect.DeepEqual(stored.Spec, was) {
			return errRenewedMeanwhile
		}
		read = f.read.With(given)
		return errors.Join(tx.SetCapturedSecrets(run.EnvironmentID, read), tx.RenewSpec(run.ConfigurationID, is))
	})
	return read, err
}

// withCredentials tells a run of its own credentials alone, since other grains may be on other agents.
func (e *Engine) withCredentials(ctx context.Context, f facts, credentials map[string]store.Credential, order grain.Run) (_ grain.Run, err error) {
	for _, name := range order.Spec.Credentials {
		given := credential.ForRun(name, credentials[name], "torq-"+order.EnvID+"-"+order.ID)
		if credential.NeedsIdentity(credentials[name]) {
			if given.File, err = e.identityToken(ctx, f, order); err != nil {
				return order, err
			}
		}
		order.Credentials = append(order.Credentials, given)
		for _, secret := range f.read.CredentialSecrets[name] {
			order.Secrets = append(order.Secrets, textValue(secret, true).JSON)
		}
	}
	return order, nil
}
