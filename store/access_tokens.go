package store

import "time"

// Token is a token's record. With no Role, it is a sign-in of the user that it names.
type Token struct {
	Name, Space, Role, CreatedBy string
	// MakerID is the user who created it, directly or through other tokens. It is empty if the admin token did.
	MakerID string
	// ExpiresAt is zero for never.
	CreatedAt, ExpiresAt time.Time
}

const selectToken = `SELECT name, space, role, created_by, maker_id, created_at, expires_at FROM tokens `

// AddToken stores a token by the hash of its secret.
func (t *Tx) AddToken(token Token, secret string) error {
	return t.exec(`INSERT INTO tokens (hash, name, space, role, created_by, maker_id, created_at, expires_at) VALUES (?, ?, ?, ?, ?, ?, ?, ?)`,
		hash(secret), token.Name, token.Space, token.Role, token.CreatedBy, token.MakerID, toMillis(token.CreatedAt), toMillis(token.ExpiresAt))
}

// TokenBySecret returns a token, even one that has expired.
func (t *Tx) TokenBySecret(secret string) (Token, error) {
	return first(allRecords[Token](t, selectToken+`WHERE hash = ?`, hash(secret)))
}

// Tokens lists the tokens that have a role, in every space.
func (t *Tx) Tokens() ([]Token, error) {
	return allRecords[Token](t, selectToken+`WHERE role <> '' ORDER BY space, name`)
}

// RemoveToken removes a token that has a role, if it is there.
func (t *Tx) RemoveToken(space, name string) error {
	return t.exec(`DELETE FROM tokens WHERE role <> '' AND space = ? AND name = ?`, space, name)
}
