package access

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/store"
)

const (
	linkLife        = 2 * time.Minute
	linkSessionLife = 12 * time.Hour
)

// Session is the secret of a browser or of a sign-in link. It acts as its token, and expires no later. It is not a
// token itself, because a browser sends its cookies to every port of a host.
type Session struct {
	Secret    string
	ExpiresAt time.Time
}

// StartSession is SignIn for a browser: it returns a session in place of the token.
func (s *Service) StartSession(ctx context.Context, name, password, from string) (Session, error) {
	token, err := s.SignIn(ctx, name, password, from)
	if err != nil {
		return Session{}, err
	}
	return s.addSession(ctx, store.PasswordSession, token.Secret, token.ExpiresAt)
}

// CreateSignInLink returns a short-lived secret that RedeemSignInLink takes once.
func (s *Service) CreateSignInLink(ctx context.Context, token string) (Session, error) {
	return s.addSession(ctx, store.SignInLink, token, s.DB.Now().Add(linkLife))
}

func (s *Service) addSession(ctx context.Context, kind store.SessionKind, token string, expiresAt time.Time) (Session, error) {
	return InTx(ctx, s.DB.Write, func(tx *store.Tx) (Session, error) {
		if _, err := s.validToken(tx, token); err != nil {
			return Session{}, err
		}
		session := Session{rand.Text(), expiresAt}
		return session, tx.AddSession(kind, session.Secret, token, s.DB.Now(), expiresAt)
	})
}

// RedeemSignInLink starts a session as the token that made the link. from is as for SignIn.
func (s *Service) RedeemSignInLink(ctx context.Context, link, from string) (Session, error) {
	session := Session{rand.Text(), s.DB.Now().Add(linkSessionLife)}
	err := s.DB.Write(ctx, func(tx *store.Tx) error {
		if err := tx.RedeemLink(link, session.Secret, s.DB.Now(), session.ExpiresAt); err != nil {
			return err
		}
		token, err := s.sessionToken(tx, session.Secret)
		if err != nil {
			return err
		}
		return s.auditUser(tx, token.Name, "signed_in", "by a link, from "+peerNetwork(from))
	})
	if errors.Is(err, fault.ErrUnknownCaller) {
		return Session{}, fault.New(fault.ErrUnknownCaller, "this link has been used, or has expired; run `torq open` for a new one")
	} else if err != nil {
		return Session{}, err
	}
	return session, nil
}

func (s *Service) AuthenticateSession(ctx context.Context, secret string) (Caller, error) {
	return authenticate(ctx, s.DB.Read, s.sessionToken, secret)
}

// EndSession signs a browser out. If the session began with a link, the token that made the link stays valid.
func (s *Service) EndSession(ctx context.Context, secret string) error {
	return s.DB.Write(ctx, func(tx *store.Tx) error {
		token, err := s.sessionToken(tx, secret)
		if err != nil {
			return err
		} else if err := tx.EndSession(secret); err != nil {
			return err
		}
		return s.auditUser(tx, token.Name, "signed_out", "")
	})
}

func (s *Service) sessionToken(tx *store.Tx, secret string) (Token, error) {
	token, err := tx.SessionToken(secret, s.DB.Now())
	if errors.Is(err, store.ErrNotFound) || err == nil && s.hasExpired(token) {
		err = fault.New(fault.ErrUnknownCaller, "the session has ended; sign in again")
	}
	return token, err
}
