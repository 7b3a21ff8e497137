package store

import (
	"bytes"
	"cmp"
	"crypto/aes"
	"crypto/cipher"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
)

// KeySize is the length of the sealing key, in bytes.
const KeySize = 32

// sealFormat is the first byte of every sealed value. It means AES-256-GCM with a random nonce, and the value's place
// as additional data.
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

// place names a column and a row. A sealed value opens only at its own place, so it cannot be copied to another.
type place struct{ column, row string }

// numberedPlace is the place of a row whose key is an id and a number.
func numberedPlace(column, id string, number int) place {
	return place{column, id + "/" + strconv.Itoa(number)}
}

func (p place) bytes() []byte { return []byte(p.column + "/" + p.row) }

func (t *Tx) seal(at place, plain []byte) []byte { return t.store.sealer.seal(at, plain) }

func (t *Tx) unseal(at place, sealed []byte) ([]byte, error) { return t.store.sealer.open(at, sealed) }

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

// sealJSON encodes and seals a value. If it cannot be encoded, the transaction's next statement returns the error.
func sealJSON[T any](t *Tx, at place, value T) []byte {
	var plain bytes.Buffer
	encoder := json.NewEncoder(&plain)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		t.err = cmp.Or(t.err, fmt.Errorf("encode %s: %w", at.column, err))
	}
	return t.seal(at, plain.Bytes())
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

// querySealed opens the one sealed value that a query selects. It returns nil for NULL.
func (t *Tx) querySealed(at place, query string, args ...any) ([]byte, error) {
	sealed, err := get[[]byte](t, query, args...)
	if err != nil || sealed == nil {
		return nil, err
	}
	return t.unseal(at, sealed)
}

// querySealedJSON is querySealed for a value from sealJSON. It returns the zero value for NULL.
func querySealedJSON[T any](t *Tx, at place, query string, args ...any) (value T, err error) {
	plain, err := t.querySealed(at, query, args...)
	if plain != nil {
		err = json.Unmarshal(plain, &value)
	}
	return value, err
}

// getSealed and setSealed read and write one sealed column of the row with an id. table and column must be constants.
func getSealed[T any](t *Tx, table, column, id string) (T, error) {
	return querySealedJSON[T](t, place{table + "." + column, id}, `SELECT `+column+` FROM `+table+` WHERE id = ?`, id)
}

func setSealed[T any](t *Tx, table, column, id string, value T) error {
	sealed := sealJSON(t, place{table + "." + column, id}, value)
	if table == "instances" {
		return t.updateInstance(id, column+` = ?`, sealed)
	}
	return t.exec(`UPDATE `+table+` SET `+column+` = ? WHERE id = ?`, sealed, id)
}
