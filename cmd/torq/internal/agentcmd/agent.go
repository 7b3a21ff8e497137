// Package agentcmd is `torq agent`: managing a space's agents, and running one.
package agentcmd

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/torq-env/torq/api/client"
	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/cmd/torq/internal/cli"
	"github.com/torq-env/torq/cmd/torq/internal/view"
)

func New(a *cli.App) *cobra.Command {
	return cli.Group("agent", "Run grains on other machines, which hold the keys to the cloud", `
  torq agent create eu-prod --label aws
  TORQ_URL=https://torq.example.com TORQ_TOKEN=... torq agent run --name eu-prod`,
		createCommand(a), listCommand(a), setCommand(a), removeCommand(a), runCommand(a))
}

func createCommand(a *cli.App) *cobra.Command {
	var request wire.AgentRequest
	cmd := a.Connected("create NAME", "Make an agent, and print its token", `
  torq agent create eu-prod --label aws --label eu
  torq agent create eu-prod --replace`,
		func(ctx context.Context, args []string) error {
			request.Name = args[0]
			made, err := a.API.CreateAgent(ctx, request)
			if err != nil {
				return err
			}
			if request.Replace {
				fmt.Fprintln(a.Stderr, "The old token is revoked, and the processes that have it will stop.")
			}
			a.Notef("This token is shown only once. Set TORQ_URL, set TORQ_TOKEN to it, and run `%s agent run --name %s`.\n",
				cli.Program(), view.Quote(made.Name))
			return a.Show(made, func(w io.Writer) { fmt.Fprintln(w, made.Token) })
		})
	cmd.Flags().StringSliceVar(&request.Labels, "label", nil, "a `LABEL` that grains can select it by")
	cmd.Flags().BoolVar(&request.Replace, "replace", false, "give an agent that exists a new token, and revoke its old one")
	return cmd
}

func listCommand(a *cli.App) *cobra.Command {
	empty := fmt.Sprintf("No agents. `%s agent create NAME` makes one.", cli.Program())
	return a.Connected("list", "List the space's agents, with their health and load", `
  torq agent list`,
		cli.List(a, (*client.Client).Agents, empty, view.Agents))
}

func setCommand(a *cli.App) *cobra.Command {
	var change wire.AgentChange
	var cmd *cobra.Command
	cmd = a.Connected("set NAME", "Replace an agent's labels", `
  torq agent set eu-prod --label aws,eu
  torq agent set eu-prod --label ''`,
		func(ctx context.Context, args []string) error {
			if !cmd.Flags().Changed("label") {
				return cli.Usagef("give all of its labels with --label, or --label '' for none")
			}
			agent, err := a.API.ChangeAgent(ctx, args[0], change)
			if err != nil {
				return err
			}
			return a.Show(agent, func(w io.Writer) { view.Agents(w, []wire.Agent{agent}) })
		})
	cmd.Flags().StringSliceVar(&change.Labels, "label", nil, "a `LABEL` that grains can select it by; give all of them")
	return cmd
}

func removeCommand(a *cli.App) *cobra.Command {
	var params wire.RemoveAgentParams
	cmd := a.Connected("remove NAME", "Remove an agent, and revoke its token", `
  torq agent remove eu-prod`,
		func(ctx context.Context, args []string) error {
			if err := a.API.RemoveAgent(ctx, args[0], params); err != nil {
				return err
			}
			return a.ShowRemoved(args[0], "Removed the agent %s.", view.Plain(args[0]))
		})
	cmd.Flags().BoolVar(&params.Force, "force", false, "do so although live environments need it; their teardown waits until the name is made again")
	return cmd
}
