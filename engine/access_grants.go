package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/torq-env/torq/store"
)

// Grant is the role of a user, or of a group, in the caller's space.
type Grant struct {
	User, Group string
	Role        Role
}

// Grants lists the users and groups that were given a role in the caller's space.
func (e *Engine) Grants(ctx context.Context, caller Caller) ([]Grant, error) {
	stored, err := readAs(ctx, e, caller, Admin, func(tx *store.Tx) ([]store.Grant, error) { return tx.Grants(caller.Space) })
	grants := make([]Grant, len(stored))
	for i, grant := range stored {
		grants[i] = Grant{grant.User, grant.Group, Role(grant.Role)}
	}
	return grants, err
}

// SetGrant replaces a role, or with none takes it away.
func (e *Engine) SetGrant(ctx context.Context, caller Caller, grant Grant) error {
	did := auditedAction{"role_granted", grant.User, string(grant.Role)}
	if grant.Group != "" {
		did.target = "group " + grant.Group
	}
	if grant.Role == "" {
		did.action = "role_revoked"
	}
	return e.administer(ctx, caller, did, func(tx *store.Tx) error {
		if err := checkGrant(tx, caller.Space, grant); err != nil {
			return err
		}
		return tx.SetGrant(store.Grant{User: grant.User, Group: grant.Group, Space: caller.Space, Role: string(grant.Role)})
	})
}

func checkGrant(tx *store.Tx, space string, grant Grant) error {
	switch {
	case (grant.User == "") == (grant.Group == ""):
		return badField("user", "name a user or a group, and not both")
	case grant.Role != "" && grant.Group != "":
		return errors.Join(checkRole(grant.Role), inField("group", checkItemName("a group", grant.Group)))
	case grant.Role != "":
		return cmp.Or(checkRole(grant.Role), checkUser(tx, grant.User))
	}
	// To take away nothing would hide a misspelt name, or a role that comes from elsewhere.
	given, err := tx.Grants(space)
	if err == nil && !slices.ContainsFunc(given, func(g store.Grant) bool { return g.User == grant.User && g.Group == grant.Group }) {
		return failure(ErrNotFound, "%q was given no role in %s; `torq space members` shows who was", grant.User+grant.Group, describeSpace(space))
	}
	return err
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
