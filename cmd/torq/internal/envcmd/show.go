package envcmd

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/torq-env/torq/api/client"
	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/cmd/torq/internal/cli"
	"github.com/torq-env/torq/cmd/torq/internal/view"
)

func listCommand(a *cli.App) *cobra.Command {
	var filter wire.ListEnvironmentsParams
	cmd := a.Connected("list", "List environments, newest first", `
  torq env list
  torq env list --all -o json
  torq env list --status failed,end_failed --label team=web`,
		func(ctx context.Context, _ []string) error {
			if a.Output == cli.FormatJSON {
				return cli.PrintJSONList(a, func(add func(wire.Environment) error) error { return a.API.EachEnvironment(ctx, filter, add) })
			}
			filter.Brief = true
			environments, err := a.API.Environments(ctx, filter)
			switch {
			case err != nil:
				return err
			case len(environments) > 0:
				view.List(a.Stdout, environments, time.Now())
				view.Warnings(a.Stderr, environments)
			case filter.Owner+filter.Blueprint+strings.Join(append(filter.Status, filter.Label...), "") != "":
				fmt.Fprintln(a.Stdout, "No environment passes these filters.")
			default:
				fmt.Fprintf(a.Stdout, "No live environments. `%s env start FILE` launches one.\n", cli.Program())
			}
			return nil
		})
	flags := cmd.Flags()
	flags.BoolVarP(&filter.All, "all", "a", false, "include those that have ended")
	flags.BoolVar(&filter.All, "show-ended", false, "the same as --all")
	flags.StringSliceVar(&filter.Status, "status", nil, "only those with this `STATUS`, or one of several")
	flags.StringVar(&filter.Owner, "owner", "", "only those that `NAME` owns")
	flags.StringVar(&filter.Blueprint, "blueprint", "", "only those of the blueprint `NAME`")
	flags.StringArrayVar(&filter.Label, "label", nil, "only those with this label, as `NAME[=VALUE]`")
	return cmd
}

func getCommand(a *cli.App) *cobra.Command {
	return a.Connected("get ENV", "Show an environment, with its grains and outputs", `
  torq env get demo
  torq env get demo -o json`,
		func(ctx context.Context, args []string) error {
			env, err := a.API.Environment(ctx, args[0])
			if err != nil {
				return err
			}
			return a.Show(env, func(w io.Writer) {
				view.Details(w, env, time.Now())
				if env.Status != wire.Active {
					view.Next(w, cli.Program(), env)
				}
			})
		})
}

func historyCommand(a *cli.App) *cobra.Command {
	var onlyRevisions bool
	cmd := a.Connected("history ENV", "List an environment's revisions, and all that has happened to it", `
  torq env history demo
  torq env history demo --revisions -o json`,
		func(ctx context.Context, args []string) error {
			revisions, err := a.API.Revisions(ctx, args[0])
			if err != nil {
				return err
			} else if onlyRevisions {
				return a.Show(revisions, func(w io.Writer) { view.Revisions(w, revisions) })
			}
			events, err := a.API.History(ctx, args[0])
			if err != nil {
				return err
			}
			return a.Show(events, func(w io.Writer) {
				view.History(w, events)
				fmt.Fprintln(w)
				view.Revisions(w, revisions)
			})
		})
	cmd.Flags().BoolVar(&onlyRevisions, "revisions", false, "list only the revisions")
	return cmd
}

func outputsCommand(a *cli.App) *cobra.Command {
	var reveal bool
	cmd := a.Connected("outputs ENV [NAME]", "Print an environment's outputs, or the bare value of one", `
  torq env outputs demo
  curl "$(torq env outputs demo url)"
  torq env outputs demo password --reveal`,
		func(ctx context.Context, args []string) error {
			outputs, err := a.API.Outputs(ctx, args[0], wire.GetOutputsParams{Reveal: reveal})
			if err != nil {
				return err
			}
			name := cli.OptionalArg(args, 1)
			if name == "" {
				if len(outputs) == 0 {
					fmt.Fprintln(a.Stderr, view.Plain(describeOutputs(ctx, a.API, args[0], outputs)))
				}
				return a.Show(outputs, func(w io.Writer) { view.Table(w, "", view.ValueRows(outputs)) })
			}
			value, ok := outputs[name]
			if !ok {
				return fmt.Errorf("there is no output %q; %s", name, describeOutputs(ctx, a.API, args[0], outputs))
			}
			return a.Show(value, func(io.Writer) { printBare(view.Value(value)) })
		})
	cmd.Flags().BoolVar(&reveal, "reveal", false, "show sensitive values; the history records it")
	return cmd
}

// printBare prints a value exactly, except that a terminal gets no control characters.
func printBare(value string) {
	if cli.IsTerminal(os.Stdout) {
		value = view.Plain(value)
	}
	fmt.Println(value)
}

func describeOutputs(ctx context.Context, api *client.Client, ref string, outputs wire.Values) string {
	if env, err := api.Environment(ctx, ref); err == nil && len(outputs) == 0 && env.Status != wire.Active {
		return fmt.Sprintf("%s is %s, and outputs come when an environment is active", ref, env.Status)
	}
	return ref + " has: " + cmp.Or(strings.Join(slices.Sorted(maps.Keys(outputs)), ", "), "no outputs")
}
