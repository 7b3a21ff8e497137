package access

import (
	"context"
	"errors"
	"slices"

	"github.com/torq-env/torq/engine/event"
	"github.com/torq-env/torq/store"
)

// UserRemoval is what the removal of a user affects.
type UserRemoval struct {
	// Tokens are revoked: those that the user made, and those that such tokens made.
	Tokens []Token
	// Environments are their live ones, which pass to the admins.
	Environments []NameInSpace
	// Agents are those whose token the user was shown. They stay, since revoking one would stop its runs.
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

func agentsCreatedBy(tx *store.Tx, user store.User) (created []NameInSpace, err error) {
	spaces, err := tx.Spaces()
	for _, space := range spaces {
		agents, agentsErr := tx.Agents(space)
		err = errors.Join(err, agentsErr)
		for _, agent := range agents {
			last, lastErr := tx.LastEdits(store.EditFilter{Space: space, Actions: []string{"agent_created", "agent_token_replaced"}, Target: agent.Name}, 1)
			err = errors.Join(err, lastErr)
			if len(last) > 0 && last[0].Actor == user.Name && !last[0].At.Before(user.CreatedAt) {
				created = append(created, NameInSpace{Space: space, Name: agent.Name})
			}
		}
	}
	return created, err
}

// RemoveUser removes a user with their roles and sign-ins, revokes the tokens that they made, and hands their environments to the admins.
func (s *Service) RemoveUser(ctx context.Context, caller Caller, name string) error {
	var removal UserRemoval
	action := AuditAction{Action: "user_removed"}
	err := s.DB.Remove(ctx, caller.In(AllSpaces), editableUser.Named(name), action, func(tx *store.Tx) error {
		user, err := findUser(tx, name)
		if err != nil {
			return err
		} else if removal, err = removalOf(tx, user); err != nil {
			return err
		}
		return s.removeUser(tx, caller, user, removal)
	})
	for _, owned := range removal.Environments {
		s.Changes.Publish(owned.ID)
	}
	return err
}

func (s *Service) removeUser(tx *store.Tx, caller Caller, user store.User, removal UserRemoval) error {
	for _, token := range removal.Tokens {
		if err := s.revoke(tx, caller, token, "its maker, "+user.Name+", was removed"); err != nil {
			return err
		}
	}
	// A space's own admins cannot read the account's audit entries, so each space gets one too.
	revoked := AuditAction{"role_revoked", user.Name, "the user was removed"}
	for _, grant := range user.Grants {
		if grant.User == "" || grant.Space == AllSpaces {
			continue
		} else if err := s.DB.audit(tx, caller.In(grant.Space), revoked); err != nil {
			return err
		}
	}
	for _, owned := range removal.Environments {
		ev := event.Event{Tx: tx, Env: &store.Environment{ID: owned.ID, Space: owned.Space, Name: owned.Name}, Now: s.DB.Now()}
		if err := ev.Record(caller.Name, "handed_over", "", "to the admins, since "+user.Name+" was removed"); err != nil {
			return err
		}
	}
	if err := tx.HandOverToAdmins(user.ID, AdminName); err != nil {
		return err
	} else if err := stopSharingWith(tx, asCaller(user)); err != nil {
		return err
	} else if err := tx.RemoveUser(user.Name); err != nil {
		return err
	}
	return s.checkAdminRemains(tx)
}
