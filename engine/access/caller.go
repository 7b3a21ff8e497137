// Package access says who a caller is and what they may do: users, passwords, sign-ins, sessions, tokens and roles. It
// also keeps the audit log, from which the version of every edited thing is counted.
//
// The other packages reach the store through [DB], which checks the caller's role and audits in the same transaction.
package access

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/engine/internal/broadcast"
	"github.com/torq-env/torq/store"
)

type Service struct {
	DB      DB
	Changes *broadcast.Hub

	adminToken string
}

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

// Includes reports whether the role allows all that the other does. It is false where either is no role.
func (r Role) Includes(other Role) bool {
	needed := slices.Index(roles, other)
	return needed >= 0 && slices.Index(roles, r) >= needed
}

// AllSpaces is the space of what concerns the whole account. A role there holds in every space.
const AllSpaces = "*"

// Caller is who asks, and in which space.
type Caller struct {
	// UserID is empty for a token.
	UserID, Name, Email string
	Groups              []string
	// Roles are by space.
	Roles map[string]Role
	Space string
	// Version, if set, is that of the thing which the request changes, as the caller last saw it.
	Version string

	// CreatorID is the id of the user who created the token, directly or through other tokens.
	CreatorID string
}

// ID identifies the caller as an owner. A token is identified by its name, so a new token of that name keeps its
// environments.
func (c Caller) ID() string { return cmp.Or(c.UserID, "token:"+c.Name) }

func (c Caller) Owns(env *store.Environment) bool { return env.OwnerID == c.ID() }

// In returns a copy of the caller that acts in another space.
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
func (c Caller) Need(role Role) error { return c.NeedTo("this", role) }

// NeedTo is Need, with an error that says what needs the role.
func (c Caller) NeedTo(what string, role Role) error {
	has, where := c.Role(), describeSpace(c.Space)
	switch {
	case has.Includes(role):
		return nil
	case has == "" && c.Space == AllSpaces:
		return fault.New(fault.ErrForbidden, "%s needs the role %s in %s, and %s has no such role; ask an admin", what, role, where, c.Name)
	case has == "":
		return fault.New(fault.ErrForbidden, "%s needs the role %s in %s, where %s has none; check --space, or ask an admin",
			what, role, where, c.Name)
	}
	return fault.New(fault.ErrForbidden, "%s needs the role %s in %s, where %s has the role %s; ask an admin", what, role, where, c.Name, has)
}

// IsKnownAs reports whether the text is the caller's name or email.
func (c Caller) IsKnownAs(nameOrEmail string) bool {
	return nameOrEmail == c.Name || c.Email != "" && strings.EqualFold(nameOrEmail, c.Email)
}

func describeSpace(space string) string {
	if space == AllSpaces {
		return "all spaces"
	}
	return fmt.Sprintf("the space %q", space)
}

// NeedOwnerOr fails unless the caller has the role, or is a member who owns the environment or collaborates on it.
func (c Caller) NeedOwnerOr(role Role, env *store.Environment) error {
	if c.Owns(env) || c.collaboratesOn(env) {
		return c.Need(Member)
	}
	return c.NeedTo(DescribeOwner(env)+", so this", role)
}

// DescribeOwner says whom an environment belongs to, for an error message.
func DescribeOwner(env *store.Environment) string {
	if env.OwnerID == "" {
		return env.Name + " belongs to the admins"
	}
	return env.Name + " belongs to " + env.Owner
}

func checkRole(role Role) error {
	if slices.Contains(roles, role) {
		return nil
	}
	return fault.Field("role", "%q is no role; there are viewer, member, developer and admin", role)
}
