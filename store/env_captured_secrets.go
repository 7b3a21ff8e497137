package store

import (
	"maps"
	"slices"

	"github.com/torq-env/torq/grain"
)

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
