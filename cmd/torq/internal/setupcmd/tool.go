package setupcmd

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/torq-env/torq/cmd/torq/internal/cli"
	"github.com/torq-env/torq/cmd/torq/internal/view"
	"github.com/torq-env/torq/grain/tool"
)

// toolReport is a tool as JSON.
type toolReport struct {
	Name    tool.Name `json:"name"`
	Version string    `json:"version"`
	Path    string    `json:"path"`
	Source  string    `json:"source"`
}

func ToolCommand(a *cli.App) *cobra.Command {
	list := cli.Command("list", "List the tools in the cache and on PATH", `
  torq tool list`, func(context.Context, []string) error { return listTools(a) })
	install := cli.Command("install NAME [VERSION]", "Install a tool ahead of a launch, and print its path", `
  torq tool install terraform 1.15.5
  torq tool install terragrunt '~> 1.0'`, func(ctx context.Context, args []string) error { return installTool(ctx, a, args) })
	remove := cli.Command("remove NAME VERSION", "Remove a tool from the cache; a run that needs it installs it again", `
  torq tool remove terraform 1.5.7`, func(_ context.Context, args []string) error { return removeTool(a, args) })
	return cli.Group("tool", "Manage this machine's copies of the tools that grains run, such as terraform and helm", `
  torq tool list
  torq tool install opentofu 1.11.5`, list, install, remove)
}

func listTools(a *cli.App) error {
	cache, err := cli.OpenTools()
	if err != nil {
		return err
	}
	installed, err := cache.Installed(nil)
	if err != nil {
		return err
	}
	reports := []toolReport{}
	rows := [][]string{view.Header("NAME", "VERSION", "SOURCE", "PATH")}
	for _, t := range installed {
		reports = append(reports, toolReport(t))
		rows = append(rows, []string{string(t.Name), t.Version, t.Source, view.Plain(t.Path)})
	}
	empty := "No tools yet. A launch installs those that it needs."
	return cli.ShowList(a, reports, empty, func(w io.Writer, _ []toolReport) { view.Table(w, "", rows) })
}

func openTool(name string) (*tool.Cache, tool.Name, error) {
	parsed, err := tool.ParseName(name)
	if err != nil {
		return nil, "", cli.Usage(err)
	}
	cache, err := cli.OpenTools()
	return cache, parsed, err
}

func installTool(ctx context.Context, a *cli.App, args []string) error {
	cache, name, err := openTool(args[0])
	if err != nil {
		return err
	}
	if _, err := tool.Satisfies("0.0.0", args[1:]...); err != nil {
		return cli.Usage(err)
	}
	installed, err := cache.Ensure(ctx, tool.Request{
		Name: name, Constraints: args[1:], PreferTested: len(args) == 1,
		Progress: func(progress tool.Progress) { fmt.Fprintln(a.Stderr, progress) },
	})
	if err != nil {
		return err
	}
	return a.Show(toolReport(installed), func(w io.Writer) { fmt.Fprintln(w, installed.Path) })
}

func removeTool(a *cli.App, args []string) error {
	cache, name, err := openTool(args[0])
	if err != nil {
		return err
	}
	if err := cache.Remove(name, args[1]); err != nil {
		return err
	}
	return a.Show(toolReport{Name: name, Version: args[1]}, func(w io.Writer) {
		fmt.Fprintf(w, "Removed %s %s.\n", name, view.Plain(args[1]))
	})
}
