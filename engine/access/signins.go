package access

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"
	"unicode/utf8"

	"golang.org/x/crypto/argon2"

	"github.com/torq-env/torq/blueprint"
	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/store"
)

const (
	signInLife = 30 * 24 * time.Hour
	// Within failureWindow, so many failures are allowed for one name from one address, for one name, and from one address.
	failureWindow                               = 15 * time.Minute
	pairFailures, nameFailures, addressFailures = 5, 20, 30
)

// TooManyFailures is a fault.ErrTooManyFailures that says how long to wait.
type TooManyFailures struct{ RetryAfter time.Duration }

func (e *TooManyFailures) Unwrap() error { return fault.ErrTooManyFailures }

func (e *TooManyFailures) Error() string {
	return fmt.Sprintf("too many sign-ins have failed; try again in %s", blueprint.FormatDuration(e.RetryAfter))
}

// SignIn trades a user's password for a token with that user's roles. from is the peer of the
// connection, as in http.Request.RemoteAddr, and never what a header claims.
func (s *Service) SignIn(ctx context.Context, name, password, from string) (NewToken, error) {
	now := s.DB.Now()
	token, secret := Token{Name: name, CreatedBy: name, CreatedAt: now, ExpiresAt: now.Add(signInLife)}, NewSecret()
	wrong := fault.New(fault.ErrUnknownCaller, "the user or the password is wrong")
	err := s.withPassword(ctx, name, password, from, wrong, func(tx *store.Tx) error {
		if err := tx.DropExpiredSignIns(name, now); err != nil {
			return err
		} else if err := tx.AddToken(token, secret); err != nil {
			return err
		}
		return s.auditUser(tx, name, "signed_in", "from "+peerNetwork(from))
	})
	if err != nil {
		return NewToken{}, err
	}
	return NewToken{name, secret, token.ExpiresAt}, nil
}

// SignOut revokes the token of a sign-in.
func (s *Service) SignOut(ctx context.Context, secret string) error {
	name, err := s.signedInUser(ctx, secret, "sign out; an admin can revoke it")
	if err != nil {
		return err
	}
	return s.DB.Write(ctx, func(tx *store.Tx) error {
		if err := tx.EndSignIn(secret); err != nil {
			return err
		}
		return s.auditUser(tx, name, "signed_out", "")
	})
}

// ChangePassword sets the password of the user who is signed in with the secret, and ends their other sign-ins.
func (s *Service) ChangePassword(ctx context.Context, secret, old, replacement, from string) error {
	name, err := s.signedInUser(ctx, secret, "have a password; name the user whose password to set")
	if err != nil {
		return err
	}
	hash, err := hashPassword(ctx, "new_password", replacement)
	if err != nil {
		return err
	}
	return s.withPassword(ctx, name, old, from, fault.Field("old_password", "the present password is wrong"), func(tx *store.Tx) error {
		if err := tx.SetPassword(name, hash, secret); err != nil {
			return err
		}
		return s.auditUser(tx, name, "password_changed", "")
	})
}

// signedInUser names the user who is signed in with the secret. For any other token, the error says what it cannot do.
func (s *Service) signedInUser(ctx context.Context, secret, cannot string) (string, error) {
	token, err := InTx(ctx, s.DB.Read, func(tx *store.Tx) (Token, error) { return s.validToken(tx, secret) })
	if err == nil && token.Role != "" {
		err = fault.New(fault.ErrRefused, "%s is a token and not a user, so it cannot %s", token.Name, cannot)
	}
	return token.Name, err
}

// withPassword runs do if the password is the user's. An unknown user takes the same steps, so timing reveals nothing.
func (s *Service) withPassword(ctx context.Context, name, password, from string, wrong error, do func(*store.Tx) error) error {
	address, hash := peerNetwork(from), unsetPassword()
	err := s.DB.Write(ctx, func(tx *store.Tx) error {
		if stored, err := tx.Password(name); err == nil {
			hash = stored
		} else if !errors.Is(err, store.ErrNotFound) {
			return err
		}
		return s.admitAttempt(tx, name, address)
	})
	if err != nil {
		return err
	}
	right, err := checkPassword(ctx, password, hash)
	if err != nil {
		return err
	}
	err = s.DB.Write(ctx, func(tx *store.Tx) error {
		// The password may have been replaced while it was being checked.
		present, err := tx.Password(name)
		if errors.Is(err, store.ErrNotFound) {
			name = "" // it may be a misplaced password, so it is not recorded
		} else if err != nil {
			return err
		}
		right = right && bytes.Equal(present.Key, hash.Key)
		if !right {
			return s.auditUser(tx, name, "sign_in_failed", "from "+address)
		} else if err := tx.AddKnownAddress(name, address); err != nil {
			return err
		}
		return do(tx)
	})
	if !right {
		return cmp.Or(err, wrong)
	}
	return err
}

// admitAttempt enforces the limits on failed sign-ins. It counts an attempt before the password is checked, so parallel
// guesses gain nothing. Refused attempts are not counted. At an address that the user has signed in from, only the
// failures of that name from that address count.
func (s *Service) admitAttempt(tx *store.Tx, name, address string) error {
	now := s.DB.Now()
	if err := tx.ForgetAttempts(now.Add(-failureWindow)); err != nil {
		return err
	}
	attempts, attemptsErr := tx.Attempts(name, address)
	known, err := tx.IsKnownAddress(name, address)
	if err := errors.Join(attemptsErr, err); err != nil {
		return err
	}
	waitFor := func(allowed int, counts func(store.Attempt) bool) time.Duration {
		counted := slices.DeleteFunc(slices.Clone(attempts), func(a store.Attempt) bool { return !counts(a) })
		if len(counted) < allowed {
			return 0
		}
		return counted[allowed-1].At.Add(failureWindow).Sub(now)
	}
	wait := waitFor(pairFailures, func(a store.Attempt) bool { return a.SameName && a.SameAddress })
	if !known {
		wait = max(wait,
			waitFor(nameFailures, func(a store.Attempt) bool { return a.SameName }),
			waitFor(addressFailures, func(a store.Attempt) bool { return a.SameAddress }))
	}
	if wait > 0 {
		return &TooManyFailures{(wait + time.Second - 1).Truncate(time.Second)}
	}
	return tx.AddAttempt(name, address, now)
}

// peerNetwork drops a peer's port, and widens IPv6 to the /64 that one subscriber can roam in.
func peerNetwork(peer string) string {
	parsed, err := netip.ParseAddrPort(peer)
	if err != nil {
		return peer
	}
	address := parsed.Addr().Unmap()
	if address.Is4() {
		return address.String()
	}
	return netip.PrefixFrom(address, 64).Masked().String()
}

const (
	minPassword, maxPassword = 8, 1024
	// A hash keeps the costs that it was made with, so these may be raised.
	hashPasses, hashMemoryKiB = 2, 19 << 10
	hashSize                  = 32
)

// hashSlots bounds the memory and the processors that a flood of sign-ins can take from the process.
var hashSlots = make(chan struct{}, 2)

// unsetPassword returns a hash with a fresh salt and no key. It matches no password, and takes as long to check as a
// real one.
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
