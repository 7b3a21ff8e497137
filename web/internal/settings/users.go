package settings

import (
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/a-h/templ"

	"github.com/torq-env/torq/engine"
	"github.com/torq-env/torq/web/internal/site"
)

func users() section {
	return section{
		name: "users", title: "Users", icon: "user", reader: engine.Admin, ofAccount: true, add: "New user",
		about: "Everybody who signs in with a password, to any space.",
		list: func(r *site.Request) (templ.Component, error) {
			all, err := r.Engine.Users(r.Context(), r.Caller)
			return userList(all), err
		},
		editors: editors{"new": newUser, "edit": editUser},
		actions: actions{"remove": func(r *site.Request, name string) error { return r.Engine.RemoveUser(r.Context(), r.Caller, name) }},
	}
}

func userFields(present engine.User) []control {
	return []control{line("email", "Email", "", present.Email), line("groups", "Groups", "With commas between them.", strings.Join(present.Groups, ", "))}
}

func userChange(r *site.Request) engine.UserChange {
	return engine.UserChange{Password: new(r.PostFormValue("password")), Email: new(typed(r, "email")), Groups: new(typedList(r, "groups"))}
}

func newUser(r *site.Request) (editor, error) {
	fields := slices.Concat([]control{required("name", "Name", ""), masked("password", "Password", "")},
		userFields(engine.User{}), []control{roleChoice("Role in "+r.Caller.Space, engine.Member)})
	return editor{"New user", fields, func() (*secret, error) {
		role := engine.Role(typed(r, "role"))
		// Checked first, so that a refused form has made no user.
		if !role.Includes(engine.Viewer) {
			return nil, site.Refuse(http.StatusBadRequest, "choose a role")
		}
		user, err := r.Engine.CreateUser(r.Context(), r.Caller, typed(r, "name"), userChange(r))
		if err != nil {
			return nil, err
		}
		return nil, r.Engine.SetGrant(r.Context(), r.Caller, engine.Grant{User: user.Name, Role: role})
	}}, nil
}

func editUser(r *site.Request) (editor, error) {
	all, err := r.Engine.Users(r.Context(), r.Caller)
	present, err := subject(r, all, err, func(user engine.User) string { return user.Name })
	fields := append(userFields(present), masked("password", "New password", "Leave it empty to keep the present one. A new one signs them out everywhere."))
	return editor{"Change " + present.Name, fields, func() (*secret, error) {
		change := userChange(r)
		if *change.Password == "" {
			change.Password = nil
		}
		_, err := r.Engine.ChangeUser(r.Context(), r.Caller, present.Name, change)
		return nil, err
	}}, err
}

func rolesOf(user engine.User) (texts []string) {
	for _, space := range slices.Sorted(maps.Keys(user.Roles)) {
		texts = append(texts, string(user.Roles[space])+" in "+strings.Replace(space, engine.AllSpaces, "all spaces", 1))
	}
	return texts
}
