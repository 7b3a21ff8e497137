package spaces

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/engine/internal/credential"
	"github.com/torq-env/torq/engine/internal/validate"
	"github.com/torq-env/torq/engine/internal/values"
	"github.com/torq-env/torq/store"
)

var editableCredential = access.Editable{Noun: "credential", Actions: []string{"credential_set", "credential_removed"}}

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

func (s *Service) Credentials(ctx context.Context, caller access.Caller) ([]Credential, error) {
	return access.ReadAs(ctx, s.DB, caller, access.Viewer, func(tx *store.Tx) ([]Credential, error) {
		stored, err := tx.Credentials(caller.Space)
		return access.MapViews(tx, slices.Sorted(maps.Keys(stored)), err, func(tx *store.Tx, name string) (Credential, error) {
			version, err := editableCredential.Named(name).Version(tx, caller.Space)
			return credentialView(caller, name, stored[name], version), err
		})
	})
}

// SetCredential adds or replaces a credential. Every run from now on is given the new values.
func (s *Service) SetCredential(ctx context.Context, caller access.Caller, change CredentialChange) (Credential, error) {
	saved := store.Credential{Type: change.Type, Description: change.Description, Values: values.Merge(change.Values, nil), UpdatedAt: s.DB.Now()}
	version, err := s.DB.Edit(ctx, caller, editableCredential.Change("credential_set", change.Name), func(tx *store.Tx, diff *access.Diff) error {
		all, err := tx.Credentials(caller.Space)
		before, exists := all[change.Name]
		if err != nil {
			return err
		} else if exists && change.New {
			return fault.Taken("name", "there is a credential %q already; change that, or choose another name", change.Name)
		}
		for _, name := range change.Keep {
			if value, had := before.Values[name]; had && before.Type == saved.Type {
				saved.Values[name] = value
			}
		}
		field, checkErr := "values", credential.Check(saved)
		if errors.Is(checkErr, credential.ErrType) {
			field = "type"
		}
		err = errors.Join(validate.Name("a credential", change.Name), validate.Description(change.Description), fault.InField(field, checkErr))
		if err != nil {
			return err
		}
		diff.Note("type", before.Type, saved.Type)
		for _, name := range slices.Sorted(maps.Keys(values.Merge(before.Values, saved.Values))) {
			diff.NoteSecret(name, before.Values[name], saved.Values[name])
		}
		diff.Note("description", before.Description, saved.Description)
		return tx.SetCredential(caller.Space, change.Name, saved)
	})
	return credentialView(caller, change.Name, saved, version), err
}

// RemoveCredential removes a credential. Environments that have used it keep its last values.
func (s *Service) RemoveCredential(ctx context.Context, caller access.Caller, name string) error {
	return s.DB.Remove(ctx, caller, editableCredential.Change("credential_removed", name), func(tx *store.Tx) error {
		return access.NotFound(tx.RemoveCredential(caller.Space, name), "credential", name, "credential")
	})
}

func credentialView(caller access.Caller, name string, c store.Credential, version string) Credential {
	view := Credential{
		Name: name, Type: c.Type, Description: c.Description,
		Variables: credential.Variables(c), UpdatedAt: c.UpdatedAt, Version: version,
	}
	if caller.Role() == access.Admin {
		view.Settings, view.Secrets = credential.Split(c)
	}
	return view
}
