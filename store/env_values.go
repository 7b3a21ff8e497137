package store

import (
	"errors"
	"maps"
	"slices"

	"github.com/torq-env/torq/grain"
)

// Shell returns the settings of the shell that launched the environment.
func (t *Tx) Shell(envID string) (map[string]string, error) {
	return getSealed[map[string]string](t, "environments", "shell", envID)
}

func (t *Tx) SetShell(envID string, shell map[string]string) error {
	return setSealed(t, "environments", "shell", envID, shell)
}

// Outputs returns the blueprint's rendered outputs, or nil before there are any.
func (t *Tx) Outputs(envID string) (map[string]grain.Value, error) {
	return getSealed[map[string]grain.Value](t, "environments", "outputs", envID)
}

func (t *Tx) SetOutputs(envID string, outputs map[string]grain.Value) error {
	return setSealed(t, "environments", "outputs", envID, outputs)
}

// EnvironmentValues are the sealed values that a view of an environment shows.
type EnvironmentValues struct {
	Outputs      map[string]grain.Value
	Shell        map[string]string
	Instructions string
}

// EnvironmentValues reads an environment's outputs, shell and instructions in one query.
func (t *Tx) EnvironmentValues(envID string) (values EnvironmentValues, err error) {
	row, err := get[struct{ Outputs, Shell, Instructions []byte }](t, `SELECT outputs, shell, instructions FROM environments WHERE id = ?`, envID)
	if err != nil {
		return values, err
	}
	err = errors.Join(
		unsealJSON(t, place{"environments.outputs", envID}, row.Outputs, &values.Outputs),
		unsealJSON(t, place{"environments.shell", envID}, row.Shell, &values.Shell),
		unsealJSON(t, place{"environments.instructions", envID}, row.Instructions, &values.Instructions),
	)
	return values, err
}

func (t *Tx) SetInstructions(envID, text string) error {
	return setSealed(t, "environments", "instructions", envID, text)
}

// RandomValues returns the random values that the environment's templates have generated, by key.
func (t *Tx) RandomValues(envID string) (map[string]grain.Value, error) {
	return getSealed[map[string]grain.Value](t, "environments", "memory", envID)
}

func (t *Tx) SetRandomValues(envID string, memory map[string]grain.Value) error {
	return setSealed(t, "environments", "memory", envID, memory)
}

// EndOptions returns the options that the last request to end the environment gave for Terraform.
func (t *Tx) EndOptions(envID string) ([]string, error) {
	return getSealed[[]string](t, "environments", "end_options", envID)
}

func (t *Tx) SetEndOptions(envID string, options []string) error {
	return setSealed(t, "environments", "end_options", envID, options)
}

// CapturedSecrets are copies of the parameters and credentials that an environment has read, in case they are removed.
type CapturedSecrets struct {
	Params      map[string]grain.Value `json:"params,omitempty"`
	Credentials map[string]Credential  `json:"credentials,omitempty"`
	// Secrets has every value that a sensitive parameter had when it was read, and
	// CredentialSecrets the same for each credential. Both are sorted.
	Secrets           []string            `json:"secrets,omitempty"`
	CredentialSecrets map[string][]string `json:"credential_secrets,omitempty"`
}

// With returns a copy, whose maps are not nil, in which newer values replace these. It forgets no secret.
func (c CapturedSecrets) With(newer CapturedSecrets) CapturedSecrets {
	both := CapturedSecrets{Params: map[string]grain.Value{}, Credentials: map[string]Credential{}, CredentialSecrets: map[string][]string{}}
	for _, from := range []CapturedSecrets{c, newer} {
		maps.Copy(both.Params, from.Params)
		maps.Copy(both.Credentials, from.Credentials)
		both.Secrets = union(both.Secrets, from.Secrets)
		for name, secrets := range from.CredentialSecrets {
			both.CredentialSecrets[name] = union(both.CredentialSecrets[name], secrets)
		}
	}
	return both
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// CapturedSecrets returns what an environment has read since its launch.
func (t *Tx) CapturedSecrets(envID string) (CapturedSecrets, error) {
	return orZero(querySealedJSON[CapturedSecrets](t, place{"readings.content", envID},
		`SELECT content FROM readings WHERE environment_id = ?`, envID))
}

func (t *Tx) SetCapturedSecrets(envID string, captured CapturedSecrets) error {
	content := sealJSON(t, place{"readings.content", envID}, captured)
	t.hasSetCapturedSecrets = true
	return t.exec(`INSERT INTO readings (environment_id, content) VALUES (?, ?)
		ON CONFLICT (environment_id) DO UPDATE SET content = excluded.content`, envID, content)
}
