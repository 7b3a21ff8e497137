package dispatch

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/torq-env/torq/engine/event"
	"github.com/torq-env/torq/engine/internal/credential"
	"github.com/torq-env/torq/engine/internal/values"
	"github.com/torq-env/torq/engine/render"
	"github.com/torq-env/torq/engine/spaces"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/store"
)

var errRerenderedMeanwhile = errors.New("a repeat of the claim renewed the configuration first")

// addSecrets gives a claimed run the parameters and credentials of this moment. It renders, so it is
// called outside any transaction.
func (s *Service) addSecrets(ctx context.Context, run store.Run, lease grain.Lease) (grain.Lease, error) {
	order, err := s.addVariables(ctx, run, lease.Run)
	if err == nil && run.Action.Provisions() && order.Failure == "" {
		order, err = s.addProvisioners(ctx, run, order)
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

func (s *Service) addVariables(ctx context.Context, run store.Run, order grain.Run) (grain.Run, error) {
	if len(order.Spec.Layers)+len(order.Spec.Credentials) == 0 {
		return order, nil
	}
	for {
		if supplied, err := s.addVariablesOnce(ctx, run, order); !errors.Is(err, errRerenderedMeanwhile) {
			return supplied, err
		}
	}
}

func (s *Service) addVariablesOnce(ctx context.Context, run store.Run, order grain.Run) (grain.Run, error) {
	var f render.EnvSnapshot
	var contents spaces.Contents
	var stored store.Configuration
	err := s.DB.Read(ctx, func(tx *store.Tx) (err error) {
		if f, err = render.ReadEnv(tx, run.EnvironmentID); err != nil {
			return err
		}
		stored, err = tx.Configuration(run.ConfigurationID)
		return errors.Join(err, contents.ReadSecrets(tx, f.Env.Space))
	})
	if err != nil {
		return order, err
	}
	r := render.NewSpaceReader(contents, f.Captured, f.Secrets())
	renewed, mistake := r.Rerender(stored.Spec)
	if mistake != nil {
		order.Spec.Layers = nil
		order.Failure = r.Secrets.Hide(fmt.Sprintf("a parameter has changed; correct it, and retry: %v", mistake))
		return order, nil
	}
	for name, given := range r.Captured.Credentials {
		r.Captured.CredentialSecrets[name] = credential.Secrets(given)
	}
	if f.Captured, err = s.saveRerendered(ctx, run, stored.Spec, renewed, r.Captured); err != nil {
		return order, err
	}
	order.Spec.EnvVars, order.Spec.Credentials, order.Spec.Hooks, order.Spec.Layers = renewed.EnvVars, renewed.Credentials, renewed.Hooks, nil
	for _, secret := range f.Captured.Secrets {
		order.Secrets = append(order.Secrets, values.FromText(secret, true).JSON)
	}
	return s.withCredentials(ctx, f, r.Captured.Credentials, order)
}

// saveRerendered stores what a run is given, and returns all that its environment has read since its launch.
func (s *Service) saveRerendered(ctx context.Context, run store.Run, was, is grain.Spec, given store.CapturedSecrets) (read store.CapturedSecrets, err error) {
	err = s.DB.Change(ctx, event.ByID(run.EnvironmentID), func(tx *store.Tx, _ string) error {
		f, err := render.ReadEnv(tx, run.EnvironmentID)
		stored, storedErr := tx.Configuration(run.ConfigurationID)
		if err := errors.Join(err, storedErr); err != nil {
			return err
		} else if !reflect.DeepEqual(stored.Spec, was) {
			return errRerenderedMeanwhile
		}
		read = f.Captured.With(given)
		return errors.Join(tx.SetCapturedSecrets(run.EnvironmentID, read), tx.ReplaceSpec(run.ConfigurationID, is))
	})
	return read, err
}

// withCredentials tells a run of its own credentials alone, since other grains may be on other agents.
func (s *Service) withCredentials(ctx context.Context, f render.EnvSnapshot, credentials map[string]store.Credential, order grain.Run) (_ grain.Run, err error) {
	for _, name := range order.Spec.Credentials {
		given := credential.ForRun(name, credentials[name], "torq-"+order.EnvID+"-"+order.ID)
		if credential.NeedsIdentity(credentials[name]) {
			if given.File, err = s.Issuer.Token(ctx, f.Env, f.Revision, order); err != nil {
				return order, err
			}
		}
		order.Credentials = append(order.Credentials, given)
		for _, secret := range f.Captured.CredentialSecrets[name] {
			order.Secrets = append(order.Secrets, values.FromText(secret, true).JSON)
		}
	}
	return order, nil
}
