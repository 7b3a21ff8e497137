package engine

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/torq-env/torq/store"
)

// A thing's version is the number of its edits: its audit entries, or an environment's revisions. An edit that names
// the version it was made from, in Caller.Version, is refused once there is a newer one.

// StaleError is an ErrStale. It says what the edit would have undone.
type StaleError struct {
	// What names the thing, as in `the user "dana"`.
	What string
	// Edits are the newest of those that came first, newest first.
	Edits []Edit
}

// Edit says who changed what. By is empty for torq itself.
type Edit struct {
	At          time.Time
	By, Summary string
}

const maxEditsShown = 10

// Unwrap returns ErrStale.
func (e *StaleError) Unwrap() error { return ErrStale }

func (e *StaleError) Error() string {
	text := e.What + " has changed since it was read, so nothing was done; read it again"
	for _, edit := range e.Edits {
		text += fmt.Sprintf("\n%s, by %s: %s", edit.At.Format(time.RFC3339), cmp.Or(edit.By, "torq"), edit.Summary)
	}
	return text
}

// checkVersion fails if the caller has seen another version than the present one. last returns the newest edits.
func (c Caller) checkVersion(what string, present int, last func(count int) ([]Edit, error)) error {
	seen, unreadable := strconv.Atoi(c.Version)
	if c.Version == "" || unreadable == nil && seen == present {
		return nil
	}
	edits, err := last(min(max(present-seen, 1), maxEditsShown))
	return cmp.Or[error](err, &StaleError{what, edits})
}

// editable is a kind of thing that admins edit, with the audit log's actions that change one.
type editable struct {
	noun    string
	actions []string
}

var (
	editableUser       = editable{"user", []string{"user_created", "user_changed", "user_removed", "role_granted", "role_revoked"}}
	editableRoles      = editable{"list of members", editableUser.actions}
	editableSpace      = editable{"space", []string{"space_changed"}}
	editableAgent      = editable{"agent", []string{"agent_created", "agent_changed", "agent_token_replaced", "agent_removed"}}
	editableParameter  = editable{"parameter", []string{"parameter_set", "parameter_removed"}}
	editableCredential = editable{"credential", []string{"credential_set", "credential_removed"}}
	editableRepository = editable{"repository", []string{"repository_added", "repository_changed", "repository_removed"}}
	editableBlueprint  = editable{"blueprint", []string{"blueprint_changed"}}
)

// subject is one thing that is edited. With no name, it is all of its kind in a space.
type subject struct {
	editable
	name string
}

func (k editable) named(name string) subject { return subject{k, name} }

func (s subject) edits(space string) store.Edits {
	return store.Edits{Space: space, Actions: s.actions, Target: s.name}
}

func (s subject) version(tx *store.Tx, space string) (string, error) {
	count, err := tx.CountEdits(s.edits(space))
	return strconv.Itoa(count), err
}

func (s subject) checkVersion(tx *store.Tx, caller Caller) error {
	if caller.Version == "" {
		return nil
	}
	present, err := tx.CountEdits(s.edits(caller.Space))
	if err != nil {
		return err
	}
	what := "the " + s.noun
	if s.name != "" {
		what += " " + strconv.Quote(s.name)
	}
	return caller.checkVersion(what, present, func(count int) (edits []Edit, err error) {
		entries, err := tx.LastEdits(s.edits(caller.Space), count)
		for _, entry := range entries {
			summary := strings.ReplaceAll(entry.Action, "_", " ")
			if s.name == "" {
				summary += ", " + entry.Target
			}
			edits = append(edits, Edit{entry.At, entry.Actor, strings.TrimSuffix(summary+": "+entry.Detail, ": ")})
		}
		return edits, err
	})
}

// edit is administer for a thing that has a version, and returns its new one. What do notes goes into the audit log.
func (e *Engine) edit(ctx context.Context, caller Caller, of subject, did auditedAction, do func(*store.Tx, *differences) error) (version string, err error) {
	err = e.writeAsAdmin(ctx, caller, func(tx *store.Tx) (err error) {
		var noted differences
		if err := of.checkVersion(tx, caller); err != nil {
			return err
		} else if err := do(tx, &noted); err != nil {
			return err
		}
		entry := auditedAction{did.action, cmp.Or(did.target, of.name), cmp.Or(strings.Join(noted, "; "), did.detail)}
		if err := e.audit(tx, caller, entry); err != nil {
			return err
		}
		version, err = of.version(tx, caller.Space)
		return err
	})
	return version, err
}

// remove is edit for the end of a thing.
func (e *Engine) remove(ctx context.Context, caller Caller, of subject, did auditedAction, do func(*store.Tx) error) error {
	_, err := e.edit(ctx, caller, of, did, func(tx *store.Tx, _ *differences) error { return do(tx) })
	return err
}

// differences say, for the audit log, what an edit changed.
type differences []string

func (d *differences) note(what, before, after string) {
	switch before {
	case after:
	case "":
		*d = append(*d, what+": "+after)
	default:
		*d = append(*d, what+": "+before+" → "+cmp.Or(after, "none"))
	}
}

// noteUnseen is for a value that the log must not hold.
func (d *differences) noteUnseen(what, before, after string) {
	switch {
	case before == after:
	case before == "":
		*d = append(*d, what+" set")
	case after == "":
		*d = append(*d, what+" removed")
	default:
		*d = append(*d, what+" replaced")
	}
}

// Version has the id too, since a later environment may take the name.
func (e Environment) Version() string { return fmt.Sprint(e.ID, ".", e.Revision) }

// checkRevision is the guard of an environment. A caller who names it by its id may give the revision alone.
func checkRevision(tx *store.Tx, caller Caller, env *store.Environment) error {
	caller.Version = strings.TrimPrefix(caller.Version, env.ID+".")
	return caller.checkVersion(env.Name, env.Revision, func(count int) (edits []Edit, err error) {
		revisions, err := tx.Revisions(env.ID)
		for i := len(revisions) - 1; i >= 0 && len(edits) < count; i-- {
			edits = append(edits, Edit{revisions[i].At, revisions[i].By, fmt.Sprintf("revision %d: %s", revisions[i].Number, revisions[i].Summary)})
		}
		return edits, err
	})
}

// withVersions makes the views of stored things, which each have a version.
func withVersions[S, V any](tx *store.Tx, stored []S, err error, view func(*store.Tx, S) (V, error)) ([]V, error) {
	views := make([]V, len(stored))
	for i := 0; i < len(stored) && err == nil; i++ {
		views[i], err = view(tx, stored[i])
	}
	return views, err
}
