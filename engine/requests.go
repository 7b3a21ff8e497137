package engine

import (
	"context"
	"errors"
	"regexp"
	"unicode/utf8"

	"github.com/torq-env/torq/store"
)

// readAs reads for a caller who has the role in their space, which must exist.
func readAs[T any](ctx context.Context, e *Engine, caller Caller, role Role, do func(*store.Tx) (T, error)) (result T, err error) {
	if err := caller.Need(role); err != nil {
		return result, err
	}
	err = e.store.Read(ctx, func(tx *store.Tx) (err error) {
		if err = checkSpace(tx, caller.Space); err == nil {
			result, err = do(tx)
		}
		return err
	})
	return result, err
}

// auditedAction is an entry of the audit log, less who did it, when and where.
type auditedAction struct{ action, target, detail string }

// administer writes for an admin of the caller's space, and audits it.
func (e *Engine) administer(ctx context.Context, caller Caller, did auditedAction, do func(*store.Tx) error) error {
	if err := caller.Need(Admin); err != nil {
		return err
	}
	return e.store.Write(ctx, func(tx *store.Tx) error {
		if err := checkSpace(tx, caller.Space); err != nil {
			return err
		}
		return errors.Join(do(tx), e.audit(tx, caller, did))
	})
}

func (e *Engine) audit(tx *store.Tx, caller Caller, did auditedAction) error {
	return tx.Audit(store.AuditEntry{At: e.now(), Space: caller.Space, Actor: caller.Name, Action: did.action, Target: did.target, Detail: did.detail})
}

func checkSpace(tx *store.Tx, space string) error {
	exists, err := tx.HasSpace(space)
	if err == nil && !exists && space != AllSpaces {
		return failure(ErrNotFound, "there is no space %q; check --space and TORQ_SPACE", space)
	}
	return err
}

// maxItemName is no part of the patterns, since a counted repeat of every letter takes milliseconds to compile.
const maxItemName = 100

var itemName = regexp.MustCompile(`^[\pL\pN_]([\pL\pN_.@+ -]*[\pL\pN_.+-])?$`)

// checkItemName is for what admins name: repositories, agents, tokens and the like.
func checkItemName(what, name string) error {
	if itemName.MatchString(name) && utf8.RuneCountInString(name) <= maxItemName {
		return nil
	}
	return badField("name", "%q cannot be the name of %s; use up to 100 letters, digits, spaces and _ . @ + -, with a letter or digit first", name, what)
}
