package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/torq-env/torq/api/client"
	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/cmd/torq/internal/view"
)

func addRepositoryFlag(flags *pflag.FlagSet, repository *string) {
	flags.StringVarP(repository, "repo", "r", "", "the `REPOSITORY` of the blueprint, where several have its name")
}

func addOriginFlags(flags *pflag.FlagSet, origin *wire.GetBlueprintParams) {
	addRepositoryFlag(flags, &origin.Repository)
	flags.StringVarP(&origin.Branch, "branch", "b", "", "take the blueprint from this `BRANCH`")
	flags.StringVarP(&origin.Commit, "commit", "c", "", "take the blueprint from this `COMMIT`")
}

// findBlueprint counts a name that the catalog lacks as a bad blueprint.
func findBlueprint(ctx context.Context, api *client.Client, name string, origin wire.GetBlueprintParams) (wire.Blueprint, error) {
	found, err := api.Blueprint(ctx, name, origin)
	if refusal := (*client.Error)(nil); errors.As(err, &refusal) && refusal.Status == http.StatusNotFound {
		err = usage(err)
	}
	return found, err
}

func (a *app) blueprintListCommand() *cobra.Command {
	var repository string
	cmd := a.connected("list", "List the catalog", `
  torq bp list`,
		func(ctx context.Context, api *client.Client, _ []string) error {
			blueprints, err := api.Blueprints(ctx, wire.ListBlueprintsParams{Repository: repository})
			if err != nil {
				return err
			}
			return show(a, blueprints, func(w io.Writer) {
				if len(blueprints) == 0 {
					fmt.Fprintf(w, "The catalog is empty. `%s repo add NAME URL` brings in a repository's blueprints/*.yaml.\n", program())
					return
				}
				view.Catalog(w, blueprints)
			})
		})
	cmd.Aliases = []string{"ls"}
	cmd.Flags().StringVarP(&repository, "repo", "r", "", "only those of this `REPOSITORY`")
	return cmd
}

func (a *app) blueprintGetCommand() *cobra.Command {
	var origin wire.GetBlueprintParams
	var asWritten bool
	cmd := a.connected("get NAME", "Show a blueprint of the catalog: its inputs, grains, limits and mistakes", `
  torq bp get web
  torq bp get web --branch next --yaml`,
		func(ctx context.Context, api *client.Client, args []string) error {
			found, err := findBlueprint(ctx, api, args[0], origin)
			if err != nil {
				return err
			}
			return show(a, found, func(w io.Writer) {
				if asWritten {
					fmt.Fprint(w, view.Plain(found.Text))
					return
				}
				view.Blueprint(w, program(), found)
			})
		})
	addOriginFlags(cmd.Flags(), &origin)
	cmd.Flags().BoolVar(&asWritten, "yaml", false, "print its text, with sensitive defaults masked")
	return cmd
}

func (a *app) publishCommand() *cobra.Command {
	return a.policyCommand("publish NAME", "Let members launch a blueprint", `
  torq bp publish web
  torq bp publish web --max-duration 1d --max-environments 10`, new(true))
}

func (a *app) unpublishCommand() *cobra.Command {
	return a.policyCommand("unpublish NAME", "Leave a blueprint to developers; its environments live on", `
  torq bp unpublish web`, new(false))
}

func (a *app) limitCommand() *cobra.Command {
	return a.policyCommand("limit NAME", "Set how long a blueprint's environments last, and how many may live", `
  torq bp limit web --default-duration 4h --max-duration 2d --max-environments 10
  torq bp limit web --max-duration ''   # back to the blueprint's own`, nil)
}

func (a *app) policyCommand(use, short, example string, published *bool) *cobra.Command {
	var repository, usual, longest string
	var most int
	var cmd *cobra.Command
	cmd = a.connected(use, short, example, func(ctx context.Context, api *client.Client, args []string) error {
		change := wire.BlueprintChange{
			Published: published, DefaultDuration: ifGiven(cmd, "default-duration", &usual),
			MaxDuration: ifGiven(cmd, "max-duration", &longest), MaxEnvironments: ifGiven(cmd, "max-environments", &most),
		}
		if change == (wire.BlueprintChange{}) {
			return usage(errors.New("give --default-duration, --max-duration or --max-environments"))
		}
		changed, err := api.ChangeBlueprint(ctx, args[0], wire.ChangeBlueprintParams{Repository: repository}, change)
		if err != nil {
			return err
		}
		return show(a, changed, func(w io.Writer) { view.Policy(w, changed) })
	})
	flags := cmd.Flags()
	addRepositoryFlag(flags, &repository)
	flags.StringVar(&usual, "default-duration", "", "the `DURATION` of a launch that names none")
	flags.StringVar(&longest, "max-duration", "", "the longest `DURATION`, extensions included")
	flags.IntVar(&most, "max-environments", 0, "at most this `NUMBER` of live environments, or 0 for any")
	return cmd
}

// ifGiven returns a flag's value, or nil if it was left out.
func ifGiven[T any](cmd *cobra.Command, flag string, value *T) *T {
	if cmd.Flags().Changed(flag) {
		return value
	}
	return nil
}
