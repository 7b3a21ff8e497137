package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/torq-env/torq/engine/internal/credential"
	"github.com/torq-env/torq/store"
)

// Credential is a credential as callers see it: without its secrets.
type Credential struct {
	Name, Type, Description string
	// Variables names those that a run is given.
	Variables []string
	// Settings are its values that are no secret, such as a region, and Secrets names the others. Only admins get those.
	Settings  map[string]string
	Secrets   []string
	UpdatedAt time.Time
	Version   string
}

// CredentialChange describes a whole credential, which replaces any of its name.
type CredentialChange struct {
	Name, Type, Description string
	// Values are the type's fields, or a generic credential's variables.
	Values map[string]string
	// Keep names values to take over from the credential that it replaces.
	Keep []string
	// New refuses to replace one that exists.
	New bool
}

// Credentials lists the credentials of the caller's space, by name.
func (e *Engine) Credentials(ctx context.Context, caller Caller) ([]Credential, error) {
	return readAs(ctx, e, caller, Viewer, func(tx *store.Tx) ([]Credential, error) {
		stored, err := tx.Credentials(caller.Space)
		return withVersions(tx, slices.Sorted(maps.Keys(stored)), err, func(tx *store.Tx, name string) (Credential, error) {
			version, err := editableCredential.named(name).version(tx, caller.Space)
			return credentialView(caller, name, stored[name], version), err
		})
	})
}

// SetCredential adds or replaces a credential. Every run from now on is given the new values.
func (e *Engine) SetCredential(ctx context.Context, caller Caller, change CredentialChange) (Credential, error) {
	saved := store.Credential{Type: change.Type, Description: change.Description, Values: merged(change.Values, nil), UpdatedAt: e.now()}
	version, err := e.edit(ctx, caller, editableCredential.named(change.Name), auditedAction{action: "credential_set"}, func(tx *store.Tx, noted *differences) error {
		all, err := tx.Credentials(caller.Space)
		before, exists := all[change.Name]
		if err != nil {
			return err
		} else if exists && change.New {
			return &callerError{ErrRefused, fmt.Sprintf("there is a credential %q already; change that, or choose another name", change.Name), "name"}
		}
		for _, name := range change.Keep {
			if value, had := before.Values[name]; had && before.Type == saved.Type {
				saved.Values[name] = value
			}
		}
		field, mistake := "values", credential.Check(saved)
		if errors.Is(mistake, credential.ErrType) {
			field = "type"
		}
		if err := errors.Join(checkItemName("a credential", change.Name), checkDescription(change.Description), inField(field, mistake)); err != nil {
			return err
		}
		noted.note("type", before.Type, saved.Type)
		for _, name := range slices.Sorted(maps.Keys(merged(before.Values, saved.Values))) {
			noted.noteUnseen(name, before.Values[name], saved.Values[name])
		}
		noted.note("description", before.Description, saved.Description)
		return tx.SetCredential(caller.Space, change.Name, saved)
	})
	return credentialView(caller, change.Name, saved, version), err
}

// RemoveCredential removes a credential. Environments that have used it keep its last values.
func (e *Engine) RemoveCredential(ctx context.Context, caller Caller, name string) error {
	return e.remove(ctx, caller, editableCredential.named(name), auditedAction{action: "credential_removed"}, func(tx *store.Tx) error {
		err := tx.RemoveCredential(caller.Space, name)
		if errors.Is(err, store.ErrNotFound) {
			return failure(ErrNotFound, "there is no credential %q; `torq credential list` shows those there are", name)
		}
		return err
	})
}

func credentialView(caller Caller, name string, c store.Credential, version string) Credential {
	view := Credential{Name: name, Type: c.Type, Description: c.Description, Variables: credential.Variables(c), UpdatedAt: c.UpdatedAt, Version: version}
	if caller.Role() == Admin {
		view.Settings, view.Secrets = credential.Split(c)
	}
	return view
}
