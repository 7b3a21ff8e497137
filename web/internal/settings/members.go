package settings

import (
	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/web/internal/site"
)

func members() section {
	return section{
		name: "members", title: "Members", icon: "layers", reader: access.Admin, add: "Give a role",
		about:   "The users and groups that have a role in this space.",
		list:    searchable(listMembers, "member", func(m member) string { return m.User + m.Group }, memberList),
		editors: editors{"new": newMember, "edit": editMember},
		actions: actions{"remove": func(r *site.Request, name string) error {
			return r.Engine.Access.SetGrant(r.Context(), scopedCaller(r), grantOf(r, name, ""))
		}},
	}
}

// member is a grant, in a space or in all of them.
type member struct {
	access.Grant
	space, version string
}

func (m member) row() row {
	return row{section: "members", name: m.User + m.Group, version: m.version, allSpaces: m.space == access.AllSpaces, group: m.Group != ""}
}

func listMembers(r *site.Request) (all []member, _ error) {
	spaces := []string{r.Caller.Space}
	if isAccountAdmin(r.Caller) {
		spaces = append(spaces, access.AllSpaces)
	}
	for _, space := range spaces {
		grants, err := r.Engine.Access.Grants(r.Context(), r.Caller.In(space))
		if err != nil {
			return nil, err
		}
		for _, given := range grants.Items {
			all = append(all, member{given, space, grants.Version})
		}
	}
	return all, nil
}

func newMember(r *site.Request) (editor, error) {
	fields := []control{
		radios("kind", "To a", "", "user", "user", "group"), required("name", "Name", ""),
		roleChoice("Role", access.Member), scopeChoice(r),
	}
	return editor{title: "Give a role", fields: fields, save: func() (*secret, error) {
		return nil, r.Engine.Access.AddGrant(r.Context(), scopedCaller(r), grantOf(r, r.Line("name"), r.Line("role")))
	}}, nil
}

func editMember(r *site.Request) (editor, error) {
	all, err := r.Engine.Access.Grants(r.Context(), scopedCaller(r))
	nameOf := func(given access.Grant) string {
		if r.FormValue("kind") == "group" {
			return given.Group
		}
		return given.User
	}
	present, err := findNamed(r, all.Items, err, nameOf)
	fields := []control{roleChoice("Role", present.Role)}
	return editor{title: "The role of " + nameOf(present), fields: fields, version: all.Version, save: func() (*secret, error) {
		return nil, r.Engine.Access.SetGrant(r.Context(), scopedCaller(r), grantOf(r, nameOf(present), r.Line("role")))
	}}, err
}

func grantOf(r *site.Request, name, role string) access.Grant {
	given := access.Grant{User: name, Role: access.Role(role)}
	if r.FormValue("kind") == "group" {
		given.User, given.Group = "", name
	}
	return given
}
