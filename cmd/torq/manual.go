package main

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/torq-env/torq/cmd/torq/internal/manual"
)

// manualCommand is hidden. `make reference` and `make dist` call it, since only this package has the commands.
func (a *app) manualCommand() *cobra.Command {
	var cmd *cobra.Command
	cmd = command("manual [DIR]", "Print the command reference in Markdown, or write man pages into a folder", `
  torq manual > docs/commands.md
  torq manual man1`,
		func(_ context.Context, args []string) error {
			if len(args) > 0 {
				return manual.WriteManPages(cmd.Root(), args[0])
			}
			_, err := io.WriteString(a.stdout, manual.Markdown(cmd.Root()))
			return err
		})
	cmd.Hidden = true
	return cmd
}
