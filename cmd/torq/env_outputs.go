package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/torq-env/torq/api/client"
	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/cmd/torq/internal/view"
)

func (a *app) envOutputsCommand() *cobra.Command {
	var reveal bool
	cmd := a.connected("outputs ENV [NAME]", "Print an environment's outputs, or the bare value of one", `
  torq env outputs demo
  curl "$(torq env outputs demo url)"
  torq env outputs demo password --reveal`,
		func(ctx context.Context, api *client.Client, args []string) error {
			outputs, err := api.Outputs(ctx, args[0], wire.GetOutputsParams{Reveal: reveal})
			if err != nil {
				return err
			}
			name := optional(args, 1)
			if name == "" {
				if len(outputs) == 0 {
					fmt.Fprintln(a.stderr, view.Plain(describeOutputs(ctx, api, args[0], outputs)))
				}
				return show(a, outputs, func(w io.Writer) { view.Values(w, "", outputs) })
			}
			value, ok := outputs[name]
			if !ok {
				return fmt.Errorf("there is no output %q; %s", name, describeOutputs(ctx, api, args[0], outputs))
			}
			return show(a, value, func(io.Writer) { printBare(view.Value(value)) })
		})
	cmd.Flags().BoolVar(&reveal, "reveal", false, "show sensitive values; the history records it")
	return cmd
}

// printBare gives a script the value exactly, and a terminal its text.
func printBare(value string) {
	if isTerminal(os.Stdout) {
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
