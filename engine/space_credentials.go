package engine

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/torq-env/torq/engine/internal/credential"
	"github.com/torq-env/torq/store"
)

// Credential is a credential as callers see it: without its values.
type Credential struct {
	Name, Type, Description string
	// Variables names those that a run is given.
	Variables []string
	UpdatedAt time.Time
}

// CredentialChange describes a whole credential, which replaces any of its name.
type CredentialChange struct {
	Name, Type, Description string
	// Values are the type's fields, or a generic credential's variables.
	Values map[string]string
}

// Credentials lists the credentials of the caller's space, by name.
func (e *Engine) Credentials(ctx context.Context, caller Caller) ([]Credential, error) {
	stored, err := readAs(ctx, e, caller, Viewer, func(tx *store.Tx) (map[string]store.Credential, error) { return tx.Credentials(caller.Space) })
	var views []Credential
	for _, name := range slices.Sorted(maps.Keys(stored)) {
		views = append(views, credentialView(name, stored[name]))
	}
	return views, err
}

// SetCredential adds or replaces a credential. Every run from now on is given the new values.
func (e *Engine) SetCredential(ctx context.Context, caller Caller, change CredentialChange) (Credential, error) {
	stored := store.Credential{Type: change.Type, Description: change.Description, Values: change.Values, UpdatedAt: e.now()}
	err := e.administer(ctx, caller, auditedAction{"credential_set", change.Name, change.Type}, func(tx *store.Tx) error {
		field, mistake := "values", credential.Check(stored)
		if errors.Is(mistake, credential.ErrType) {
			field = "type"
		}
		if err := errors.Join(checkItemName("a credential", change.Name), checkDescription(change.Description), inField(field, mistake)); err != nil {
			return err
		}
		return tx.SetCredential(caller.Space, change.Name, stored)
	})
	return credentialView(change.Name, stored), err
}

// RemoveCredential removes a credential. Environments that have used it keep its last values.
func (e *Engine) RemoveCredential(ctx context.Context, caller Caller, name string) error {
	return e.administer(ctx, caller, auditedAction{action: "credential_removed", target: name}, func(tx *store.Tx) error {
		err := tx.RemoveCredential(caller.Space, name)
		if errors.Is(err, store.ErrNotFound) {
			return failure(ErrNotFound, "there is no credential %q; `torq credential list` shows those there are", name)
		}
		return err
	})
}

func credentialView(name string, c store.Credential) Credential {
	return Credential{name, c.Type, c.Description, credential.Variables(c), c.UpdatedAt}
}
