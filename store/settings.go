package store

import "errors"

// Setting returns a sealed setting, which it first stores as initial if there is none.
func (t *Tx) Setting(name, initial string) (string, error) {
	at := place{"settings.value", name}
	err := t.exec(`INSERT INTO settings (name, value) VALUES (?, ?) ON CONFLICT DO NOTHING`,
		name, t.seal(at, []byte(initial)))
	if err != nil {
		return "", err
	}
	sealed, err := get[[]byte](t, `SELECT value FROM settings WHERE name = ?`, name)
	if err != nil {
		return "", err
	}
	value, err := t.unseal(at, sealed)
	return string(value), err
}

// SetSetting replaces a setting that exists.
func (t *Tx) SetSetting(name, value string) error {
	return t.exec(`UPDATE settings SET value = ? WHERE name = ?`, t.seal(place{"settings.value", name}, []byte(value)), name)
}

// checkKey refuses a wrong key before anything is sealed with it.
func (t *Tx) checkKey() error {
	_, err := t.Setting(keyCheck, "")
	if errors.Is(err, errUnseal) {
		return errWrongKey
	}
	return err
}
