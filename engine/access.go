package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/torq-env/torq/store"
)

// Role says what a caller may do. The zero value allows nothing.
type Role string

// The roles. Each includes the one before.
const (
	Viewer    Role = "viewer"
	Member    Role = "member"
	Developer Role = "developer"
	Admin     Role = "admin"
)

var roles = []Role{Viewer, Member, Developer, Admin}

// Includes is false where either is no role.
func (r Role) Includes(other Role) bool {
	needed := slices.Index(roles, other)
	return needed >= 0 && slices.Index(roles, r) >= needed
}

// AllSpaces is the space of what concerns the whole account. A role there holds in every space.
const AllSpaces = "*"

// Caller is who asks, and in which space.
type Caller struct {
	Name, Email string
	Groups      []string
	// Roles are by space.
	Roles map[string]Role
	Space string
}

// In returns the caller as asking in a space.
func (c Caller) In(space string) Caller {
	c.Space = space
	return c
}

// Role is the caller's role in their space.
func (c Caller) Role() Role {
	if own := c.Roles[c.Space]; own.Includes(c.Roles[AllSpaces]) || c.Roles[AllSpaces] == "" {
		return own
	}
	return c.Roles[AllSpaces]
}

// Need fails with ErrForbidden unless the caller has the role in their space.
func (c Caller) Need(role Role) error { return c.needTo("this", role) }

func (c Caller) needTo(what string, role Role) error {
	has, where := c.Role(), describeSpace(c.Space)
	switch {
	case has.Includes(role):
		return nil
	case has == "" && c.Space == AllSpaces:
		return failure(ErrForbidden, "%s needs the role %s in %s, and %s has no such role; ask an admin", what, role, where, c.Name)
	case has == "":
		return failure(ErrForbidden, "%s needs the role %s in %s, where %s has none; check --space, or ask an admin", what, role, where, c.Name)
	}
	return failure(ErrForbidden, "%s needs the role %s in %s, where %s has the role %s; ask an admin", what, role, where, c.Name, has)
}

func (c Caller) isKnownAs(nameOrEmail string) bool {
	return nameOrEmail == c.Name || c.Email != "" && strings.EqualFold(nameOrEmail, c.Email)
}

func describeSpace(space string) string {
	if space == AllSpaces {
		return "all spaces"
	}
	return fmt.Sprintf("the space %q", space)
}

// needOwnerOr passes the environment's owner and collaborators if they are members, and anybody who has the role.
func (c Caller) needOwnerOr(role Role, env *store.Environment) error {
	if env.Owner == c.Name || c.collaboratesOn(env) {
		return c.Need(Member)
	}
	return c.needTo(fmt.Sprintf("%s belongs to %s, so this", env.Name, env.Owner), role)
}

// Authenticate returns whom a token stands for, asking in no space yet.
func (e *Engine) Authenticate(ctx context.Context, secret string) (caller Caller, err error) {
	err = e.store.Peek(ctx, func(tx *store.Tx) error {
		token, err := e.validToken(tx, secret)
		if err == nil {
			caller, err = holderOf(tx, token)
		}
		return err
	})
	return caller, err
}

func holderOf(tx *store.Tx, token Token) (Caller, error) {
	if token.Role != "" {
		return Caller{Name: token.Name, Roles: map[string]Role{token.Space: Role(token.Role)}}, nil
	}
	user, err := tx.User(token.Name)
	return Caller{Name: user.Name, Email: user.Email, Groups: user.Groups, Roles: highestRoles(user.Grants)}, err
}

func (e *Engine) validToken(tx *store.Tx, secret string) (Token, error) {
	token, err := tx.TokenBySecret(secret)
	if errors.Is(err, store.ErrNotFound) {
		err = failure(ErrUnknownCaller, "the token is missing, wrong or revoked; run `torq login`, or set TORQ_TOKEN (the first is in the server's server.json)")
	} else if err == nil && e.hasExpired(token) {
		err = failure(ErrUnknownCaller, "the token expired at %s; run `torq login`, or ask an admin for a new one", token.ExpiresAt.Format(time.RFC3339))
	}
	return token, err
}

func highestRoles(grants []store.Grant) map[string]Role {
	highest := map[string]Role{}
	for _, grant := range grants {
		if !highest[grant.Space].Includes(Role(grant.Role)) {
			highest[grant.Space] = Role(grant.Role)
		}
	}
	return highest
}

func checkRole(role Role) error {
	if slices.Contains(roles, role) {
		return nil
	}
	return badField("role", "%q is no role; there are viewer, member, developer and admin", role)
}
