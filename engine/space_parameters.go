package engine

import (
	"context"
	"errors"
	"strings"

	"github.com/torq-env/torq/grain/mask"
	"github.com/torq-env/torq/store"
)

const maxParameter = 1 << 20

// Parameter is a parameter as callers see it. Its Scope is a space's name, or AllSpaces for the
// account's, and a sensitive one's value is hidden.
type Parameter = store.Parameter

// ParameterChange sets a parameter. What is nil stays as it was.
type ParameterChange struct {
	Name, Value string
	Sensitive   *bool
	Description *string
}

// Parameters lists the parameters that the caller's space sees, or in AllSpaces the account's.
func (e *Engine) Parameters(ctx context.Context, caller Caller) ([]Parameter, error) {
	role := Viewer
	if caller.Space == AllSpaces {
		role = Admin
	}
	parameters, err := readAs(ctx, e, caller, role, func(tx *store.Tx) ([]Parameter, error) { return tx.Parameters(caller.Space) })
	for i, parameter := range parameters {
		parameters[i] = parameterView(parameter)
	}
	return parameters, err
}

// SetParameter sets a parameter of the caller's space, or in AllSpaces of the account.
func (e *Engine) SetParameter(ctx context.Context, caller Caller, change ParameterChange) (Parameter, error) {
	var parameter Parameter
	err := e.administer(ctx, caller, auditedAction{action: "parameter_set", target: change.Name}, func(tx *store.Tx) (err error) {
		if parameter, err = tx.Parameter(caller.Space, change.Name); err != nil && !errors.Is(err, store.ErrNotFound) {
			return err
		}
		parameter.Scope, parameter.Name, parameter.Value, parameter.UpdatedAt = caller.Space, change.Name, change.Value, e.now()
		if change.Sensitive != nil {
			parameter.Sensitive = *change.Sensitive
		}
		if change.Description != nil {
			parameter.Description = *change.Description
		}
		if err := errors.Join(checkItemName("a parameter", change.Name), checkParameter(change.Value), checkDescription(parameter.Description)); err != nil {
			return err
		}
		return tx.SetParameter(parameter)
	})
	return parameterView(parameter), err
}

func checkParameter(value string) error {
	switch {
	case len(value) > maxParameter:
		return badField("value", "the value is over the limit of %d MiB", maxParameter>>20)
	case strings.ContainsRune(value, 0):
		return badField("value", "the value has a NUL character; encode it, for instance in base64")
	}
	return nil
}

// RemoveParameter removes a parameter. Environments that have read it keep its last value.
func (e *Engine) RemoveParameter(ctx context.Context, caller Caller, name string) error {
	return e.administer(ctx, caller, auditedAction{action: "parameter_removed", target: name}, func(tx *store.Tx) error {
		if _, err := tx.Parameter(caller.Space, name); err == nil {
			return tx.RemoveParameter(caller.Space, name)
		} else if !errors.Is(err, store.ErrNotFound) {
			return err
		}
		if _, err := tx.Parameter(store.Account, name); err == nil {
			return failure(ErrNotFound, "the parameter %q is the account's, not this space's; `torq param remove --account` removes it for all spaces", name)
		}
		return failure(ErrNotFound, "there is no parameter %q; `torq param list` shows those there are", name)
	})
}

func parameterView(parameter Parameter) Parameter {
	if parameter.Sensitive {
		parameter.Value = mask.Hidden
	}
	return parameter
}
