package store

import (
	"errors"
	"time"
)

// Account is the scope of the parameters that every space sees.
const Account = "*"

type Parameter struct {
	// Scope is a space's name, or Account.
	Scope, Name, Value, Description string
	Sensitive                       bool
	UpdatedAt                       time.Time
}

func parameterPlace(scope, name string) place { return place{"parameters.value", scope + "/" + name} }

// Parameters lists by name the parameters that a scope sees: its own, and the account's that have other names.
func (t *Tx) Parameters(scope string) ([]Parameter, error) {
	return t.parameters(`WHERE scope = ? OR scope = ? AND name NOT IN (SELECT name FROM parameters WHERE scope = ?) ORDER BY name`,
		scope, Account, scope)
}

// Parameter does not fall back to the account's.
func (t *Tx) Parameter(scope, name string) (Parameter, error) {
	return first(t.parameters(`WHERE scope = ? AND name = ?`, scope, name))
}

func (t *Tx) parameters(where string, args ...any) ([]Parameter, error) {
	parameters, err := allRecords[Parameter](t, `SELECT scope, name, value, sensitive, description, updated_at FROM parameters `+where, args...)
	for i, p := range parameters {
		value, unsealErr := t.unseal(parameterPlace(p.Scope, p.Name), []byte(p.Value))
		parameters[i].Value, err = string(value), errors.Join(err, unsealErr)
	}
	return parameters, err
}

func (t *Tx) SetParameter(p Parameter) error {
	return t.exec(`INSERT INTO parameters (scope, space, name, value, sensitive, description, updated_at)
		VALUES (?, NULLIF(?, ?), ?, ?, ?, ?, ?) ON CONFLICT (scope, name) DO UPDATE SET value = excluded.value,
		sensitive = excluded.sensitive, description = excluded.description, updated_at = excluded.updated_at`,
		p.Scope, p.Scope, Account, p.Name, t.seal(parameterPlace(p.Scope, p.Name), []byte(p.Value)), p.Sensitive, p.Description,
		toMillis(p.UpdatedAt))
}

func (t *Tx) RemoveParameter(scope, name string) error {
	return t.exec(`DELETE FROM parameters WHERE scope = ? AND name = ?`, scope, name)
}
