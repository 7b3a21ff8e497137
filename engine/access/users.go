package access

import (
	"cmp"
	"context"
	"errors"
	"net/mail"
	"slices"
	"strings"
	"time"

	"github.com/torq-env/torq/engine/event"
	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/engine/internal/validate"
	"github.com/torq-env/torq/store"
)

const maxEmail, maxGroups = 254, 100

// User is somebody who signs in with a password. Users belong to the account, so only an admin of all spaces manages them.
type User struct {
	Name, Email string
	Groups      []string
	// Roles are by space, with those of the user's groups.
	Roles     map[string]Role
	CreatedAt time.Time
	Version   string
}

// UserChange says what to set of a user. What is nil stays.
type UserChange struct {
	Password, Email *string
	Groups          *[]string
	// Role is the user's own in all spaces, and may be empty.
	Role *Role
}

func (s *Service) Users(ctx context.Context, caller Caller) ([]User, error) {
	return ReadAs(ctx, s.DB, caller.In(AllSpaces), Admin, func(tx *store.Tx) ([]User, error) {
		stored, err := tx.Users()
		return MapViews(tx, stored, err, readUserView)
	})
}

func (s *Service) User(ctx context.Context, caller Caller, name string) (User, error) {
	return ReadAs(ctx, s.DB, caller.In(AllSpaces), Admin, func(tx *store.Tx) (User, error) {
		stored, err := findUser(tx, name)
		if err != nil {
			return User{}, err
		}
		return readUserView(tx, stored)
	})
}

func readUserView(tx *store.Tx, user store.User) (User, error) {
	version, err := editableUser.Named(user.Name).Version(tx, AllSpaces)
	return userView(user, version), err
}

// CreateUser adds a user. The details must have a password.
func (s *Service) CreateUser(ctx context.Context, caller Caller, name string, details UserChange) (User, error) {
	details.Password = cmp.Or(details.Password, new(string))
	return s.saveUser(ctx, caller, "user_created", name, details, func(tx *store.Tx, password store.PasswordHash) error {
		if err := validate.Name("a user", name); err != nil {
			return err
		} else if err := s.reserveCallerName(tx, AllSpaces, name); err != nil {
			return err
		}
		return tx.AddUser(name, password, s.DB.Now())
	})
}

// ChangeUser changes a user, from their next request on. A new password ends their sign-ins.
func (s *Service) ChangeUser(ctx context.Context, caller Caller, name string, change UserChange) (User, error) {
	return s.saveUser(ctx, caller, "user_changed", name, change, func(tx *store.Tx, password store.PasswordHash) error {
		if _, err := findUser(tx, name); err != nil || change.Password == nil {
			return err
		}
		return tx.SetPassword(name, password, "")
	})
}

// saveUser calls begin to create or find the user and set the password, and then applies the rest of the change.
func (s *Service) saveUser(ctx context.Context, caller Caller, action, name string, change UserChange,
	begin func(*store.Tx, store.PasswordHash) error,
) (user User, err error) {
	caller = caller.In(AllSpaces)
	var password store.PasswordHash
	err = cmp.Or(caller.Need(Admin), change.check())
	if err == nil && change.Password != nil {
		password, err = hashPassword(ctx, "password", *change.Password)
	}
	if err != nil {
		return user, err
	}
	var saved store.User
	version, err := s.DB.Edit(ctx, caller, editableUser.Change(action, name), func(tx *store.Tx, diff *Diff) error {
		if err := begin(tx, password); err != nil {
			return err
		} else if change.Password != nil {
			*diff = append(*diff, "password set")
		}
		before, err := tx.User(name)
		if err != nil {
			return err
		} else if err := change.apply(tx, name); err != nil {
			return err
		}
		saved, err = tx.User(name)
		diff.Note("email", before.Email, saved.Email)
		diff.Note("groups", strings.Join(before.Groups, ", "), strings.Join(saved.Groups, ", "))
		diff.Note("role in all spaces", string(highestRoles(before.Grants)[AllSpaces]), string(highestRoles(saved.Grants)[AllSpaces]))
		return cmp.Or(err, s.checkAdminRemains(tx))
	})
	return userView(saved, version), err
}

func (c UserChange) check() (err error) {
	if c.Email != nil && *c.Email != "" {
		if parsed, bad := mail.ParseAddress(*c.Email); bad != nil || parsed.Address != *c.Email || len(*c.Email) > maxEmail {
			err = fault.Field("email", "%.300q is not an email address; write one like dana@example.com", *c.Email)
		}
	}
	if c.Role != nil && *c.Role != "" {
		err = errors.Join(err, checkRole(*c.Role))
	}
	if c.Groups == nil {
		return err
	} else if len(*c.Groups) > maxGroups {
		return errors.Join(err, fault.Field("groups", "a user may be in %d groups at most", maxGroups))
	}
	for _, group := range *c.Groups {
		err = errors.Join(err, fault.InField("groups", validate.Name("a group", group)))
	}
	return err
}

func (c UserChange) apply(tx *store.Tx, name string) (err error) {
	if c.Email != nil {
		err = setEmail(tx, name, *c.Email)
	}
	if c.Groups != nil && err == nil {
		err = tx.SetGroups(name, *c.Groups)
	}
	if c.Role != nil && err == nil {
		err = tx.SetGrant(store.Grant{User: name, Space: AllSpaces, Role: string(*c.Role)})
	}
	return err
}

// setEmail refuses an email that another caller has, since an approval may name its approver by email.
func setEmail(tx *store.Tx, name, email string) error {
	users, usersErr := tx.UsersKnownAs(email)
	tokens, err := tx.Tokens()
	if err := errors.Join(usersErr, err); err != nil {
		return err
	}
	taken := slices.ContainsFunc(users, func(user string) bool { return user != name }) ||
		slices.ContainsFunc(tokens, func(token Token) bool { return strings.EqualFold(token.Name, email) })
	if taken && email != "" {
		return fault.Taken("email", "%s stands for another user or a token already; give another email", email)
	}
	return tx.SetEmail(name, email)
}

func userView(user store.User, version string) User {
	return User{user.Name, user.Email, user.Groups, highestRoles(user.Grants), user.CreatedAt, version}
}

func findUser(tx *store.Tx, name string) (store.User, error) {
	user, err := tx.User(name)
	return user, NotFound(err, "user", name, "user")
}

// UserRemoval is what the removal of a user affects.
type UserRemoval struct {
	// Tokens are revoked: those that the user made, and those that such tokens made.
	Tokens []Token
	// Environments are their live ones, which pass to the admins.
	Environments []NameInSpace
	// Agents are those whose token the user was shown. They stay, since revoking one would stop its runs.
	Agents []NameInSpace
	// Version is that of the user's record, by which the removal notices a later edit.
	Version string
}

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
			filter := store.EditFilter{Space: space, Actions: []string{"agent_created", "agent_token_replaced"}, Target: agent.Name}
			last, lastErr := tx.LastEdits(filter, 1)
			err = errors.Join(err, lastErr)
			if len(last) > 0 && last[0].Actor == user.Name && !last[0].At.Before(user.CreatedAt) {
				created = append(created, NameInSpace{Space: space, Name: agent.Name})
			}
		}
	}
	return created, err
}

// RemoveUser removes a user with their roles and sign-ins, revokes the tokens that they created, and hands their
// environments to the admins.
func (s *Service) RemoveUser(ctx context.Context, caller Caller, name string) error {
	var removal UserRemoval
	err := s.DB.Remove(ctx, caller.In(AllSpaces), editableUser.Change("user_removed", name), func(tx *store.Tx) error {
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
