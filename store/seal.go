package store

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"encoding/json"
	"errors"
	"fmt"
)

// KeySize is the length of the sealing key, in bytes.
const KeySize = 32

// sealFormat opens every sealed value: AES-256-GCM, a random nonce, and the value's place as added data.
const sealFormat = 1

var errUnseal = errors.New("a sealed value cannot be opened")

type sealer struct{ aead cipher.AEAD }

func newSealer(key []byte) (sealer, error) {
	if len(key) != KeySize {
		return sealer{}, fmt.Errorf("the sealing key has %d bytes, and must have %d", len(key), KeySize)
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return sealer{}, err
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	return sealer{aead}, err
}

// place names a column and a row, so that a sealed value opens nowhere else.
type place struct{ column, row string }

func (p place) bytes() []byte { return []byte(p.column + "/" + p.row) }

func (t *Tx) seal(at place, plain []byte) []byte { return t.sealer.seal(at, plain) }

func (t *Tx) unseal(at place, sealed []byte) ([]byte, error) { return t.sealer.open(at, sealed) }

func (s sealer) seal(at place, plain []byte) []byte {
	return s.aead.Seal([]byte{sealFormat}, nil, plain, at.bytes())
}

func (s sealer) open(at place, sealed []byte) ([]byte, error) {
	if len(sealed) > 0 && sealed[0] == sealFormat {
		if plain, err := s.aead.Open(nil, nil, sealed[1:], at.bytes()); err == nil {
			return plain, nil
		}
	}
	return nil, fmt.Errorf("%s: %w", at.bytes(), errUnseal)
}

func sealJSON[T any](t *Tx, at place, value T) ([]byte, error) {
	var plain bytes.Buffer
	encoder := json.NewEncoder(&plain)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return nil, fmt.Errorf("encode %s: %w", at.column, err)
	}
	return t.seal(at, plain.Bytes()), nil
}

// unsealJSON leaves value alone where the column is NULL.
func unsealJSON[T any](t *Tx, at place, sealed []byte, value *T) error {
	if sealed == nil {
		return nil
	}
	plain, err := t.unseal(at, sealed)
	if err != nil {
		return err
	}
	return json.Unmarshal(plain, value)
}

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
