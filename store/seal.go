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

// getSealed and setSealed take the names of a table and a column, which must be constants.
func getSealed[T any](t *Tx, table, column, id string) (T, error) {
	var value T
	sealed, err := get[[]byte](t, `SELECT `+column+` FROM `+table+` WHERE id = ?`, id)
	if err != nil {
		return value, err
	}
	err = unsealJSON(t, place{table + "." + column, id}, sealed, &value)
	return value, err
}

func setSealed[T any](t *Tx, table, column, id string, value T) error {
	sealed, err := sealJSON(t, place{table + "." + column, id}, value)
	if err != nil {
		return err
	} else if table == "instances" {
		return t.updateInstance(id, column+` = ?`, sealed)
	}
	return t.exec(`UPDATE `+table+` SET `+column+` = ? WHERE id = ?`, sealed, id)
}
