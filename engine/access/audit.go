package access

import (
	"context"
	"errors"
	"strings"

	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/engine/paging"
	"github.com/torq-env/torq/store"
)

// AuditEntry says who did what. Its space is AllSpaces for what concerns the account.
type AuditEntry = store.AuditEntry

// AuditFilter chooses entries. The zero value is all of them.
type AuditFilter struct {
	Actor, Action string
	// Search has words that must each be a part of an entry, in any case.
	Search string
	// WithAccount adds the account's changes to a space's entries, for an admin of all spaces. Sign-ins stay out.
	WithAccount bool
}

var accountChanges = []string{
	"user_created", "user_changed", "user_removed", "password_changed", "role_granted", "role_revoked", "token_created", "token_revoked",
	"parameter_set", "parameter_removed", "space_created", "space_removed", "backup_restored", "key_rotated", "issuer_key_rotated",
}

const maxSearchWords = 8

// AuditLog lists the entries of the caller's space, newest first. In AllSpaces that is every entry,
// those of removed spaces too.
func (s *Service) AuditLog(ctx context.Context, caller Caller, filter AuditFilter, cursor string, limit int) (paging.Page[AuditEntry], error) {
	words := strings.Fields(filter.Search)
	chosen := store.AuditFilter{Actor: filter.Actor, Action: filter.Action, Words: words[:min(len(words), maxSearchWords)]}
	if caller.Space != AllSpaces {
		chosen.Space = caller.Space
		if filter.WithAccount && caller.In(AllSpaces).Role() == Admin {
			chosen.AccountActions = accountChanges
		}
	}
	return ReadAs(ctx, s.DB, caller, Admin, func(tx *store.Tx) (page paging.Page[AuditEntry], err error) {
		if err := paging.CheckLimit(limit); err != nil {
			return page, err
		}
		page.Items, page.Next, err = tx.AuditLog(chosen, cursor, limit)
		if errors.Is(err, store.ErrNotFound) {
			err = fault.Field("cursor", "the cursor %q is not from an earlier page", cursor)
		}
		return page, err
	})
}

// AuditAction is the part of an audit entry that says what was done.
type AuditAction struct{ Action, Target, Detail string }

func (db DB) audit(tx *store.Tx, caller Caller, action AuditAction) error {
	return tx.Audit(store.AuditEntry{
		At: db.Now(), Space: caller.Space, Actor: caller.Name, Action: action.Action, Target: action.Target, Detail: action.Detail,
	})
}

func (s *Service) auditUser(tx *store.Tx, name, action, detail string) error {
	return s.DB.audit(tx, Caller{Name: name, Space: AllSpaces}, AuditAction{action, name, detail})
}
