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
	cmd := cli.Command("generate PATH", "Print a blueprint for a module, a unit, a chart, manifests, a playbook or a template", `
  torq bp generate modules/network > blueprints/network.yaml
  torq bp generate live/folder
  torq bp generate charts/web`,
		func(ctx context.Context, args []string) error { return printGenerated(ctx, a, args[0]) })
	cmd.Long = cmd.Short + `.

PATH is the folder or the file that a grain would name as its source, and the kind is told from what
is in it. The blueprint has the source's outputs, and inputs for what it takes, with its defaults.
Its path starts at the root of PATH's repository, so save it in blueprints/ there.`
	return cmd
}

func printGenerated(ctx context.Context, a *cli.App, path string) error {
	if _, err := os.Stat(path); err != nil {
		return cli.Usagef("%s is not a folder or a file; name the source of a grain, such as modules/network", path)
	}
	current, err := os.Getwd()
	if err != nil {
		return err
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(current, path)
	}
	result, err := generate.Blueprint(ctx, filepath.Clean(path), current, cli.OwnFolders())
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
