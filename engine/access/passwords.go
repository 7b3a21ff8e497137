package access

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"unicode/utf8"

	"golang.org/x/crypto/argon2"

	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/store"
)

const (
	minPassword, maxPassword = 8, 1024
	// A hash keeps the costs that it was made with, so these may be raised.
	hashPasses, hashMemoryKiB = 2, 19 << 10
	hashSize                  = 32
)

// hashSlots bounds the memory and the processors that a flood of sign-ins can take from the process.
var hashSlots = make(chan struct{}, 2)

// unsetPassword has a fresh salt and no key, so it matches nothing, and takes as long as any to say so.
func unsetPassword() store.PasswordHash {
	return store.PasswordHash{Salt: []byte(rand.Text()), Passes: hashPasses, MemoryKiB: hashMemoryKiB}
}

// deriveKey is slow, and so is never called in a transaction.
func deriveKey(ctx context.Context, password string, how store.PasswordHash) ([]byte, error) {
	select {
	case hashSlots <- struct{}{}:
		defer func() { <-hashSlots }()
		return argon2.IDKey([]byte(password), how.Salt, how.Passes, how.MemoryKiB, 1, hashSize), nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func hashPassword(ctx context.Context, field, password string) (hash store.PasswordHash, err error) {
	if utf8.RuneCountInString(password) < minPassword || len(password) > maxPassword {
		return hash, fault.Field(field, "a password must have at least %d characters, and at most %d bytes", minPassword, maxPassword)
	}
	hash = unsetPassword()
	hash.Key, err = deriveKey(ctx, password, hash)
	return hash, err
}

func checkPassword(ctx context.Context, password string, hash store.PasswordHash) (bool, error) {
	if len(password) > maxPassword {
		return false, nil
	}
	key, err := deriveKey(ctx, password, hash)
	return err == nil && subtle.ConstantTimeCompare(key, hash.Key) == 1, err
}
