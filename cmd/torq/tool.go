package main

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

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

func openTools() (*tool.Cache, error) {
	cache, err := tool.Open(os.Getenv("TORQ_TOOLS_DIR"), os.Getenv("TORQ_TOOL_SOURCES"))
	return cache, usage(err)
}

func (a *app) toolCommand() *cobra.Command {
	list := command("list", "List the tools in the cache and on PATH", `
  torq tool list`, a.listTools)
	install := command("install NAME [VERSION]", "Install a tool ahead of a launch, and print its path", `
  torq tool install terraform 1.15.5
  torq tool install terragrunt '~> 1.0'`, a.installTool)
	remove := command("remove NAME VERSION", "Remove a tool from the cache; a run that needs it installs it again", `
  torq tool remove terraform 1.5.7`, a.removeTool)
	return group("tool", "Manage this machine's copies of terraform, opentofu and terragrunt", `
  torq tool list
  torq tool install opentofu 1.11.5`, list, install, remove)
}

func (a *app) listTools(context.Context, []string) error {
	cache, err := openTools()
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
	return show(a, reports, func(w io.Writer) {
		if len(reports) == 0 {
			fmt.Fprintln(w, "No tools yet. A launch installs those that it needs.")
			return
		}
		view.Table(w, "", rows)
	})
}

func openTool(name string) (*tool.Cache, tool.Name, error) {
	parsed, err := tool.ParseName(name)
	if err != nil {
		return nil, "", usage(err)
	}
	cache, err := openTools()
	return cache, parsed, err
}

func (a *app) installTool(ctx context.Context, args []string) error {
	cache, name, err := openTool(args[0])
	if err != nil {
		return err
	}
	if _, err := tool.Satisfies("0.0.0", args[1:]...); err != nil {
		return usage(err)
	}
	installed, err := cache.Ensure(ctx, tool.Request{
		Name: name, Constraints: args[1:], PreferTested: len(args) == 1,
		Progress: func(progress tool.Progress) { fmt.Fprintln(a.stderr, progress) },
	})
	if err != nil {
		return err
	}
	return show(a, toolReport(installed), func(w io.Writer) { fmt.Fprintln(w, installed.Path) })
}

func (a *app) removeTool(_ context.Context, args []string) error {
	cache, name, err := openTool(args[0])
	if err != nil {
		return err
	}
	if err := cache.Remove(name, args[1]); err != nil {
		return err
	}
	return show(a, toolReport{Name: name, Version: args[1]}, func(w io.Writer) {
		fmt.Fprintf(w, "Removed %s %s.\n", name, view.Plain(args[1]))
	})
}
