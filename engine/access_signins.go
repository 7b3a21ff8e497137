package engine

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
	"github.com/torq-env/torq/store"
)

const (
	signInLife = 30 * 24 * time.Hour
	// Within failureWindow, so many failures are allowed for one name from one address, for one name, and from one address.
	failureWindow                               = 15 * time.Minute
	pairFailures, nameFailures, addressFailures = 5, 20, 30
)

// TooManyFailures is the error of a sign-in that was refused before its password was checked.
type TooManyFailures struct{ RetryAfter time.Duration }

func (e *TooManyFailures) Error() string {
	return fmt.Sprintf("too many sign-ins have failed; try again in %s", blueprint.FormatDuration(e.RetryAfter))
}

// SignIn trades a user's password for a token with that user's roles. from is the peer of the
// connection, as in http.Request.RemoteAddr, and never what a header claims.
func (e *Engine) SignIn(ctx context.Context, name, password, from string) (NewToken, error) {
	now := e.now()
	token, secret := Token{Name: name, CreatedBy: name, CreatedAt: now, ExpiresAt: now.Add(signInLife)}, newSecret()
	wrong := failure(ErrUnknownCaller, "the user or the password is wrong")
	err := e.withPassword(ctx, name, password, from, wrong, func(tx *store.Tx) error {
		return errors.Join(tx.DropExpiredSignIns(name, now), tx.AddToken(token, secret), e.auditUser(tx, name, "signed_in", "from "+peerNetwork(from)))
	})
	if err != nil {
		return NewToken{}, err
	}
	return NewToken{name, secret, token.ExpiresAt}, nil
}

// SignOut revokes the token of a sign-in.
func (e *Engine) SignOut(ctx context.Context, secret string) error {
	name, err := e.signedIn(ctx, secret, "sign out; an admin can revoke it")
	if err != nil {
		return err
	}
	return e.store.Write(ctx, func(tx *store.Tx) error {
		return errors.Join(tx.EndSignIn(secret), e.auditUser(tx, name, "signed_out", ""))
	})
}

// ChangePassword is for the user whose sign-in the secret is. It ends their other sign-ins.
func (e *Engine) ChangePassword(ctx context.Context, secret, old, replacement, from string) error {
	name, err := e.signedIn(ctx, secret, "have a password; name the user whose password to set")
	if err != nil {
		return err
	}
	hash, err := hashPassword(ctx, "new_password", replacement)
	if err != nil {
		return err
	}
	return e.withPassword(ctx, name, old, from, badField("old_password", "the present password is wrong"), func(tx *store.Tx) error {
		return errors.Join(tx.SetPassword(name, hash, secret), e.auditUser(tx, name, "password_changed", ""))
	})
}

// signedIn names the user whose sign-in the secret is. Any other token is told what it cannot do.
func (e *Engine) signedIn(ctx context.Context, secret, cannot string) (name string, err error) {
	err = e.store.Read(ctx, func(tx *store.Tx) error {
		token, err := e.validToken(tx, secret)
		if name = token.Name; err == nil && token.Role != "" {
			return failure(ErrRefused, "%s is a token and not a user, so it cannot %s", name, cannot)
		}
		return err
	})
	return name, err
}

// withPassword runs do if the password is the user's. A name that is nobody's takes the same steps.
func (e *Engine) withPassword(ctx context.Context, name, password, from string, wrong error, do func(*store.Tx) error) error {
	address, hash := peerNetwork(from), unsetPassword()
	err := e.store.Write(ctx, func(tx *store.Tx) error {
		if stored, err := tx.Password(name); err == nil {
			hash = stored
		} else if !errors.Is(err, store.ErrNotFound) {
			return err
		}
		return e.admitAttempt(tx, name, address)
	})
	if err != nil {
		return err
	}
	right, err := isPassword(ctx, password, hash)
	if err != nil {
		return err
	}
	err = e.store.Write(ctx, func(tx *store.Tx) error {
		// The password may have been replaced while it was being checked.
		present, err := tx.Password(name)
		if errors.Is(err, store.ErrNotFound) {
			name = "" // it may be a misplaced password, so it is not recorded
		} else if err != nil {
			return err
		}
		if right = right && bytes.Equal(present.Key, hash.Key); !right {
			return e.auditUser(tx, name, "sign_in_failed", "from "+address)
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
func (e *Engine) admitAttempt(tx *store.Tx, name, address string) error {
	now := e.now()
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
