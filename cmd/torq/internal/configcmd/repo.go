// Package configcmd has the commands for what a space is configured with: repo, param, credential and webhook.
package configcmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"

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
		func(ctx context.Context, api *client.Client, _ []string) error {
			repositories, err := api.Repositories(ctx)
			if err != nil {
				return err
			}
			return cli.Show(a, repositories, func(w io.Writer) { printRepositories(w, repositories) })
		})
}

func printRepositories(w io.Writer, repositories []wire.Repository) {
	if len(repositories) == 0 {
		fmt.Fprintf(w, "No repositories. `%s repo add NAME URL` connects one.\n", cli.Program())
		return
	}
	view.Repositories(w, repositories, time.Now())
}

func repositorySyncCommand(a *cli.App) *cobra.Command {
	return a.Connected("sync [NAME]", "Bring the catalog up to date with one repository, or with all", `
  torq repo sync infra`,
		func(ctx context.Context, api *client.Client, args []string) error {
			names := slices.Clone(args)
			if len(args) == 0 {
				repositories, err := api.Repositories(ctx)
				if err != nil {
					return err
				}
				for _, repository := range repositories {
					names = append(names, repository.Name)
				}
			}
			synced, failures := []wire.Repository{}, error(nil)
			for _, name := range names {
				repository, err := api.SyncRepository(ctx, name)
				if failures = errors.Join(failures, err); err == nil {
					synced = append(synced, repository)
				}
			}
			if len(synced) == 0 && failures != nil {
				return failures
			}
			return errors.Join(cli.Show(a, synced, func(w io.Writer) { printRepositories(w, synced) }), failures)
		})
}

func repositoryRemoveCommand(a *cli.App) *cobra.Command {
	return a.Connected("remove NAME", "Disconnect a repository; its environments live on", `
  torq repo remove infra`,
		func(ctx context.Context, api *client.Client, args []string) error {
			if err := api.RemoveRepository(ctx, args[0]); err != nil {
				return err
			}
			return cli.Show(a, map[string]string{"removed": args[0]}, func(w io.Writer) {
				fmt.Fprintf(w, "Removed %s. What was launched from it can still be ended.\n", view.Plain(args[0]))
			})
		})
}
