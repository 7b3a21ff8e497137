// Package configcmd has the commands for what a space is configured with: repo, param, credential and webhook.
package configcmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/torq-env/torq/api/client"
	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/cmd/torq/internal/cli"
	"github.com/torq-env/torq/cmd/torq/internal/view"
)

func RepositoryCommand(a *cli.App) *cobra.Command {
	return cli.Group("repo", "Connect git repositories, whose blueprints become the catalog", `
  torq repo add infra https://git.example.com/team/infra.git --git-token -
  torq repo list`,
		repositoryAddCommand(a), repositorySetCommand(a), repositoryListCommand(a), repositorySyncCommand(a), repositoryRemoveCommand(a))
}

func repositoryListCommand(a *cli.App) *cobra.Command {
	return a.Connected("list", "List the repositories, and how their last sync went", `
  torq repo list`,
		cli.List(a, (*client.Client).Repositories, noRepositories(), view.Repositories))
}

func noRepositories() string {
	return fmt.Sprintf("No repositories. `%s repo add NAME URL` connects one.", cli.Program())
}

func repositorySyncCommand(a *cli.App) *cobra.Command {
	return a.Connected("sync [NAME]", "Bring the catalog up to date with one repository, or with all", `
  torq repo sync infra`,
		func(ctx context.Context, args []string) error {
			names := slices.Clone(args)
			if len(args) == 0 {
				repositories, err := a.API.Repositories(ctx)
				if err != nil {
					return err
				}
				for _, repository := range repositories {
					names = append(names, repository.Name)
				}
			}
			synced, failures := []wire.Repository{}, error(nil)
			for _, name := range names {
				repository, err := a.API.SyncRepository(ctx, name)
				failures = errors.Join(failures, err)
				if err == nil {
					synced = append(synced, repository)
				}
			}
			if len(synced) == 0 && failures != nil {
				return failures
			}
			return errors.Join(cli.ShowList(a, synced, noRepositories(), view.Repositories), failures)
		})
}

func repositoryRemoveCommand(a *cli.App) *cobra.Command {
	return a.Connected("remove NAME", "Disconnect a repository; its environments live on", `
  torq repo remove infra`,
		func(ctx context.Context, args []string) error {
			if err := a.API.RemoveRepository(ctx, args[0]); err != nil {
				return err
			}
			return a.ShowRemoved(args[0], "Removed %s. What was launched from it can still be ended.", view.Plain(args[0]))
		})
}

// maxKeyFile bounds a key, a list of known hosts, or of certificates.
const maxKeyFile = 1 << 20

// repositoryFlags hold a request whose keys and certificates are still the names of their files.
type repositoryFlags struct{ wire.RepositoryRequest }

func (f *repositoryFlags) addFlags(flags *pflag.FlagSet) {
	flags.StringVarP(&f.Branch, "branch", "b", "", "the `BRANCH` that the catalog follows (default: the repository's own)")
	flags.StringVar(&f.Token, "git-token", "", "the `TOKEN` for HTTPS, or - to read it")
	flags.StringVar(&f.Username, "git-user", "", "the `NAME` that goes with the token, where the host checks it")
	flags.StringVar(&f.CACert, "git-ca-cert", "", "a `FILE` of certificates that vouch for the HTTPS host")
	flags.StringVar(&f.SSHKey, "ssh-key", "", "the `FILE` of a private key for SSH")
	flags.StringVar(&f.KnownHosts, "known-hosts", "", "a `FILE` with the SSH host's keys (default: the first that is seen)")
	flags.StringVar(&f.WebhookSecret, "webhook-secret", "", "the `SECRET` of its push webhook, or - to read it (default: a new one)")
	flags.BoolVar(&f.InsecureHTTP, "git-insecure-http", false, "send the token over plain HTTP, to a host other than this machine")
}

func (f *repositoryFlags) request(ctx context.Context, a *cli.App, name, address string) (wire.RepositoryRequest, error) {
	request := f.RepositoryRequest
	request.Name, request.URL = name, address
	if info, err := os.Stat(address); err == nil && info.IsDir() && a.IsLocal() {
		request.URL, _ = filepath.Abs(address)
	}
	for _, field := range []*string{&request.CACert, &request.SSHKey, &request.KnownHosts} {
		if file := *field; file != "" {
			content, err := cli.ReadFile(file, maxKeyFile)
			*field = string(content)
			if err != nil {
				return request, cli.Usagef("cannot read the file of a key, known hosts or certificates: %w", err)
			}
		}
	}
	var err error
	if request.Token, err = cli.ValueOrStdin(ctx, "--git-token", request.Token); err == nil {
		request.WebhookSecret, err = cli.ValueOrStdin(ctx, "--webhook-secret", request.WebhookSecret)
	}
	request.Token = strings.TrimSpace(request.Token)
	return request, err
}

func repositoryAddCommand(a *cli.App) *cobra.Command {
	var flags repositoryFlags
	cmd := a.Connected("add NAME URL", "Connect a repository, and sync it", `
  torq repo add infra https://git.example.com/team/infra.git --git-token - < token.txt
  torq repo add infra git@git.example.com:team/infra.git --ssh-key deploy-key
  torq repo add infra file:///srv/git/infra`,
		func(ctx context.Context, args []string) error {
			return saveRepository(ctx, a, &flags, args, a.API.AddRepository)
		})
	cmd.Long = cmd.Short + ". Its blueprints/*.yaml join the catalog, and blueprints may name it as a store."
	flags.addFlags(cmd.Flags())
	return cmd
}

func repositorySetCommand(a *cli.App) *cobra.Command {
	var flags repositoryFlags
	var cmd *cobra.Command
	cmd = a.Connected("set NAME [URL]", "Replace a repository's credentials, or change its address or branch", `
  torq repo set infra --git-token - < new-token.txt
  torq repo set infra --branch release
  torq repo set infra --clear branch,token`,
		func(ctx context.Context, args []string) error {
			for i, name := range flags.Clear {
				flags.Clear[i] = strings.ReplaceAll(name, "-", "_")
			}
			if cmd.Flags().Changed("git-insecure-http") && !flags.InsecureHTTP {
				flags.Clear = append(flags.Clear, "insecure_http")
			}
			return saveRepository(ctx, a, &flags, args, a.API.ChangeRepository)
		})
	flags.addFlags(cmd.Flags())
	cmd.Flags().StringSliceVar(&flags.Clear, "clear", nil, "take a `SETTING` away: branch, token, username, ssh-key, known-hosts, ca-cert or insecure-http")
	return cmd
}

func saveRepository(ctx context.Context, a *cli.App, flags *repositoryFlags, args []string,
	save func(context.Context, wire.RepositoryRequest) (wire.Repository, error),
) error {
	request, err := flags.request(ctx, a, args[0], cli.OptionalArg(args, 1))
	if err != nil {
		return err
	}
	repository, err := save(ctx, request)
	if err != nil {
		return err
	}
	return a.Show(repository, func(w io.Writer) { view.Repository(w, cli.Program(), repository) })
}
