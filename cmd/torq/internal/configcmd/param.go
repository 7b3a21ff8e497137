package configcmd

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/cmd/torq/internal/cli"
	"github.com/torq-env/torq/cmd/torq/internal/view"
)

func ParamCommand(a *cli.App) *cobra.Command {
	cmd := cli.Group("param", "Keep the values that blueprints read as .params.NAME", `
  torq param set region eu-west-1
  torq param set db-password - --sensitive < password.txt
  torq param list`,
		paramSetCommand(a), paramListCommand(a), paramRemoveCommand(a),
	)
	cmd.Aliases = []string{"params", "parameter"}
	return cmd
}

func paramSetCommand(a *cli.App) *cobra.Command {
	var account, sensitive bool
	var description string
	var cmd *cobra.Command
	cmd = a.Connected("set NAME VALUE", "Set a parameter; a VALUE of - is read from stdin", `
  torq param set region eu-west-1
  torq param set db-password - --sensitive
  torq param set domain example.com --account`,
		func(ctx context.Context, args []string) error {
			value, err := cli.ValueOrStdin(ctx, args[0], args[1])
			if err != nil {
				return err
			}
			request := wire.ParameterRequest{Value: value, Sensitive: cli.IfGiven(cmd, "sensitive", &sensitive), Description: cli.IfGiven(cmd, "description", &description)}
			set := a.API.SetParameter
			if account {
				set = a.API.SetAccountParameter
			}
			parameter, err := set(ctx, args[0], request)
			if err != nil {
				return err
			}
			return a.Show(parameter, func(w io.Writer) {
				fmt.Fprintf(w, "Set the %s's parameter %s to %s.\n", parameter.Scope, view.Quote(parameter.Name), parameterValue(parameter))
			})
		})
	filled := cmd.Args
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if len(args) == 2 && args[0] != "" {
			return nil // a value may be empty
		}
		return filled(cmd, args)
	}
	flags := cmd.Flags()
	flags.BoolVar(&sensitive, "sensitive", false, "never show it, and mask it in logs; it stays so until --sensitive=false")
	flags.BoolVar(&account, "account", false, "for every space that has none of this name")
	flags.StringVar(&description, "description", "", "`TEXT` that says what it is for")
	return cmd
}

func paramListCommand(a *cli.App) *cobra.Command {
	var account bool
	cmd := a.Connected("list", "List the parameters that the space sees", `
  torq param list
  torq param list --account -o json`,
		func(ctx context.Context, _ []string) error {
			list := a.API.Parameters
			if account {
				list = a.API.AccountParameters
			}
			parameters, err := list(ctx)
			if err != nil {
				return err
			}
			empty := fmt.Sprintf("No parameters. `%s param set NAME VALUE` adds one.", cli.Program())
			return cli.ShowList(a, parameters, empty, func(w io.Writer, parameters []wire.Parameter) {
				rows := [][]string{view.Header("NAME", "VALUE", "SCOPE", "DESCRIPTION")}
				for _, p := range parameters {
					rows = append(rows, []string{view.Plain(p.Name), parameterValue(p), p.Scope, cli.OneLine(p.Description)})
				}
				view.Table(w, "", rows)
			})
		})
	cmd.Flags().BoolVar(&account, "account", false, "only the account's, with those that a space overrides")
	return cmd
}

func paramRemoveCommand(a *cli.App) *cobra.Command {
	var account bool
	cmd := a.Connected("remove NAME", "Remove a parameter", `
  torq param remove region`,
		func(ctx context.Context, args []string) error {
			remove := a.API.RemoveParameter
			if account {
				remove = a.API.RemoveAccountParameter
			}
			if err := remove(ctx, args[0]); err != nil {
				return err
			}
			return a.ShowRemoved(args[0], "Removed the parameter %s. Environments that have read it keep its last value.", view.Quote(args[0]))
		})
	cmd.Flags().BoolVar(&account, "account", false, "the account's, and not the space's")
	return cmd
}

func parameterValue(p wire.Parameter) string {
	if p.Value == "" {
		return `""`
	}
	return cli.OneLine(p.Value)
}
