package bpcmd

import (
	"context"
	"fmt"
	"io"
	"net/http"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/torq-env/torq/api/client"
	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/cmd/torq/internal/cli"
	"github.com/torq-env/torq/cmd/torq/internal/view"
)

func addRepositoryFlag(flags *pflag.FlagSet, repository *string) {
	flags.StringVarP(repository, "repo", "r", "", "the `REPOSITORY` of the blueprint, where several have its name")
}

// AddOriginFlags adds --repo, --branch and --commit.
func AddOriginFlags(flags *pflag.FlagSet, origin *wire.GetBlueprintParams) {
	addRepositoryFlag(flags, &origin.Repository)
	flags.StringVarP(&origin.Branch, "branch", "b", "", "take the blueprint from this `BRANCH`")
	flags.StringVarP(&origin.Commit, "commit", "c", "", "take the blueprint from this `COMMIT`")
}

// Find looks a blueprint up in the catalog. An unknown name is a usage error.
func Find(ctx context.Context, api *client.Client, name string, origin wire.GetBlueprintParams) (wire.Blueprint, error) {
	found, err := api.Blueprint(ctx, name, origin)
	if cli.HasStatus(err, http.StatusNotFound) {
		err = cli.Usage(err)
	}
	return found, err
}

func listCommand(a *cli.App) *cobra.Command {
	var repository string
	cmd := a.Connected("list", "List the catalog", `
  torq bp list`,
		func(ctx context.Context, _ []string) error {
			blueprints, err := a.API.Blueprints(ctx, wire.ListBlueprintsParams{Repository: repository})
			if err != nil {
				return err
			}
			empty := fmt.Sprintf("The catalog is empty. `%s repo add NAME URL` brings in a repository's blueprints/*.yaml.", cli.Program())
			return cli.ShowList(a, blueprints, empty, view.Catalog)
		})
	cmd.Flags().StringVarP(&repository, "repo", "r", "", "only those of this `REPOSITORY`")
	return cmd
}

func getCommand(a *cli.App) *cobra.Command {
	var origin wire.GetBlueprintParams
	var asWritten bool
	cmd := a.Connected("get NAME", "Show a blueprint of the catalog: its inputs, grains, limits and mistakes", `
  torq bp get web
  torq bp get web --branch next --yaml`,
		func(ctx context.Context, args []string) error {
			found, err := Find(ctx, a.API, args[0], origin)
			if err != nil {
				return err
			}
			return a.Show(found, func(w io.Writer) {
				if asWritten {
					fmt.Fprint(w, view.Plain(found.Text))
					return
				}
				view.Blueprint(w, cli.Program(), found)
			})
		})
	AddOriginFlags(cmd.Flags(), &origin)
	cmd.Flags().BoolVar(&asWritten, "yaml", false, "print its text, with sensitive defaults masked")
	return cmd
}

func policyCommands(a *cli.App) []*cobra.Command {
	publish := policyCommand(a, "publish NAME", "Let members launch a blueprint", `
  torq bp publish web
  torq bp publish web --max-duration 1d --max-environments 10`, new(true))
	unpublish := policyCommand(a, "unpublish NAME", "Leave a blueprint to developers; its environments live on", `
  torq bp unpublish web`, new(false))
	limit := policyCommand(a, "limit NAME", "Set how long a blueprint's environments last, and how many may live", `
  torq bp limit web --default-duration 4h --max-duration 2d --max-environments 10
  torq bp limit web --max-duration ''   # back to the blueprint's own`, nil)
	return []*cobra.Command{publish, unpublish, limit}
}

func policyCommand(a *cli.App, use, short, example string, published *bool) *cobra.Command {
	var repository, defaultDuration, maxDuration string
	var maxEnvironments int
	var cmd *cobra.Command
	cmd = a.Connected(use, short, example, func(ctx context.Context, args []string) error {
		change := wire.BlueprintChange{
			Published: published, DefaultDuration: cli.IfGiven(cmd, "default-duration", &defaultDuration),
			MaxDuration: cli.IfGiven(cmd, "max-duration", &maxDuration), MaxEnvironments: cli.IfGiven(cmd, "max-environments", &maxEnvironments),
		}
		if change == (wire.BlueprintChange{}) {
			return cli.Usagef("give --default-duration, --max-duration or --max-environments")
		}
		changed, err := a.API.ChangeBlueprint(ctx, args[0], wire.ChangeBlueprintParams{Repository: repository}, change)
		if err != nil {
			return err
		}
		return a.Show(changed, func(w io.Writer) { view.Policy(w, changed) })
	})
	flags := cmd.Flags()
	addRepositoryFlag(flags, &repository)
	flags.StringVar(&defaultDuration, "default-duration", "", "the `DURATION` of a launch that names none")
	flags.StringVar(&maxDuration, "max-duration", "", "the longest `DURATION`, extensions included")
	flags.IntVar(&maxEnvironments, "max-environments", 0, "at most this `NUMBER` of live environments, or 0 for any")
	return cmd
}
