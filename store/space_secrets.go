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
		p.UpdatedAt)
}

func (t *Tx) RemoveParameter(scope, name string) error {
	return t.exec(`DELETE FROM parameters WHERE scope = ? AND name = ?`, scope, name)
}

// Credential is a way to sign in to a cloud or another service.
type Credential struct {
	Type        string            `json:"type"`
	Description string            `json:"description,omitempty"`
	Values      map[string]string `json:"values"`
	UpdatedAt   time.Time         `json:"updated_at"`
}

func credentialPlace(space, name string) place {
	return place{"credentials.content", space + "/" + name}
}

func (t *Tx) Credentials(space string) (map[string]Credential, error) {
	rows, err := all[struct {
		Name    string
		Content []byte
	}](t, `SELECT name, content FROM credentials WHERE space = ?`, space)
	credentials := make(map[string]Credential, len(rows))
	for _, row := range rows {
		var credential Credential
		err = errors.Join(err, unsealJSON(t, credentialPlace(space, row.Name), row.Content, &credential))
		credentials[row.Name] = credential
	}
	return credentials, err
}

func (t *Tx) SetCredential(space, name string, credential Credential) error {
	content := sealJSON(t, credentialPlace(space, name), credential)
	return t.exec(`INSERT INTO credentials (space, name, content) VALUES (?, ?, ?)
		ON CONFLICT (space, name) DO UPDATE SET content = excluded.content`, space, name, content)
}

// RemoveCredential removes a credential, or fails with ErrNotFound.
func (t *Tx) RemoveCredential(space, name string) error {
	_, err := get[string](t, `DELETE FROM credentials WHERE space = ? AND name = ? RETURNING name`, space, name)
	return err
}
