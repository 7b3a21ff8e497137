package home

import (
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/torq-env/torq/store"
)

const keyFile = "secret.key"

// Key returns the sealing key: $TORQ_SECRET_KEY, or the key file, which is made along with the database.
func (h Home) Key() ([]byte, error) {
	if text := os.Getenv("TORQ_SECRET_KEY"); text != "" {
		return decodeKey(text, "TORQ_SECRET_KEY")
	}
	text, err := os.ReadFile(h.path(keyFile))
	if err == nil {
		return decodeKey(string(text), h.path(keyFile))
	} else if !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("read the sealing key: %w", err)
	}
	if _, err := os.Stat(h.Database()); err == nil {
		return nil, fmt.Errorf("the key that seals %s is missing; restore %s, or set TORQ_SECRET_KEY", h.Database(), h.path(keyFile))
	}
	key := make([]byte, store.KeySize)
	_, _ = rand.Read(key)
	return key, h.writePrivate(keyFile, []byte(base64.StdEncoding.EncodeToString(key)+"\n"))
}

func decodeKey(text, origin string) ([]byte, error) {
	key, err := base64.StdEncoding.DecodeString(strings.TrimSpace(text))
	if err != nil || len(key) != store.KeySize {
		return nil, fmt.Errorf("%s must be %d bytes in base64, as from `openssl rand -base64 %[2]d`", origin, store.KeySize)
	}
	return key, nil
}
