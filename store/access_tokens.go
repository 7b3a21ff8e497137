package store

import (
	"time"
)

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
		hash(secret), token.Name, token.Space, token.Role, token.CreatedBy, token.MakerID, token.CreatedAt, token.ExpiresAt)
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

// SessionKind says how a browser signed in.
type SessionKind string

// A SignInLink is exchanged once for a linkSession. Only a PasswordSession has a token of its own.
const (
	SignInLink      SessionKind = "link"
	linkSession     SessionKind = "by_link"
	PasswordSession SessionKind = "by_password"
)

// AddSession stores a session by the hash of its secret, and drops the sessions that have expired.
func (t *Tx) AddSession(kind SessionKind, secret, tokenSecret string, now, expiresAt time.Time) error {
	if err := t.exec(`DELETE FROM sessions WHERE expires_at <= ?`, now); err != nil {
		return err
	}
	return t.exec(`INSERT INTO sessions (hash, token_hash, kind, expires_at) VALUES (?, ?, ?, ?)`,
		hash(secret), hash(tokenSecret), kind, expiresAt)
}

// SessionToken returns the token of an unexpired session, even if the token itself has expired.
func (t *Tx) SessionToken(secret string, now time.Time) (Token, error) {
	return first(allRecords[Token](t, selectToken+`WHERE hash =
		(SELECT token_hash FROM sessions WHERE hash = ? AND kind <> ? AND expires_at > ?)`, hash(secret), SignInLink, now))
}

// RedeemLink turns an unexpired link into a session with a new secret. For any other link it does nothing.
func (t *Tx) RedeemLink(link, secret string, now, expiresAt time.Time) error {
	return t.exec(`UPDATE sessions SET hash = ?, kind = ?, expires_at = ? WHERE hash = ? AND kind = ? AND expires_at > ?`,
		hash(secret), linkSession, expiresAt, hash(link), SignInLink, now)
}

// EndSession removes a session, and a token that was made for it alone.
func (t *Tx) EndSession(secret string) error {
	err := t.exec(`DELETE FROM tokens WHERE hash = (SELECT token_hash FROM sessions WHERE hash = ? AND kind = ?)`,
		hash(secret), PasswordSession)
	if err != nil {
		return err
	}
	return t.exec(`DELETE FROM sessions WHERE hash = ?`, hash(secret))
}
