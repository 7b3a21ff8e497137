package site

import (
	"errors"
	"time"

	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/fault"
)

// SignedIn is always true on a page that was added with Handle.
func (r *Request) SignedIn() bool { return r.session != "" }

// SignIn gives the browser a session, in place of any that it had.
func (r *Request) SignIn(session access.Session) error {
	if err := r.endSession(); err != nil {
		return err
	}
	r.setCookie(sessionCookie, session.Secret, max(time.Until(session.ExpiresAt), 0))
	return nil
}

func (r *Request) SignOut() error {
	r.setCookie(sessionCookie, "", -time.Second)
	return r.endSession()
}

func (r *Request) endSession() error {
	if !r.SignedIn() {
		return nil
	}
	if err := r.Engine.Access.EndSession(r.Context(), r.session); !errors.Is(err, fault.ErrUnknownCaller) {
		return err
	}
	return nil
}

// Recheck brings Caller up to date. A stream calls it for each batch, so that it ends with its session.
func (r *Request) Recheck() error {
	caller, err := r.Engine.Access.AuthenticateSession(r.Context(), r.session)
	r.Caller = caller.In(r.Caller.Space)
	return err
}

func (r *Request) authenticate() error {
	secret := r.cookie(sessionCookie)
	if secret == "" {
		return nil
	}
	caller, err := r.Engine.Access.AuthenticateSession(r.Context(), secret)
	if errors.Is(err, fault.ErrUnknownCaller) {
		return nil
	} else if err != nil {
		return err
	}
	if r.spaces, err = r.Engine.Spaces.List(r.Context(), caller); err != nil {
		return err
	}
	r.session, r.Caller = secret, caller.In(r.lastSpace())
	return nil
}

// lastSpace is empty for somebody with no role anywhere.
func (r *Request) lastSpace() string {
	for _, name := range []string{r.cookie(spaceCookie), "default"} {
		if r.hasSpace(name) {
			return name
		}
	}
	if len(r.spaces) == 0 {
		return ""
	}
	return r.spaces[0].Name
}
