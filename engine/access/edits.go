package access

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/torq-env/torq/engine/fault"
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
func (e *StaleError) Unwrap() error { return fault.ErrStale }

func (e *StaleError) Error() string {
	text := e.What + " has changed since it was read, so nothing was done; read it again"
	for _, edit := range e.Edits {
		text += fmt.Sprintf("\n%s, by %s: %s", edit.At.Format(time.RFC3339), cmp.Or(edit.By, "torq"), edit.Summary)
	}
	return text
}

// CheckVersion fails if the caller has seen another version than the present one. last returns the newest edits.
func (c Caller) CheckVersion(what string, present int, last func(count int) ([]Edit, error)) error {
	seen, unreadable := strconv.Atoi(c.Version)
	if c.Version == "" || unreadable == nil && seen == present {
		return nil
	}
	edits, err := last(min(max(present-seen, 1), maxEditsShown))
	return cmp.Or[error](err, &StaleError{what, edits})
}

// Editable is a kind of thing that admins edit, with the audit log's actions that change one.
type Editable struct {
	Noun    string
	Actions []string
}

var (
	editableUser  = Editable{"user", []string{"user_created", "user_changed", "user_removed", "role_granted", "role_revoked"}}
	editableRoles = Editable{"list of members", editableUser.Actions}
)

// Subject is one thing that is edited. With no name, it is all of its kind in a space.
type Subject struct {
	Editable
	name string
}

func (k Editable) Named(name string) Subject { return Subject{k, name} }

func (s Subject) edits(space string) store.EditFilter {
	return store.EditFilter{Space: space, Actions: s.Actions, Target: s.name}
}

func (s Subject) Version(tx *store.Tx, space string) (string, error) {
	count, err := tx.CountEdits(s.edits(space))
	return strconv.Itoa(count), err
}

func (s Subject) CheckVersion(tx *store.Tx, caller Caller) error {
	if caller.Version == "" {
		return nil
	}
	present, err := tx.CountEdits(s.edits(caller.Space))
	if err != nil {
		return err
	}
	what := "the " + s.Noun
	if s.name != "" {
		what += " " + strconv.Quote(s.name)
	}
	return caller.CheckVersion(what, present, func(count int) (edits []Edit, err error) {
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

// Edit is administer for a thing that has a version, and returns its new one. What do notes goes into the audit log.
func (db DB) Edit(ctx context.Context, caller Caller, of Subject, did AuditAction, do func(*store.Tx, *Diff) error) (version string, err error) {
	err = db.writeAsAdmin(ctx, caller, func(tx *store.Tx) (err error) {
		var noted Diff
		if err := of.CheckVersion(tx, caller); err != nil {
			return err
		} else if err := do(tx, &noted); err != nil {
			return err
		}
		entry := AuditAction{did.Action, cmp.Or(did.Target, of.name), cmp.Or(strings.Join(noted, "; "), did.Detail)}
		if err := db.audit(tx, caller, entry); err != nil {
			return err
		}
		version, err = of.Version(tx, caller.Space)
		return err
	})
	return version, err
}

// Remove is edit for the end of a thing.
func (db DB) Remove(ctx context.Context, caller Caller, of Subject, did AuditAction, do func(*store.Tx) error) error {
	_, err := db.Edit(ctx, caller, of, did, func(tx *store.Tx, _ *Diff) error { return do(tx) })
	return err
}

// Diff say, for the audit log, what an edit changed.
type Diff []string

func (d *Diff) Note(what, before, after string) {
	switch before {
	case after:
	case "":
		*d = append(*d, what+": "+after)
	default:
		*d = append(*d, what+": "+before+" → "+cmp.Or(after, "none"))
	}
}

// NoteSecret is for a value that the log must not hold.
func (d *Diff) NoteSecret(what, before, after string) {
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

// MapViews makes the views of stored things, which each have a version.
func MapViews[S, V any](tx *store.Tx, stored []S, err error, view func(*store.Tx, S) (V, error)) ([]V, error) {
	views := make([]V, len(stored))
	for i := 0; i < len(stored) && err == nil; i++ {
		views[i], err = view(tx, stored[i])
	}
	return views, err
}
