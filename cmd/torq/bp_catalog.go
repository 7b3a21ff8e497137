package main

import (
	"context"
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
	if refusedWith(err, http.StatusNotFound) {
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
