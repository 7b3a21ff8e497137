package store

import "time"

// Attempt is a sign-in that failed, or is being checked.
type Attempt struct {
	At time.Time
	// SameName and SameAddress say which of the arguments of Attempts it matches.
	SameName, SameAddress bool
}

// Attempts lists the attempts under a name or from an address, newest first.
func (t *Tx) Attempts(name, address string) ([]Attempt, error) {
	return allRecords[Attempt](t, `SELECT at, name_hash = ? AS same_name, address = ? AS same_address FROM sign_in_attempts
		WHERE name_hash = ? OR address = ? ORDER BY at DESC`, hash(name), address, hash(name), address)
}

// AddAttempt records an attempt, which counts as a failure until AddKnownAddress.
func (t *Tx) AddAttempt(name, address string, now time.Time) error {
	return t.exec(`INSERT INTO sign_in_attempts (name_hash, address, at) VALUES (?, ?, ?)`, hash(name), address, now)
}

func (t *Tx) ForgetAttempts(until time.Time) error {
	return t.exec(`DELETE FROM sign_in_attempts WHERE at <= ?`, until)
}

// AddKnownAddress records that a user gave their password from an address, and forgets their attempts from there.
func (t *Tx) AddKnownAddress(name, address string) error {
	if err := t.exec(`DELETE FROM sign_in_attempts WHERE name_hash = ? AND address = ?`, hash(name), address); err != nil {
		return err
	}
	return t.exec(`INSERT INTO known_addresses (user_name, address) VALUES (?, ?) ON CONFLICT DO NOTHING`, name, address)
}

// IsKnownAddress reports whether a user has ever given their password from an address.
func (t *Tx) IsKnownAddress(name, address string) (bool, error) {
	return get[bool](t, `SELECT EXISTS (SELECT 1 FROM known_addresses WHERE user_name = ? AND address = ?)`, name, address)
}

func (t *Tx) EndSignIn(secret string) error {
	return t.exec(`DELETE FROM tokens WHERE role = '' AND hash = ?`, hash(secret))
}

func (t *Tx) DropExpiredSignIns(name string, now time.Time) error {
	return t.exec(`DELETE FROM tokens WHERE role = '' AND name = ? AND expires_at <= ?`, name, now)
}
