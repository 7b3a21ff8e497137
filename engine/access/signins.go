package access

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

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

// Unwrap returns fault.ErrTooManyFailures.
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
		return errors.Join(tx.DropExpiredSignIns(name, now), tx.AddToken(token, secret), s.auditUser(tx, name, "signed_in", "from "+peerNetwork(from)))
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
		return errors.Join(tx.EndSignIn(secret), s.auditUser(tx, name, "signed_out", ""))
	})
}

// ChangePassword is for the user whose sign-in the secret is. It ends their other sign-ins.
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
		return errors.Join(tx.SetPassword(name, hash, secret), s.auditUser(tx, name, "password_changed", ""))
	})
}

// signedInUser names the user whose sign-in the secret is. Any other token is told what it cannot do.
func (s *Service) signedInUser(ctx context.Context, secret, cannot string) (name string, err error) {
	err = s.DB.Read(ctx, func(tx *store.Tx) error {
		token, err := s.validToken(tx, secret)
		if name = token.Name; err == nil && token.Role != "" {
			return fault.New(fault.ErrRefused, "%s is a token and not a user, so it cannot %s", name, cannot)
		}
		return err
	})
	return name, err
}

// withPassword runs do if the password is the user's. A name that is nobody's takes the same steps.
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
		if right = right && bytes.Equal(present.Key, hash.Key); !right {
			return s.auditUser(tx, name, "sign_in_failed", "from "+address)
		}
		return errors.Join(tx.AddKnownAddress(name, address), do(tx))
	})
	if !right {
		return cmp.Or(err, wrong)
	}
	return err
}

// admitAttempt counts an attempt before it is checked, so that many at once gain nothing. One that it
// refuses is not counted, and strangers elsewhere do not count against an address that the user has used.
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
