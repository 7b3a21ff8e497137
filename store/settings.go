package store

import "errors"

// Setting returns a sealed setting. If there is none, it stores and returns initial.
func (t *Tx) Setting(name, initial string) (string, error) {
	at := place{"settings.value", name}
	err := t.exec(`INSERT INTO settings (name, value) VALUES (?, ?) ON CONFLICT DO NOTHING`,
		name, t.seal(at, []byte(initial)))
	if err != nil {
		return "", err
	}
	return t.FindSetting(name)
}

// FindSetting returns a sealed setting, which is empty if there is none.
func (t *Tx) FindSetting(name string) (string, error) {
	value, err := t.querySealed(place{"settings.value", name}, `SELECT value FROM settings WHERE name = ?`, name)
	return orZero(string(value), err)
}

func (t *Tx) SetSetting(name, value string) error {
	return t.exec(`INSERT INTO settings (name, value) VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET value = excluded.value`,
		name, t.seal(place{"settings.value", name}, []byte(value)))
}

// checkKey refuses a wrong key before anything is sealed with it.
func (t *Tx) checkKey() error {
	_, err := t.Setting(keyCheckSetting, "")
	if errors.Is(err, errUnseal) {
		return errWrongKey
	}
	return err
}
