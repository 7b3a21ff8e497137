package bpcmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/torq-env/torq/cmd/torq/internal/cli"
	"github.com/torq-env/torq/cmd/torq/internal/graph"
	"github.com/torq-env/torq/cmd/torq/internal/view"
)

// graphReport is what `bp graph -o json` prints.
type graphReport struct {
	File    string      `json:"file"`
	Grains  graph.Graph `json:"grains"`
	Mermaid string      `json:"mermaid"`
}

// graphFormat is --output with one more choice.
type graphFormat struct {
	pflag.Value
	mermaid *bool
}

func (graphFormat) Choices() []string { return []string{"text", "mermaid", "json"} }

func (f graphFormat) Set(text string) error {
	if text == "mermaid" {
		*f.mermaid = true
	} else if f.Value.Set(text) != nil {
		return errors.New("use text, mermaid or json")
	}
	return nil
}

func graphCommand(a *cli.App) *cobra.Command {
	var mermaid bool
	cmd := cli.Command("graph FILE", "Show the order in which a blueprint's grains deploy", `
  torq bp graph blueprints/hello.yaml
  torq bp graph blueprints/web.yaml --format mermaid > web.mmd`,
		func(_ context.Context, args []string) error { return printGraph(a, args[0], mermaid) })
	cmd.Long = cmd.Short + `.

A grain starts as soon as those that it comes after are deployed. These marks may follow it:

  [when]       a condition may skip it
  [matrix X]   it runs once for each value of X
  [approval]   somebody must approve before it starts
  [plan gate]  its plan may wait for approval`
	flags := cmd.Flags()
	flags.VarP(graphFormat{&a.Output, &mermaid}, "output", "o", "text, mermaid or json")
	flags.Var(graphFormat{&a.Output, &mermaid}, "format", "the same as --output")
	flags.BoolVar(&mermaid, "mermaid", false, "short for --format mermaid")
	return cmd
}

func printGraph(a *cli.App, file string, mermaid bool) error {
	_, parsed, found := Read(file)
	if found.HasErrors() {
		view.Diagnostics(a.Stderr, file, found)
		return errors.Join(cli.Exit(cli.ExitUsage, nil), a.Show(reportValidation(file, parsed, found, false), func(io.Writer) {}))
	} else if len(found) > 0 {
		fmt.Fprintln(a.Stderr, view.Plain(found.String()))
	}
	grains := graph.Of(parsed)
	drawn := graphReport{file, grains, grains.Mermaid()}
	return a.Show(drawn, func(w io.Writer) {
		if mermaid {
			fmt.Fprint(w, drawn.Mermaid)
		} else {
			grains.Text(w, cmp.Or(a.Stdout.Width(), 100))
		}
	})
}
