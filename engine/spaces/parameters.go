package spaces

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/engine/internal/validate"
	"github.com/torq-env/torq/grain/mask"
	"github.com/torq-env/torq/store"
)

var editableParameter = access.Editable{Noun: "parameter", Actions: []string{"parameter_set", "parameter_removed"}}

const maxParameter = 1 << 20

// Parameter is a parameter as callers see it. Its Scope is a space's name, or AllSpaces for the
// account's, and a sensitive one's value is hidden.
type Parameter struct {
	store.Parameter
	Version string
}

// ParameterChange sets a parameter. What is nil stays as it was.
type ParameterChange struct {
	Name               string
	Value, Description *string
	Sensitive          *bool
	// New refuses to replace one that exists.
	New bool
}

// Parameters lists the parameters that the caller's space sees, or in AllSpaces the account's.
func (s *Service) Parameters(ctx context.Context, caller access.Caller) ([]Parameter, error) {
	return access.ReadAs(ctx, s.DB, caller, roleToReadParameters(caller), func(tx *store.Tx) ([]Parameter, error) {
		stored, err := tx.Parameters(caller.Space)
		return access.MapViews(tx, stored, err, readParameterView)
	})
}

// Parameter returns a parameter of the caller's space itself, or in AllSpaces of the account.
func (s *Service) Parameter(ctx context.Context, caller access.Caller, name string) (Parameter, error) {
	return access.ReadAs(ctx, s.DB, caller, roleToReadParameters(caller), func(tx *store.Tx) (Parameter, error) {
		stored, err := tx.Parameter(caller.Space, name)
		if errors.Is(err, store.ErrNotFound) {
			return Parameter{}, fault.New(fault.ErrNotFound, "there is no parameter %q", name)
		} else if err != nil {
			return Parameter{}, err
		}
		return readParameterView(tx, stored)
	})
}

func roleToReadParameters(caller access.Caller) access.Role {
	if caller.Space == access.AllSpaces {
		return access.Admin
	}
	return access.Viewer
}

func readParameterView(tx *store.Tx, parameter store.Parameter) (Parameter, error) {
	version, err := editableParameter.Named(parameter.Name).Version(tx, parameter.Scope)
	return parameterView(parameter, version), err
}

// SetParameter sets a parameter of the caller's space, or in AllSpaces of the account.
func (s *Service) SetParameter(ctx context.Context, caller access.Caller, change ParameterChange) (Parameter, error) {
	var saved store.Parameter
	version, err := s.DB.Edit(ctx, caller, editableParameter.Change("parameter_set", change.Name), func(tx *store.Tx, diff *access.Diff) error {
		before, err := tx.Parameter(caller.Space, change.Name)
		saved = store.Parameter{
			Scope: caller.Space, Name: change.Name, Value: *cmp.Or(change.Value, &before.Value), UpdatedAt: s.DB.Now(),
			Description: *cmp.Or(change.Description, &before.Description), Sensitive: *cmp.Or(change.Sensitive, &before.Sensitive),
		}
		switch exists := err == nil; {
		case !exists && !errors.Is(err, store.ErrNotFound):
			return err
		case exists && change.New:
			return fault.Taken("name", "there is a parameter %q already; change that, or choose another name", change.Name)
		case !exists && change.Value == nil:
			return fault.Field("value", "give the parameter's value")
		case before.Sensitive && !saved.Sensitive && change.Value == nil:
			return fault.Field("value", "a sensitive value is never shown, so give the value that is to be plain")
		}
		err = errors.Join(validate.Name("a parameter", saved.Name), checkParameter(saved.Value), validate.Description(saved.Description))
		if err != nil {
			return err
		}
		// The log holds no value, since a plain one may be marked sensitive later.
		diff.NoteSecret("value", before.Value, saved.Value)
		diff.Note("sensitive", strconv.FormatBool(before.Sensitive), strconv.FormatBool(saved.Sensitive))
		diff.Note("description", before.Description, saved.Description)
		return tx.SetParameter(saved)
	})
	return parameterView(saved, version), err
}

func checkParameter(value string) error {
	switch {
	case len(value) > maxParameter:
		return fault.Field("value", "the value is over the limit of %d MiB", maxParameter>>20)
	case strings.ContainsRune(value, 0):
		return fault.Field("value", "the value has a NUL character; encode it, for instance in base64")
	}
	return nil
}

// RemoveParameter removes a parameter. Environments that have read it keep its last value.
func (s *Service) RemoveParameter(ctx context.Context, caller access.Caller, name string) error {
	return s.DB.Remove(ctx, caller, editableParameter.Change("parameter_removed", name), func(tx *store.Tx) error {
		_, err := tx.Parameter(caller.Space, name)
		if err == nil {
			return tx.RemoveParameter(caller.Space, name)
		} else if _, accountErr := tx.Parameter(store.Account, name); accountErr == nil && errors.Is(err, store.ErrNotFound) {
			return fault.New(fault.ErrNotFound,
				"the parameter %q is the account's, not this space's; `torq param remove --account` removes it for all spaces", name)
		}
		return access.NotFound(err, "parameter", name, "param")
	})
}

func parameterView(parameter store.Parameter, version string) Parameter {
	if parameter.Sensitive {
		parameter.Value = mask.Hidden
	}
	return Parameter{parameter, version}
}
