package settings

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/a-h/templ"

	"github.com/torq-env/torq/api/status"
	"github.com/torq-env/torq/blueprint"
	"github.com/torq-env/torq/engine"
	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/spaces"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/web/internal/site"
	"github.com/torq-env/torq/web/internal/ui"
)

func credentials(e *engine.Engine) section {
	return section{
		name: "credentials", title: "Credentials", icon: "lock", reader: access.Viewer, add: "New credential",
		about:   "Cloud identities that a grain can ask for. Their secrets are never shown.",
		list:    searchable(asCaller(e.Spaces.Credentials), "credential", credentialName, credentialList),
		editors: editors{"new": newCredential, "edit": editCredential},
		actions: actions{"remove": func(r *site.Request, name string) error {
			return r.Engine.Spaces.RemoveCredential(r.Context(), r.Caller, name)
		}},
	}
}

// valuePrefix begins the field of each of a cloud's values.
const valuePrefix = "values."

type credentialType struct {
	name, label string
	values      []credentialValue
}

type credentialValue struct {
	name, label, hint string
	shape             valueShape
}

// valueShape has the function that draws a value. One that is secret is never shown.
type valueShape struct {
	shown  func(name, label, hint string, preset ...string) control
	secret func(name, label, hint string) control
}

var (
	shownLine, shownText   = valueShape{shown: line}, valueShape{shown: lines}
	secretLine, secretText = valueShape{secret: masked}, valueShape{secret: secretLines}
)

var credentialTypes = []credentialType{
	{"aws", "AWS", []credentialValue{
		{"role-arn", "Role ARN", "A role that trusts this server needs no keys.", shownLine},
		{"access-key-id", "Access key ID", "", secretLine}, {"secret-access-key", "Secret access key", "", secretLine},
		{"session-token", "Session token", "A new access key takes the old one's token away.", secretLine}, {"region", "Region", "", shownLine},
	}},
	{"azure", "Azure", []credentialValue{
		{"tenant-id", "Tenant ID", "", shownLine}, {"subscription-id", "Subscription ID", "", shownLine},
		{"client-id", "Client ID", "", shownLine}, {"client-secret", "Client secret", "", secretLine},
	}},
	{"gcp", "Google Cloud", []credentialValue{{"key", "Service account key", "The JSON file's text.", secretText}, {"project", "Project", "", shownLine}}},
	{"kubernetes", "Kubernetes", []credentialValue{
		{"kubeconfig", "Kubeconfig", "What kubectl config view --flatten --minify prints.", secretText},
		{"context", "Context", "The kubeconfig's current one, if this is empty.", shownLine},
		{"server", "Server", "In place of a kubeconfig, give the cluster's https:// address and a token.", shownLine},
		{"token", "Token", "", secretLine}, {"ca-cert", "CA certificate", "In PEM, or that in base64.", shownText},
		{"namespace", "Namespace", "For grains that name none.", shownLine},
	}},
	{"generic", "Generic", nil},
}

func credentialName(c spaces.Credential) string { return c.Name }

func credentialTypeNamed(name string) (credentialType, error) {
	if at := slices.IndexFunc(credentialTypes, func(kind credentialType) bool { return kind.name == name }); at >= 0 {
		return credentialTypes[at], nil
	}
	return credentialType{}, status.Errorf(http.StatusNotFound, "there is no type of credential %q", name)
}

func (kind credentialType) fields(present spaces.Credential) []control {
	fields := []control{line("description", "Description", "", present.Description)}
	stored := ui.Options(present.Secrets...)
	for _, value := range kind.values {
		at := slices.Index(present.Secrets, value.name)
		switch {
		case value.shape.secret == nil:
			fields = append(fields, value.shape.shown(valuePrefix+value.name, value.label, value.hint, present.Settings[value.name]))
		case at < 0:
			fields = append(fields, value.shape.secret(valuePrefix+value.name, value.label, value.hint))
		default:
			fields, stored[at].Label = append(fields, value.shape.secret(valuePrefix+value.name, value.label, keepHint+" "+value.hint)), value.label
		}
	}
	if kind.values == nil {
		hint := "NAME=VALUE, one on each line, as in a .env file."
		if present.Name != "" {
			hint += " Those that you leave out stay as they are."
		}
		fields = append(fields, secretLines("variables", "Environment variables", hint))
	}
	return append(fields, removable("Take away", stored))
}

func newCredential(r *site.Request) (editor, error) {
	kind, err := credentialTypeNamed(cmp.Or(r.Query("type"), credentialTypes[0].name))
	tabs := func(ui.Form) templ.Component { return credentialTabs(kind.name) }
	fields := append([]control{tabs, required("name", "Name", "")}, kind.fields(spaces.Credential{})...)
	return editor{title: "New credential", fields: fields, save: func() (*secret, error) {
		return nil, kind.save(r, spaces.CredentialChange{Name: r.Line("name"), New: true}, nil)
	}}, err
}

func editCredential(r *site.Request) (editor, error) {
	all, err := r.Engine.Spaces.Credentials(r.Context(), r.Caller)
	present, err := findNamed(r, all, err, credentialName)
	if err != nil {
		return editor{}, err
	}
	kind, err := credentialTypeNamed(present.Type)
	fields := append(kind.fields(present), note("Runs from now on get the new values."))
	return editor{title: "Change " + present.Name, fields: fields, version: present.Version, save: func() (*secret, error) {
		return nil, kind.save(r, spaces.CredentialChange{Name: present.Name}, present.Secrets)
	}}, err
}

// save keeps the stored secrets that were neither given anew nor taken away.
func (kind credentialType) save(r *site.Request, change spaces.CredentialChange, stored []string) (err error) {
	if change.Values, err = parseVariables(r.Text("variables")); err != nil {
		return err
	}
	for _, value := range kind.values {
		if text := strings.TrimSpace(r.Text(valuePrefix + value.name)); text != "" {
			change.Values[value.name] = text
		}
	}
	dropped := site.Checked(r.PostForm["clear"])
	// These belong to the old access key.
	if change.Values["access-key-id"] != "" && kind.name == "aws" {
		dropped = append(dropped, "secret-access-key", "session-token")
	}
	change.Keep = slices.DeleteFunc(slices.Clone(stored), func(name string) bool {
		_, given := change.Values[name]
		return given || slices.Contains(dropped, name)
	})
	change.Type, change.Description = kind.name, r.Line("description")
	_, err = r.Engine.Spaces.SetCredential(r.Context(), r.Caller, change)
	return err
}

var lineOfMistake = regexp.MustCompile(`^\.env:(\d+): `)

// parseVariables parses a .env text. Its errors never quote the text, since what looks like a name may be a secret.
func parseVariables(text string) (map[string]string, error) {
	parsed, err := blueprint.ParseInputs(".env", []byte(text))
	if err != nil {
		where := "the environment variables"
		if match := lineOfMistake.FindStringSubmatch(err.Error()); match != nil {
			where = "line " + match[1] + " of " + where
		}
		return nil, status.Errorf(http.StatusBadRequest,
			"%s cannot be read; write NAME=VALUE on each line, close every quote, and give each name once", where)
	}
	values := map[string]string{}
	for name, value := range parsed {
		values[name] = grain.Value{JSON: value}.Text()
	}
	return values, nil
}
