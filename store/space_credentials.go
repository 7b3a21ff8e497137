package store

import (
	"errors"
	"time"
)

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
