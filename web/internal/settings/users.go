package settings

import (
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/a-h/templ"

	"github.com/torq-env/torq/api/status"
	"github.com/torq-env/torq/engine"
	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/web/internal/site"
	"github.com/torq-env/torq/web/internal/ui"
)

func users(e *engine.Engine) section {
	return section{
		name: "users", title: "Users", icon: "user", reader: access.Admin, ofAccount: true, add: "New user",
		about:   "Everybody who signs in with a password, to any space.",
		list:    searchable(asCaller(e.Access.Users), "user", func(user access.User) string { return user.Name + " " + user.Email }, userList),
		editors: editors{"new": newUser, "edit": editUser, "remove": removeUser},
	}
}

func userFields(present access.User) []control {
	return []control{
		line("email", "Email", "", present.Email),
		line("groups", "Groups", "With commas between them.", strings.Join(present.Groups, ", ")),
	}
}

func userChange(r *site.Request) access.UserChange {
	return access.UserChange{Password: new(r.PostFormValue("password")), Email: new(r.Line("email")), Groups: new(typedList(r, "groups"))}
}

func newUser(r *site.Request) (editor, error) {
	fields := slices.Concat([]control{required("name", "Name", ""), masked("password", "Password", "")},
		userFields(access.User{}), []control{roleChoice("Role in "+r.Caller.Space, access.Member)})
	return editor{title: "New user", fields: fields, save: func() (*secret, error) {
		role := access.Role(r.Line("role"))
		// Checked first, so that a refused form has made no user.
		if !role.Includes(access.Viewer) {
			return nil, status.Errorf(http.StatusBadRequest, "choose a role")
		}
		user, err := r.Engine.Access.CreateUser(r.Context(), r.Caller, r.Line("name"), userChange(r))
		if err != nil {
			return nil, err
		}
		return nil, r.Engine.Access.SetGrant(r.Context(), r.Caller, access.Grant{User: user.Name, Role: role})
	}}, nil
}

func editUser(r *site.Request) (editor, error) {
	all, err := r.Engine.Access.Users(r.Context(), r.Caller)
	present, err := findNamed(r, all, err, func(user access.User) string { return user.Name })
	fields := append(userFields(present), masked("password", "New password",
		"Leave it empty to keep the present one. A new one signs them out everywhere."))
	return editor{title: "Change " + present.Name, fields: fields, version: present.Version, save: func() (*secret, error) {
		change := userChange(r)
		if *change.Password == "" {
			change.Password = nil
		}
		_, err := r.Engine.Access.ChangeUser(r.Context(), r.Caller, present.Name, change)
		return nil, err
	}}, err
}

func removeUser(r *site.Request) (editor, error) {
	name := r.Query("name")
	removal, err := r.Engine.Access.UserRemoval(r.Context(), r.Caller, name)
	consequences := func(ui.Form) templ.Component { return userRemoval(removal, name == r.Caller.Name) }
	return editor{title: "Remove " + name + "?", fields: []control{consequences}, version: removal.Version, destroy: "Remove", save: func() (*secret, error) {
		return nil, r.Engine.Access.RemoveUser(r.Context(), r.Caller, name)
	}}, err
}

func rolesOf(user access.User) (texts []string) {
	for _, space := range slices.Sorted(maps.Keys(user.Roles)) {
		texts = append(texts, string(user.Roles[space])+" in "+spaceWords(space))
	}
	return texts
}

func spaceWords(space string) string {
	return strings.Replace(space, access.AllSpaces, "all spaces", 1)
}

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
