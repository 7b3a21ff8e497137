package dispatch

import (
	"bytes"
	"cmp"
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

var errRerenderedMeanwhile = errors.New("a repeat of the claim re-rendered the configuration first")

// addSecrets gives a claimed run the present parameters and credentials. It renders, so it is called outside any
// transaction.
func (s *Service) addSecrets(ctx context.Context, run store.Run, lease grain.Lease) (grain.Lease, error) {
	job, err := s.addVariables(ctx, run, lease.Run)
	for errors.Is(err, errRerenderedMeanwhile) {
		job, err = s.addVariables(ctx, run, lease.Run)
	}
	if err == nil && run.Action.Provisions() && job.Failure == "" {
		job, err = s.addProvisioners(ctx, run, job)
	}
	if err != nil {
		return grain.Lease{}, err
	}
	job.Spec.Provisioning = grain.Provisioning{Folder: job.Spec.Provisioning.Folder}
	slices.SortFunc(job.Secrets, func(a, b json.RawMessage) int { return bytes.Compare(a, b) })
	job.Secrets = slices.CompactFunc(job.Secrets, func(a, b json.RawMessage) bool { return bytes.Equal(a, b) })
	lease.Run = job
	return lease, nil
}

func (s *Service) addVariables(ctx context.Context, run store.Run, job grain.Run) (grain.Run, error) {
	if len(job.Spec.Layers)+len(job.Spec.Credentials) == 0 {
		return job, nil
	}
	var snap render.EnvSnapshot
	var contents spaces.Contents
	var stored store.Configuration
	err := s.DB.Read(ctx, func(tx *store.Tx) (err error) {
		if snap, err = render.ReadEnv(tx, run.EnvironmentID); err != nil {
			return err
		}
		stored, err = tx.Configuration(run.ConfigurationID)
		return cmp.Or(err, contents.ReadSecrets(tx, snap.Env.Space))
	})
	if err != nil {
		return job, err
	}
	space := render.NewSpaceReader(contents, snap.Captured, snap.Secrets())
	rerendered, renderErr := space.Rerender(stored.Spec)
	if renderErr != nil {
		job.Spec.Layers = nil
		job.Failure = space.Secrets.Hide(fmt.Sprintf("a parameter has changed; correct it, and retry: %v", renderErr))
		return job, nil
	}
	for name, given := range space.Captured.Credentials {
		space.Captured.CredentialSecrets[name] = credential.Secrets(given)
	}
	if snap.Captured, err = s.saveRerendered(ctx, run, stored.Spec, rerendered, space.Captured); err != nil {
		return job, err
	}
	job.Spec.EnvVars, job.Spec.Credentials, job.Spec.Hooks, job.Spec.Layers = rerendered.EnvVars, rerendered.Credentials, rerendered.Hooks, nil
	job.Secrets = values.AppendTexts(job.Secrets, snap.Captured.Secrets)
	return s.withCredentials(ctx, snap, space.Captured.Credentials, job)
}

// saveRerendered stores what a run is given, and returns all that its environment has captured since its launch.
func (s *Service) saveRerendered(ctx context.Context, run store.Run, before, after grain.Spec,
	given store.CapturedSecrets,
) (captured store.CapturedSecrets, err error) {
	err = s.DB.Change(ctx, event.ByID(run.EnvironmentID), func(tx *store.Tx, _ string) error {
		snap, err := render.ReadEnv(tx, run.EnvironmentID)
		stored, storedErr := tx.Configuration(run.ConfigurationID)
		if err := errors.Join(err, storedErr); err != nil {
			return err
		} else if !reflect.DeepEqual(stored.Spec, before) {
			return errRerenderedMeanwhile
		}
		captured = snap.Captured.With(given)
		if err := tx.SetCapturedSecrets(run.EnvironmentID, captured); err != nil {
			return err
		}
		return tx.ReplaceSpec(run.ConfigurationID, after)
	})
	return captured, err
}

// withCredentials adds the run's own credentials and no others, since other grains may run on other agents.
func (s *Service) withCredentials(ctx context.Context, snap render.EnvSnapshot, credentials map[string]store.Credential,
	job grain.Run,
) (_ grain.Run, err error) {
	for _, name := range job.Spec.Credentials {
		given := credential.ForRun(name, credentials[name], "torq-"+job.EnvID+"-"+job.ID)
		if credential.NeedsIdentity(credentials[name]) {
			if given.File, err = s.Issuer.Token(ctx, snap.Env, snap.Revision, job); err != nil {
				return job, err
			}
		}
		job.Credentials = append(job.Credentials, given)
		job.Secrets = values.AppendTexts(job.Secrets, snap.Captured.CredentialSecrets[name])
	}
	return job, nil
}
