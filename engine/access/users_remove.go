package access

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/torq-env/torq/engine/event"
	"github.com/torq-env/torq/store"
)

// UserRemoval is what goes with a user's removal.
type UserRemoval struct {
	// Tokens are revoked: those that the user made, and those that such tokens made.
	Tokens []Token
	// Environments are their live ones, which pass to the admins.
	Environments []NameInSpace
	// Agents have a token that the user was shown. Those stay, since to revoke one would stop its runs.
	Agents []NameInSpace
	// Version is the user's.
	Version string
}

// NameInSpace names something of any space.
type NameInSpace = store.NameInSpace

// UserRemoval says what RemoveUser would do.
func (s *Service) UserRemoval(ctx context.Context, caller Caller, name string) (UserRemoval, error) {
	return ReadAs(ctx, s.DB, caller.In(AllSpaces), Admin, func(tx *store.Tx) (UserRemoval, error) {
		user, err := findUser(tx, name)
		if err != nil {
			return UserRemoval{}, err
		}
		return removalOf(tx, user)
	})
}

func removalOf(tx *store.Tx, user store.User) (removal UserRemoval, err error) {
	var tokensErr, holdingsErr, agentsErr error
	removal.Tokens, tokensErr = tx.Tokens()
	removal.Tokens = slices.DeleteFunc(removal.Tokens, func(token Token) bool { return token.MakerID != user.ID })
	removal.Environments, holdingsErr = tx.EnvironmentsOwnedBy(user.ID)
	removal.Agents, agentsErr = agentsCreatedBy(tx, user)
	removal.Version, err = editableUser.Named(user.Name).Version(tx, AllSpaces)
	return removal, errors.Join(tokensErr, holdingsErr, agentsErr, err)
}

func agentsCreatedBy(tx *store.Tx, user store.User) (made []NameInSpace, err error) {
	spaces, err := tx.Spaces()
	for _, space := range spaces {
		agents, agentsErr := tx.Agents(space)
		err = errors.Join(err, agentsErr)
		for _, agent := range agents {
			last, lastErr := tx.LastEdits(store.EditFilter{Space: space, Actions: []string{"agent_created", "agent_token_replaced"}, Target: agent.Name}, 1)
			if err = errors.Join(err, lastErr); len(last) > 0 && last[0].Actor == user.Name && !last[0].At.Before(user.CreatedAt) {
				made = append(made, NameInSpace{Space: space, Name: agent.Name})
			}
		}
	}
	return made, err
}

// RemoveUser removes a user with their roles and sign-ins, revokes the tokens that they made, and hands their environments to the admins.
func (s *Service) RemoveUser(ctx context.Context, caller Caller, name string) error {
	var removal UserRemoval
	err := s.DB.Remove(ctx, caller.In(AllSpaces), editableUser.Named(name), AuditAction{Action: "user_removed"}, func(tx *store.Tx) error {
		user, err := findUser(tx, name)
		if err == nil {
			removal, err = removalOf(tx, user)
		}
		if err != nil {
			return err
		}
		for _, token := range removal.Tokens {
			err = errors.Join(err, s.revoke(tx, caller, token, "its maker, "+name+", was removed"))
		}
		// A space's own admins cannot read the account's entry.
		for _, grant := range user.Grants {
			if grant.User != "" && grant.Space != AllSpaces {
				err = errors.Join(err, s.DB.audit(tx, caller.In(grant.Space), AuditAction{"role_revoked", name, "the user was removed"}))
			}
		}
		for _, held := range removal.Environments {
			ev := event.Event{Tx: tx, Env: &store.Environment{ID: held.ID, Space: held.Space, Name: held.Name}, Now: s.DB.Now()}
			err = errors.Join(err, ev.Record(caller.Name, "handed_over", "", "to the admins, since "+name+" was removed"))
		}
		err = errors.Join(err, tx.HandOverToAdmins(user.ID, AdminName), stopSharingWith(tx, asCaller(user)), tx.RemoveUser(name))
		return cmp.Or(err, s.checkAdminRemains(tx))
	})
	for _, held := range removal.Environments {
		s.Changes.Publish(held.ID)
	}
	return err
}
