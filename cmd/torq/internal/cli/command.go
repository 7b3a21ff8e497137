package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/torq-env/torq/blueprint"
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

// DurationFlag takes a duration in any of torq's forms.
type DurationFlag struct {
	Text  string
	Value time.Duration
}

func (d *DurationFlag) String() string { return d.Text }

func (d *DurationFlag) Type() string { return "DURATION" }

// Set implements pflag.Value, with String and Type.
func (d *DurationFlag) Set(text string) (err error) {
	d.Text = text
	d.Value, err = blueprint.ParseDuration(text)
	return err
}

// IfGiven returns a flag's value, or nil if it was left out.
func IfGiven[T any](cmd *cobra.Command, flag string, value *T) *T {
	if cmd.Flags().Changed(flag) {
		return value
	}
	return nil
}

// ReadFile refuses a file past the limit without reading it whole. Its errors leave the name to the caller.
func ReadFile(name string, limit int64) ([]byte, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, limit+1))
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	if int64(len(text)) > limit {
		return nil, fmt.Errorf("it is over the limit of %d MiB", limit>>20)
	}
	return text, nil
}

// MaxRequest is the limit on a request, which the inputs must fit into.
const MaxRequest = 16 << 20

// StatusNames are the statuses of an environment.
var StatusNames = []string{"launching", "awaiting_approval", "active", "updating", "failed", "ending", "end_failed", "ended"}
