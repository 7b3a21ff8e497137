package engine

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/torq-env/torq/store"
)

// fingerprint digests the caller's key, and what they asked for under it. With no key, both are empty.
func (l Launch) fingerprint(caller Caller) (key, request string) {
	if l.IdempotencyKey == "" {
		return "", ""
	}
	// An input that is not JSON is refused later.
	asked, _ := json.Marshal(l)
	return fmt.Sprintf("%x", sha256.Sum256([]byte(caller.Name+"\n"+l.IdempotencyKey))), fmt.Sprintf("%x", sha256.Sum256(asked))
}

// findEarlier returns the id of the environment that this launch has made already, or "".
func (l Launch) findEarlier(tx *store.Tx, caller Caller) (string, error) {
	key, request := l.fingerprint(caller)
	if key == "" {
		return "", nil
	}
	id, first, err := tx.LaunchedWith(caller.Space, key)
	if errors.Is(err, store.ErrNotFound) {
		return "", nil
	} else if err == nil && first.Request != request {
		return "", failure(ErrRefused, "this Idempotency-Key launched %s, from another request; send a new key", id)
	}
	return id, err
}
