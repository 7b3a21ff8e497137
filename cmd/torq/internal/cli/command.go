package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/torq-env/torq/api/client"
)

// Group makes a command that only holds others. A misspelt subcommand is bad usage.
func Group(use, short, example string, commands ...*cobra.Command) *cobra.Command {
	parent := &cobra.Command{
		Use: use, Short: short, Example: strings.TrimPrefix(example, "\n"), Args: NoSuchCommand,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	parent.AddCommand(commands...)
	return parent
}

// AddSection adds commands that help lists together, under a title.
func AddSection(parent *cobra.Command, title string, commands ...*cobra.Command) {
	parent.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, command := range commands {
		command.GroupID = title
		parent.AddCommand(command)
	}
}

func NoSuchCommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	cmd.SuggestionsMinimumDistance = 2
	if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
		return fmt.Errorf("unknown command %q; did you mean %q?", args[0], near[0]) //nolint:staticcheck // a question
	}
	return fmt.Errorf("unknown command %q", args[0])
}

// aliases hold for every command of that name.
var aliases = map[string][]string{"list": {"ls"}, "remove": {"rm"}}

// Command makes a command that runs. It takes the arguments that use shows: NAME, [NAME] or NAME....
func Command(use, short, example string, run func(ctx context.Context, args []string) error) *cobra.Command {
	words := strings.Fields(use)
	names := words[1:]
	return &cobra.Command{
		Use: use, Aliases: aliases[words[0]], Short: short, Example: strings.TrimPrefix(example, "\n"),
		Args: func(_ *cobra.Command, args []string) error {
			switch {
			case len(args) < len(names) && !strings.HasPrefix(names[len(args)], "["):
				return fmt.Errorf("%s is missing", strings.TrimSuffix(names[len(args)], "..."))
			case len(args) > len(names) && !strings.HasSuffix(use, "..."):
				return fmt.Errorf("unexpected argument %q", args[len(names)])
			}
			for i, arg := range args {
				if arg == "" {
					return fmt.Errorf("%s is empty", strings.Trim(names[min(i, len(names)-1)], "[]."))
				}
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error { return run(cmd.Context(), args) },
	}
}

// OptionalArg returns an argument that may have been left out.
func OptionalArg(args []string, index int) string {
	if index < len(args) {
		return args[index]
	}
	return ""
}

// Action is the body of a command that needs a server.
type Action func(ctx context.Context, api *client.Client, args []string) error

// Connected makes a command that connects to the server before its action runs.
func (a *App) Connected(use, short, example string, action Action) *cobra.Command {
	return Command(use, short, example, func(ctx context.Context, args []string) error {
		api, err := a.Connect(ctx)
		if err != nil {
			return err
		}
		return ExplainUnreachable(action(ctx, api, args))
	})
}
