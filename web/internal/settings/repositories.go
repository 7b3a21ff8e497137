package settings

import (
	"github.com/a-h/templ"

	"github.com/torq-env/torq/engine"
	"github.com/torq-env/torq/web/internal/site"
	"github.com/torq-env/torq/web/internal/ui"
)

func repositories() section {
	return section{
		name: "repositories", title: "Repositories", icon: "branch", reader: engine.Viewer, add: "Connect a repository",
		about: "The catalog is the folder blueprints/ of each of these.",
		list: func(r *site.Request) (templ.Component, error) {
			all, err := r.Engine.Repositories(r.Context(), r.Caller)
			return repositoryList(all), err
		},
		editors: editors{"new": newRepository, "edit": editRepository},
		actions: actions{
			"remove": func(r *site.Request, name string) error {
				return r.Engine.RemoveRepository(r.Context(), r.Caller, name)
			},
			"sync": func(r *site.Request, name string) error {
				_, err := r.Engine.SyncRepository(r.Context(), r.Caller, name)
				return err
			},
		},
	}
}

func connectionFields(present engine.Repository) []control {
	return []control{
		required("url", "Address", "Such as https://git.example.com/team/infra.git or git@git.example.com:team/infra.git", present.URL),
		line("branch", "Branch", "At first, empty is the repository's default branch.", present.Branch),
		masked("token", "Access token", "For a private repository over HTTPS."),
		folded("SSH, and other settings",
			secretLines("ssh_key", "SSH private key", ""),
			lines("known_hosts", "Known hosts", "Without these, the key that the host first shows is trusted from then on."),
			line("username", "User name for the token", ""),
			lines("ca_cert", "Certificate of a private CA", "In PEM."),
			masked("webhook_secret", "Secret of the push webhook", "A new repository is given one, unless you choose it.")),
	}
}

func connection(r *site.Request, name string) engine.Connection {
	return engine.Connection{Name: name, URL: typed(r, "url"), Branch: typed(r, "branch"), Secrets: engine.RepositorySecrets{
		Username: typed(r, "username"), Token: typed(r, "token"), SSHKey: typedText(r, "ssh_key"),
		KnownHosts: typedText(r, "known_hosts"), CACert: typedText(r, "ca_cert"), WebhookSecret: typed(r, "webhook_secret"),
	}}
}

func newRepository(r *site.Request) (editor, error) {
	fields := append([]control{required("name", "Name", "What blueprints call it, as a store.")}, connectionFields(engine.Repository{})...)
	return editor{"Connect a repository", fields, func() (*secret, error) {
		added, err := r.Engine.AddRepository(r.Context(), r.Caller, connection(r, typed(r, "name")))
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
	all, err := r.Engine.Repositories(r.Context(), r.Caller)
	present, err := subject(r, all, err, func(repository engine.Repository) string { return repository.Name })
	fields := append(connectionFields(present), note("What you leave empty stays as it is, but credentials do not follow a repository to another host."))
	return editor{"Change " + present.Name, fields, func() (*secret, error) {
		to := connection(r, present.Name)
		// A repository that follows its default branch goes on doing so.
		if to.Branch == present.Branch {
			to.Branch = ""
		}
		_, err := r.Engine.ChangeRepository(r.Context(), r.Caller, to)
		return nil, err
	}}, err
}
