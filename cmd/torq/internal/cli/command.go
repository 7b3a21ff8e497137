package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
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

// NoSuchCommand refuses any argument as a misspelt subcommand.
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

// Action is the body of a command.
type Action func(ctx context.Context, args []string) error

// Command makes a command that runs an action. It takes the arguments that use shows: NAME, [NAME] or NAME....
func Command(use, short, example string, action Action) *cobra.Command {
	words := strings.Fields(use)
	names := words[1:]
	aliases := map[string][]string{"list": {"ls"}, "remove": {"rm"}}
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
		RunE: func(cmd *cobra.Command, args []string) error { return action(cmd.Context(), args) },
	}
}

// OptionalArg returns an argument that may have been left out.
func OptionalArg(args []string, index int) string {
	if index < len(args) {
		return args[index]
	}
	return ""
}

// Connected makes a command that sets a.API before its action runs.
func (a *App) Connected(use, short, example string, action Action) *cobra.Command {
	return Command(use, short, example, func(ctx context.Context, args []string) error {
		if err := a.Connect(ctx); err != nil {
			return err
		}
		return ExplainUnreachable(action(ctx, args))
	})
}
