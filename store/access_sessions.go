package store

import "time"

// SessionKind says how a browser came by a secret.
type SessionKind string

// A SignInLink is traded, once, for a linkSession. Only a PasswordSession has its token to itself.
const (
	SignInLink      SessionKind = "link"
	linkSession     SessionKind = "by_link"
	PasswordSession SessionKind = "by_password"
)

// AddSession stores a session by the hash of its secret, and drops the sessions that have expired.
func (t *Tx) AddSession(kind SessionKind, secret, tokenSecret string, now, expiresAt time.Time) error {
	if err := t.exec(`DELETE FROM sessions WHERE expires_at <= ?`, toMillis(now)); err != nil {
		return err
	}
	return t.exec(`INSERT INTO sessions (hash, token_hash, kind, expires_at) VALUES (?, ?, ?, ?)`, hash(secret), hash(tokenSecret), kind, toMillis(expiresAt))
}

// SessionToken returns the token, even an expired one, behind a session that is still good.
func (t *Tx) SessionToken(secret string, now time.Time) (Token, error) {
	return first(allRecords[Token](t, selectToken+`WHERE hash =
		(SELECT token_hash FROM sessions WHERE hash = ? AND kind <> ? AND expires_at > ?)`, hash(secret), SignInLink, toMillis(now)))
}

// RedeemLink turns a link, if it is one that is still good, into a session with a new secret.
func (t *Tx) RedeemLink(link, secret string, now, expiresAt time.Time) error {
	return t.exec(`UPDATE sessions SET hash = ?, kind = ?, expires_at = ? WHERE hash = ? AND kind = ? AND expires_at > ?`,
		hash(secret), linkSession, toMillis(expiresAt), hash(link), SignInLink, toMillis(now))
}

// EndSession removes a session, and a token that was made for it alone.
func (t *Tx) EndSession(secret string) error {
	if err := t.exec(`DELETE FROM tokens WHERE hash = (SELECT token_hash FROM sessions WHERE hash = ? AND kind = ?)`, hash(secret), PasswordSession); err != nil {
		return err
	}
	return t.exec(`DELETE FROM sessions WHERE hash = ?`, hash(secret))
}
