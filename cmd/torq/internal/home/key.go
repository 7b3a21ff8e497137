package home

import (
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/renameio/v2"

	"github.com/torq-env/torq/store"
)

// KeyVariable gives the sealing key, in place of the key file.
const KeyVariable = "TORQ_SECRET_KEY"

// Key is a sealing key, and where it came from: KeyVariable, or a file.
type Key struct {
	Bytes  []byte
	Origin string
}

// KeyFile holds the sealing key.
func (h Home) KeyFile() string { return h.path("secret.key") }

// NextKeyFile holds the new key while a rotation lasts.
func (h Home) NextKeyFile() string { return h.KeyFile() + ".new" }

// FindKey returns the available key that opens a seal; what names the sealed records in errors. It changes nothing.
func (h Home) FindKey(seal store.KeyCheck, what string) (Key, error) {
	key, err := h.ConfiguredKey()
	if err == nil && seal.Matches(key.Bytes) {
		return key, nil
	}
	if next, _ := ReadKey(h.NextKeyFile()); key.Origin != KeyVariable && seal.Matches(next.Bytes) {
		return next, nil
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return Key{}, fmt.Errorf("the key that seals %s is missing; restore %s, or set %s to the key of the server that wrote it", what, h.KeyFile(), KeyVariable)
	case err != nil:
		return Key{}, err
	case key.Origin == KeyVariable:
		return Key{}, fmt.Errorf("%s was sealed with another key than the one in %s; set that to the right key, or unset it to use %s", what, KeyVariable, h.KeyFile())
	}
	return Key{}, fmt.Errorf("%s was sealed with another key than the one in %s; restore that file, or set %s to the right key", what, key.Origin, KeyVariable)
}

// ConfiguredKey reads the key from KeyVariable, or else from the key file, without trying it on a seal.
func (h Home) ConfiguredKey() (Key, error) {
	if text := os.Getenv(KeyVariable); text != "" {
		return decodeKey(text, KeyVariable)
	}
	return ReadKey(h.KeyFile())
}

// PrepareKey is FindKey for the holder of the folder's lock. It creates the key file for an empty database, and
// finishes an interrupted rotation.
func (h Home) PrepareKey(seal store.KeyCheck) (Key, error) {
	if seal == nil && os.Getenv(KeyVariable) == "" {
		return EnsureKey(h.KeyFile())
	} else if seal == nil {
		return h.ConfiguredKey()
	}
	key, err := h.FindKey(seal, "the database")
	if err == nil && key.Origin == h.NextKeyFile() {
		key.Origin = h.KeyFile()
		_, err = h.PromoteKey()
	}
	return key, err
}

// CheckKey returns the error that PrepareKey would, and changes nothing.
func (h Home) CheckKey(seal store.KeyCheck) error {
	if seal != nil {
		_, err := h.FindKey(seal, "the database")
		return err
	}
	if _, err := h.ConfiguredKey(); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// PromoteKey replaces the key by the next one. It returns the file that keeps the old key, which earlier backups need.
func (h Home) PromoteKey() (retired string, err error) {
	if old, err := ReadKey(h.KeyFile()); err == nil {
		// The random part keeps apart two rotations within a second.
		retired = fmt.Sprintf("%s.until-%s-%.4s", h.KeyFile(), time.Now().UTC().Format("20060102T150405Z"), store.NewID())
		if err := writeKey(retired, old.Bytes); err != nil {
			return "", err
		}
	}
	if err := os.Rename(h.NextKeyFile(), h.KeyFile()); err != nil {
		return "", fmt.Errorf("put the new key in its place: %w", err)
	}
	return retired, SyncDir(string(h))
}

func ReadKey(path string) (Key, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return Key{}, fmt.Errorf("read the sealing key: %w", err)
	}
	return decodeKey(string(text), path)
}

// EnsureKey is ReadKey, but makes the file if it is missing.
func EnsureKey(path string) (Key, error) {
	key, err := ReadKey(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return key, err
	}
	key = Key{make([]byte, store.KeySize), path}
	_, _ = rand.Read(key.Bytes)
	return key, writeKey(path, key.Bytes)
}

// writeKey returns once the key would outlast a power cut, since records are about to depend on it.
func writeKey(path string, key []byte) error {
	dir := filepath.Dir(path)
	err := renameio.WriteFile(path, []byte(base64.StdEncoding.EncodeToString(key)+"\n"), 0o600, renameio.WithTempDir(dir), renameio.WithStaticPermissions(0o600))
	if err != nil {
		return fmt.Errorf("write the sealing key: %w", err)
	}
	return SyncDir(dir)
}

// SyncDir makes the names in a folder durable.
func SyncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	defer dir.Close()
	return dir.Sync()
}

func decodeKey(text, origin string) (Key, error) {
	key, err := base64.StdEncoding.DecodeString(strings.TrimSpace(text))
	if err != nil || len(key) != store.KeySize {
		return Key{Origin: origin}, fmt.Errorf("%s must be %d bytes in base64, as from `openssl rand -base64 %[2]d`", origin, store.KeySize)
	}
	return Key{key, origin}, nil
}
