package engine

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/torq-env/torq/store"
)

const (
	linkLife        = 2 * time.Minute
	linkSessionLife = 12 * time.Hour
)

// Session is the secret of a browser or of a sign-in link. It acts as the token behind it, and for no longer. It is no token
// itself, because a browser sends its cookies to every port of a host.
type Session struct {
	Secret    string
	ExpiresAt time.Time
}

// StartSession is SignIn for a browser: it returns a session in place of the token.
func (e *Engine) StartSession(ctx context.Context, name, password, from string) (Session, error) {
	token, err := e.SignIn(ctx, name, password, from)
	if err != nil {
		return Session{}, err
	}
	return e.addSession(ctx, store.PasswordSession, token.Secret, token.ExpiresAt)
}

// CreateSignInLink returns a short-lived secret that RedeemSignInLink takes once.
func (e *Engine) CreateSignInLink(ctx context.Context, token string) (Session, error) {
	return e.addSession(ctx, store.SignInLink, token, e.now().Add(linkLife))
}

func (e *Engine) addSession(ctx context.Context, kind store.SessionKind, token string, expiresAt time.Time) (Session, error) {
	session := Session{rand.Text(), expiresAt}
	err := e.store.Write(ctx, func(tx *store.Tx) error {
		if _, err := e.validToken(tx, token); err != nil {
			return err
		}
		return tx.AddSession(kind, session.Secret, token, e.now(), expiresAt)
	})
	if err != nil {
		return Session{}, err
	}
	return session, nil
}

// RedeemSignInLink starts a session as the token that made the link. from is as for SignIn.
func (e *Engine) RedeemSignInLink(ctx context.Context, link, from string) (Session, error) {
	session := Session{rand.Text(), e.now().Add(linkSessionLife)}
	err := e.store.Write(ctx, func(tx *store.Tx) error {
		if err := tx.RedeemLink(link, session.Secret, e.now(), session.ExpiresAt); err != nil {
			return err
		}
		token, err := e.sessionToken(tx, session.Secret)
		if err != nil {
			return err
		}
		return e.auditUser(tx, token.Name, "signed_in", "by a link, from "+peerNetwork(from))
	})
	if errors.Is(err, ErrUnknownCaller) {
		return Session{}, failure(ErrUnknownCaller, "this link has been used, or has expired; run `torq open` for a new one")
	} else if err != nil {
		return Session{}, err
	}
	return session, nil
}

// AuthenticateSession is Authenticate for a session's secret.
func (e *Engine) AuthenticateSession(ctx context.Context, secret string) (caller Caller, err error) {
	err = e.store.Read(ctx, func(tx *store.Tx) error {
		token, err := e.sessionToken(tx, secret)
		if err == nil {
			caller, err = holderOf(tx, token)
		}
		return err
	})
	return caller, err
}

// EndSession signs a browser out. A token that made its link stays good.
func (e *Engine) EndSession(ctx context.Context, secret string) error {
	return e.store.Write(ctx, func(tx *store.Tx) error {
		token, err := e.sessionToken(tx, secret)
		if err != nil {
			return err
		}
		return errors.Join(tx.EndSession(secret), e.auditUser(tx, token.Name, "signed_out", ""))
	})
}

func (e *Engine) sessionToken(tx *store.Tx, secret string) (Token, error) {
	token, err := tx.SessionToken(secret, e.now())
	if errors.Is(err, store.ErrNotFound) || err == nil && e.hasExpired(token) {
		err = failure(ErrUnknownCaller, "the session has ended; sign in again")
	}
	return token, err
}
