package settings

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/a-h/templ"

	"github.com/torq-env/torq/engine"
	"github.com/torq-env/torq/web/internal/site"
	"github.com/torq-env/torq/web/internal/ui"
)

func credentials() section {
	return section{
		name: "credentials", title: "Credentials", icon: "lock", reader: engine.Viewer, add: "New credential",
		about: "Cloud identities that a grain can ask for. Their values are never shown.",
		list: func(r *site.Request) (templ.Component, error) {
			all, err := r.Engine.Credentials(r.Context(), r.Caller)
			return credentialList(all), err
		},
		editors: editors{"new": newCredential, "edit": editCredential},
		actions: actions{"remove": func(r *site.Request, name string) error {
			return r.Engine.RemoveCredential(r.Context(), r.Caller, name)
		}},
	}
}

// valuePrefix begins the field of each of a cloud's values.
const valuePrefix = "values."

type credentialType struct {
	name, label string
	fields      []control
}

var credentialTypes = []credentialType{
	{"aws", "AWS", []control{
		line(valuePrefix+"role-arn", "Role ARN", "A role that trusts this server needs no keys."),
		masked(valuePrefix+"access-key-id", "Access key ID", ""), masked(valuePrefix+"secret-access-key", "Secret access key", ""),
		masked(valuePrefix+"session-token", "Session token", ""), line(valuePrefix+"region", "Region", ""),
	}},
	{"azure", "Azure", []control{
		line(valuePrefix+"tenant-id", "Tenant ID", ""), line(valuePrefix+"subscription-id", "Subscription ID", ""),
		line(valuePrefix+"client-id", "Client ID", ""), masked(valuePrefix+"client-secret", "Client secret", ""),
	}},
	{"gcp", "Google Cloud", []control{secretLines(valuePrefix+"key", "Service account key", "The JSON file's text."), line(valuePrefix+"project", "Project", "")}},
	{"generic", "Generic", []control{secretLines("variables", "Environment variables", "NAME=VALUE, one on each line.")}},
}

func credentialTypeNamed(name string) (credentialType, error) {
	if at := slices.IndexFunc(credentialTypes, func(kind credentialType) bool { return kind.name == name }); at >= 0 {
		return credentialTypes[at], nil
	}
	return credentialType{}, site.Refuse(http.StatusNotFound, "there is no type of credential %q", name)
}

func newCredential(r *site.Request) (editor, error) {
	kind, err := credentialTypeNamed(cmp.Or(r.URL.Query().Get("type"), credentialTypes[0].name))
	tabs := func(ui.Form) templ.Component { return credentialTabs(kind.name) }
	fields := append([]control{tabs, required("name", "Name", ""), line("description", "Description", "")}, kind.fields...)
	return editor{"New credential", fields, func() (*secret, error) {
		name := typed(r, "name")
		all, err := r.Engine.Credentials(r.Context(), r.Caller)
		if err != nil {
			return nil, err
		} else if slices.ContainsFunc(all, func(c engine.Credential) bool { return c.Name == name }) {
			return nil, site.Refuse(http.StatusConflict, "there is a credential %q already; replace that, or choose another name", name)
		}
		return nil, setCredential(r, name, kind.name)
	}}, err
}

func editCredential(r *site.Request) (editor, error) {
	all, err := r.Engine.Credentials(r.Context(), r.Caller)
	present, err := subject(r, all, err, func(c engine.Credential) string { return c.Name })
	if err != nil {
		return editor{}, err
	}
	kind, err := credentialTypeNamed(present.Type)
	fields := append([]control{note("Give every value again. Runs from now on get the new ones."), line("description", "Description", "", present.Description)}, kind.fields...)
	return editor{"Replace " + present.Name, fields, func() (*secret, error) { return nil, setCredential(r, present.Name, kind.name) }}, err
}

func setCredential(r *site.Request, name, kind string) error {
	values := map[string]string{}
	for field := range r.PostForm {
		if key, isValue := strings.CutPrefix(field, valuePrefix); isValue && typed(r, field) != "" {
			values[key] = strings.TrimSpace(typedText(r, field))
		}
	}
	for i, text := range strings.Split(typedText(r, "variables"), "\n") {
		if variable, value, found := strings.Cut(text, "="); found {
			values[strings.TrimSpace(variable)] = value
		} else if strings.TrimSpace(text) != "" {
			// The line is not echoed, since it may be a secret that lost its name.
			return site.Refuse(http.StatusBadRequest, "line %d of the variables is not NAME=VALUE", i+1)
		}
	}
	_, err := r.Engine.SetCredential(r.Context(), r.Caller, engine.CredentialChange{Name: name, Type: kind, Description: typed(r, "description"), Values: values})
	return err
}
