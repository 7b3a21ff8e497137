package store

import "time"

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
	if err := t.exec(`DELETE FROM sessions WHERE expires_at <= ?`, toMillis(now)); err != nil {
		return err
	}
	return t.exec(`INSERT INTO sessions (hash, token_hash, kind, expires_at) VALUES (?, ?, ?, ?)`,
		hash(secret), hash(tokenSecret), kind, toMillis(expiresAt))
}

// SessionToken returns the token of an unexpired session, even if the token itself has expired.
func (t *Tx) SessionToken(secret string, now time.Time) (Token, error) {
	return first(allRecords[Token](t, selectToken+`WHERE hash =
		(SELECT token_hash FROM sessions WHERE hash = ? AND kind <> ? AND expires_at > ?)`, hash(secret), SignInLink, toMillis(now)))
}

// RedeemLink turns an unexpired link into a session with a new secret. For any other link it does nothing.
func (t *Tx) RedeemLink(link, secret string, now, expiresAt time.Time) error {
	return t.exec(`UPDATE sessions SET hash = ?, kind = ?, expires_at = ? WHERE hash = ? AND kind = ? AND expires_at > ?`,
		hash(secret), linkSession, toMillis(expiresAt), hash(link), SignInLink, toMillis(now))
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
