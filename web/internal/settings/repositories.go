package settings

import (
	"slices"

	"github.com/torq-env/torq/engine"
	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/catalog"
	"github.com/torq-env/torq/web/internal/site"
	"github.com/torq-env/torq/web/internal/ui"
)

func repositories(e *engine.Engine) section {
	return section{
		name: "repositories", title: "Repositories", icon: "branch", reader: access.Viewer, add: "Connect a repository",
		about:   "The catalog is the folder blueprints/ of each of these.",
		list:    searchable(asCaller(e.Catalog.Repositories), "repository", repositoryName, repositoryList),
		editors: editors{"new": newRepository, "edit": editRepository},
		actions: actions{
			"remove": func(r *site.Request, name string) error {
				return r.Engine.Catalog.RemoveRepository(r.Context(), r.Caller, name)
			},
			"sync": func(r *site.Request, name string) error {
				_, err := r.Engine.Catalog.SyncRepository(r.Context(), r.Caller, name)
				return err
			},
		},
	}
}

func repositoryName(repository catalog.Repository) string { return repository.Name }

// settingLabels name the settings that a form never shows again.
var settingLabels = map[string]string{
	"token": "Access token", "ssh_key": "SSH private key", "known_hosts": "Known hosts", "username": "User name for the token",
	"ca_cert": "Certificate of a private CA",
}

func connectionFields(present catalog.Repository) []control {
	unseen := func(draw func(name, label, hint string) control, name, hint string) control {
		if slices.Contains(present.Settings, name) {
			hint = keepHint
		}
		return draw(name, settingLabels[name], hint)
	}
	plain := func(name, label, hint string) control { return lines(name, label, hint) }
	branchHint := "Empty follows the repository's default branch."
	if present.Branch != "" && present.AskedBranch == "" {
		branchHint = "Empty follows the repository's default branch, which is " + present.Branch + " at its present address."
	}
	var stored []ui.Option
	for _, name := range present.Settings {
		if label := settingLabels[name]; label != "" {
			stored = append(stored, ui.Option{Value: name, Label: label})
		}
	}
	return []control{
		required("url", "Address", "Such as https://git.example.com/team/infra.git or git@git.example.com:team/infra.git", present.URL),
		line("branch", "Branch", branchHint, present.AskedBranch),
		unseen(masked, "token", "For a private repository over HTTPS."),
		folded("SSH, and other settings",
			unseen(secretLines, "ssh_key", ""),
			unseen(plain, "known_hosts", "Without these, the key that the host first shows is trusted from then on."),
			unseen(func(name, label, hint string) control { return line(name, label, hint) }, "username", ""),
			unseen(plain, "ca_cert", "In PEM."),
			checkbox("insecure_http", "Send the token over plain HTTP", "Anybody on the network between can read it.",
				ticked(present.InsecureHTTP)...),
			masked("webhook_secret", "Secret of the push webhook", "A new repository is given one, unless you choose it.")),
		removable("Take away", stored),
	}
}

func connection(r *site.Request, name string) catalog.Connection {
	return catalog.Connection{Name: name, URL: r.Line("url"), Branch: r.Line("branch"), Secrets: catalog.RepositorySecrets{
		Username: r.Line("username"), Token: r.Line("token"), SSHKey: r.Text("ssh_key"), KnownHosts: r.Text("known_hosts"),
		CACert: r.Text("ca_cert"), WebhookSecret: r.Line("webhook_secret"), InsecureHTTP: r.Line("insecure_http") == "true",
	}}
}

func newRepository(r *site.Request) (editor, error) {
	fields := append([]control{required("name", "Name", "What blueprints call it, as a store.")}, connectionFields(catalog.Repository{})...)
	return editor{title: "Connect a repository", fields: fields, save: func() (*secret, error) {
		added, err := r.Engine.Catalog.AddRepository(r.Context(), r.Caller, connection(r, r.Line("name")))
		if err != nil || added.WebhookSecret == "" {
			return nil, err
		}
		return &secret{
			title: added.Name + " is connected, with " + ui.Count(added.Blueprints, "blueprint"), value: added.WebhookSecret,
			advice:  "torq syncs it every few minutes. To sync at every push, give your git host a webhook with that secret, and this address:",
			example: r.Origin() + "/api/v1" + r.Path("repositories", added.Name, "push"),
		}, nil
	}}, nil
}

func editRepository(r *site.Request) (editor, error) {
	all, err := r.Engine.Catalog.Repositories(r.Context(), r.Caller)
	present, err := findNamed(r, all, err, repositoryName)
	fields := append(connectionFields(present), note("Credentials do not follow a repository to another host."))
	return editor{title: "Change " + present.Name, fields: fields, version: present.Version, save: func() (*secret, error) {
		to := connection(r, present.Name)
		// The form shows these, so they are saved as it has them.
		to.Clear = append(site.Checked(r.PostForm["clear"]), "branch", "insecure_http")
		_, err := r.Engine.Catalog.ChangeRepository(r.Context(), r.Caller, to)
		return nil, err
	}}, err
}
