package completion

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/torq-env/torq/api/client"
	"github.com/torq-env/torq/cmd/torq/internal/cli"
)

// completeFlags completes the values of the command's own flags.
func completeFlags(a *cli.App, cmd *cobra.Command) {
	register := func(flag *pflag.Flag) {
		if complete := flagCompleter(a, flag); complete != nil {
			_ = cmd.RegisterFlagCompletionFunc(flag.Name, complete)
		}
	}
	cmd.Flags().VisitAll(register)
	cmd.PersistentFlags().VisitAll(register)
}

// flagCompleter returns nil for a flag that takes a path, which the shell completes.
func flagCompleter(a *cli.App, flag *pflag.Flag) cobra.CompletionFunc {
	if value, ok := flag.Value.(interface{ Choices() []string }); ok {
		return oneOf(value.Choices()...)
	}
	switch flag.Name {
	case "output", "log-format":
		return oneOf("text", "json")
	case "status":
		return oneOf(cli.StatusNames...)
	case "role":
		return oneOf("viewer", "member", "developer", "admin")
	case "run":
		return fromServer(a, listGrains)
	case "blueprint":
		return fromServer(a, listBlueprints)
	case "repo":
		return fromServer(a, listRepositories)
	case "agent":
		return fromServer(a, listAgents)
	case "space":
		return fromServer(a, listSpaces)
	}
	if value, _ := pflag.UnquoteUsage(flag); value == "FILE" || strings.HasSuffix(value, "DIR") {
		return nil
	}
	return cobra.NoFileCompletions
}

func oneOf(values ...string) cobra.CompletionFunc {
	return func(_ *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		found := slices.DeleteFunc(slices.Clone(values), func(value string) bool { return !strings.HasPrefix(value, typed) })
		return found, cobra.ShellCompDirectiveNoFileComp
	}
}

func listRepositories(ctx context.Context, api *client.Client, _ []string) (found []cobra.Completion) {
	repositories, _ := api.Repositories(ctx)
	for _, repository := range repositories {
		found = append(found, repository.Name)
	}
	return found
}

func listAgents(ctx context.Context, api *client.Client, _ []string) (found []cobra.Completion) {
	agents, _ := api.Agents(ctx)
	for _, agent := range agents {
		found = append(found, agent.Name)
	}
	return found
}

func listSpaces(ctx context.Context, api *client.Client, _ []string) (found []cobra.Completion) {
	spaces, _ := api.Spaces(ctx)
	for _, space := range spaces {
		found = append(found, space.Name)
	}
	return found
}
