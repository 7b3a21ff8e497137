package access

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/engine/internal/validate"
	"github.com/torq-env/torq/store"
)

// Grant is the role of a user, or of a group, in the caller's space.
type Grant struct {
	User, Group string
	Role        Role
}

// Grants are the users and groups that were given a role in a space. They have one version together.
type Grants struct {
	Items   []Grant
	Version string
}

func (s *Service) Grants(ctx context.Context, caller Caller) (Grants, error) {
	return ReadAs(ctx, s.DB, caller, Admin, func(tx *store.Tx) (grants Grants, err error) {
		stored, storedErr := tx.Grants(caller.Space)
		for _, grant := range stored {
			grants.Items = append(grants.Items, Grant{grant.User, grant.Group, Role(grant.Role)})
		}
		grants.Version, err = editableRoles.Named("").Version(tx, caller.Space)
		return grants, cmp.Or(storedErr, err)
	})
}

// SetGrant replaces a role, or with none takes it away.
func (s *Service) SetGrant(ctx context.Context, caller Caller, grant Grant) error {
	return s.saveGrant(ctx, caller, grant, true)
}

// AddGrant gives a role to a user or a group that was given none in the space.
func (s *Service) AddGrant(ctx context.Context, caller Caller, grant Grant) error {
	if err := checkRole(grant.Role); err != nil {
		return cmp.Or(caller.Need(Admin), err)
	}
	return s.saveGrant(ctx, caller, grant, false)
}

func (s *Service) saveGrant(ctx context.Context, caller Caller, grant Grant, mayReplace bool) error {
	action := AuditAction{"role_granted", grant.User, string(grant.Role)}
	if grant.Group != "" {
		action.Target = "group " + grant.Group
	}
	if grant.Role == "" {
		action.Action = "role_revoked"
	}
	_, err := s.DB.Edit(ctx, caller, Change{editableRoles.Named(""), action}, func(tx *store.Tx, diff *Diff) error {
		had, err := grantedRole(tx, caller.Space, grant)
		err = cmp.Or(err, checkGrant(tx, grant))
		switch {
		case err != nil:
			return err
		case had == "" && grant.Role == "":
			// Succeeding here would hide a misspelt name, or a role that comes from a group.
			return fault.New(fault.ErrNotFound, "%q was given no role in %s; `torq space members` shows who was",
				grant.User+grant.Group, describeSpace(caller.Space))
		case had != "" && !mayReplace:
			return fault.New(fault.ErrRefused, "%s already has a role in %s, %s; change that one", action.Target, describeSpace(caller.Space), had)
		case had != "":
			diff.Note("role", had, string(grant.Role))
		}
		err = tx.SetGrant(store.Grant{User: grant.User, Group: grant.Group, Space: caller.Space, Role: string(grant.Role)})
		if err != nil || caller.Space != AllSpaces {
			return err
		}
		return s.checkAdminRemains(tx)
	})
	return err
}

func grantedRole(tx *store.Tx, space string, to Grant) (string, error) {
	given, err := tx.Grants(space)
	if at := slices.IndexFunc(given, func(g store.Grant) bool { return g.User == to.User && g.Group == to.Group }); at >= 0 {
		return given[at].Role, err
	}
	return "", err
}

func checkGrant(tx *store.Tx, grant Grant) error {
	switch {
	case (grant.User == "") == (grant.Group == ""):
		return fault.Field("user", "name a user or a group, and not both")
	case grant.Role == "":
		return nil
	case grant.Group != "":
		return errors.Join(checkRole(grant.Role), fault.InField("group", validate.Name("a group", grant.Group)))
	}
	_, err := findUser(tx, grant.User)
	return cmp.Or(checkRole(grant.Role), err)
}

// checkAdminRemains fails if no admin of all spaces is left. Call it last in any change that may remove one.
func (s *Service) checkAdminRemains(tx *store.Tx) error {
	tokens, err := tx.Tokens()
	isAdmin := func(token Token) bool {
		return token.Space == AllSpaces && Role(token.Role) == Admin && !s.hasExpired(token)
	}
	if err != nil || slices.ContainsFunc(tokens, isAdmin) {
		return err
	}
	users, err := tx.Users()
	if err != nil || slices.ContainsFunc(users, func(user store.User) bool { return highestRoles(user.Grants)[AllSpaces] == Admin }) {
		return err
	}
	return fault.New(fault.ErrRefused, "that would leave no admin of all spaces, and lock everybody out; first give another user or token that role")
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
