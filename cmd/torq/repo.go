package main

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
	"github.com/torq-env/torq/cmd/torq/internal/view"
)

func (a *app) repositoryCommand() *cobra.Command {
	return group("repo", "Connect git repositories, whose blueprints become the catalog", `
  torq repo add infra https://git.example.com/team/infra.git --git-token -
  torq repo list`,
		a.repositoryAddCommand(), a.repositorySetCommand(), a.repositoryListCommand(), a.repositorySyncCommand(), a.repositoryRemoveCommand())
}

func (a *app) repositoryListCommand() *cobra.Command {
	return a.connected("list", "List the repositories, and how their last sync went", `
  torq repo list`,
		func(ctx context.Context, api *client.Client, _ []string) error {
			repositories, err := api.Repositories(ctx)
			if err != nil {
				return err
			}
			return show(a, repositories, func(w io.Writer) { printRepositories(w, repositories) })
		})
}

func printRepositories(w io.Writer, repositories []wire.Repository) {
	if len(repositories) == 0 {
		fmt.Fprintf(w, "No repositories. `%s repo add NAME URL` connects one.\n", program())
		return
	}
	view.Repositories(w, repositories, time.Now())
}

func (a *app) repositorySyncCommand() *cobra.Command {
	return a.connected("sync [NAME]", "Bring the catalog up to date with one repository, or with all", `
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
			return errors.Join(show(a, synced, func(w io.Writer) { printRepositories(w, synced) }), failures)
		})
}

func (a *app) repositoryRemoveCommand() *cobra.Command {
	return a.connected("remove NAME", "Disconnect a repository; its environments live on", `
  torq repo remove infra`,
		func(ctx context.Context, api *client.Client, args []string) error {
			if err := api.RemoveRepository(ctx, args[0]); err != nil {
				return err
			}
			return show(a, map[string]string{"removed": args[0]}, func(w io.Writer) {
				fmt.Fprintf(w, "Removed %s. What was launched from it can still be ended.\n", view.Plain(args[0]))
			})
		})
}
