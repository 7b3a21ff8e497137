package envcmd

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/torq-env/torq/api/client"
	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/cmd/torq/internal/cli"
	"github.com/torq-env/torq/cmd/torq/internal/view"
)

func stateCommand(a *cli.App) *cobra.Command {
	var list bool
	var printed, restored string
	var cmd *cobra.Command
	cmd = a.Connected("state ENV GRAIN", "Print, list or restore a grain's state", `
  torq env state demo database > terraform.tfstate
  torq env state demo database --list
  torq env state demo database --restore 4`,
		func(ctx context.Context, args []string) error {
			env, grain := args[0], args[1]
			switch prints, restores := cmd.Flags().Changed("version"), cmd.Flags().Changed("restore"); {
			case list && (prints || restores) || prints && restores:
				return cli.Usagef("give only one of --list, --version and --restore")
			case list:
				versions, err := a.API.StateVersions(ctx, env, grain)
				if err != nil {
					return err
				}
				return a.Show(versions, func(w io.Writer) { view.StateVersions(w, versions) })
			case restores:
				return restoreState(ctx, a, env, grain, restored)
			}
			state, err := fetchState(ctx, a.API, env, grain, printed)
			if err != nil {
				return err
			}
			return a.PrintJSON(state)
		})
	cmd.Long = cmd.Short + `. It holds secrets in clear, so the history records who read it.
For a module with its own remote backend, this is the copy that torq took after its last run.
For a grain that does not run Terraform, such as a Helm release, it is torq's list of what the grain made.

A state that arrives after its run was given up on is kept as a recovery version. Restoring one starts no run,
and is refused if it would lose track of a resource. The next run pushes it to a backend that is empty or behind it.`
	cmd.Flags().BoolVar(&list, "list", false, "list its versions, and what only recovery versions know")
	cmd.Flags().StringVar(&printed, "version", currentVersion, "print version `N`")
	cmd.Flags().StringVar(&restored, "restore", "", "make version `N` the grain's state; with \"current\", only have it pushed to the backend")
	return cmd
}

const currentVersion = "current"

func fetchState(ctx context.Context, api *client.Client, env, grain, version string) (json.RawMessage, error) {
	if version == currentVersion {
		return api.State(ctx, env, grain)
	}
	number, err := versionNumber(ctx, api, env, grain, version)
	if err != nil {
		return nil, err
	}
	return api.StateAt(ctx, env, grain, number)
}

func restoreState(ctx context.Context, a *cli.App, ref, grain, version string) error {
	number, err := versionNumber(ctx, a.API, ref, grain, version)
	if err != nil {
		return err
	}
	env, err := a.API.RestoreState(ctx, ref, grain, number)
	if err != nil {
		return err
	}
	return a.Show(env, func(w io.Writer) {
		fmt.Fprintf(w, "The next run of %s starts from version %d of its state.\n", view.Plain(grain), number)
		view.Next(w, cli.Program(), env)
	})
}

func versionNumber(ctx context.Context, api *client.Client, env, grain, version string) (int, error) {
	if number, err := strconv.Atoi(version); err == nil {
		return number, nil
	} else if version != currentVersion {
		return 0, cli.Usagef("%q is not a version; give a number from --list, or %s", version, currentVersion)
	}
	versions, err := api.StateVersions(ctx, env, grain)
	if err != nil {
		return 0, err
	} else if at := slices.IndexFunc(versions, func(v wire.StateVersion) bool { return v.Current }); at >= 0 {
		return versions[at].Version, nil
	}
	return 0, fmt.Errorf("%s has no current state; --list shows any others", grain)
}
