package bpcmd

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/torq-env/torq/cmd/torq/internal/cli"
	"github.com/torq-env/torq/cmd/torq/internal/generate"
	"github.com/torq-env/torq/cmd/torq/internal/view"
)

func generateCommand(a *cli.App) *cobra.Command {
	cmd := cli.Command("generate DIR", "Print a blueprint for a Terraform or OpenTofu module, or a Terragrunt unit", `
  torq bp generate modules/network > blueprints/network.yaml
  torq bp generate live/folder`,
		func(ctx context.Context, args []string) error { return printGenerated(ctx, a, args[0]) })
	cmd.Long = cmd.Short + `.

It has the module's outputs, and an input for each variable that the module's or the unit's own
files do not set. Its path starts at the root of DIR's repository, so save it in blueprints/ there.`
	return cmd
}

func printGenerated(ctx context.Context, a *cli.App, dir string) error {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return cli.Usagef("%s is not a folder; name the folder of a module or of a unit, such as modules/network", dir)
	}
	current, err := os.Getwd()
	if err != nil {
		return err
	}
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(current, dir)
	}
	result, err := generate.Blueprint(ctx, filepath.Clean(dir), current, cli.OwnFolders())
	if ctx.Err() != nil {
		return ctx.Err()
	} else if err != nil {
		return cli.Usage(err)
	}
	err = a.Show(result, func(w io.Writer) { fmt.Fprint(w, result.Blueprint) })
	for _, note := range result.Notes {
		a.Warn(note)
	}
	file, _ := filepath.Rel(current, result.File)
	a.Notef("Its path starts at %s, so it belongs in a file such as %s\n", view.Plain(result.Root), view.Quote(file))
	return err
}
