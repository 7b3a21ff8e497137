package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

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
	*format
	mermaid *bool
}

func (f graphFormat) Set(text string) error {
	if text == "mermaid" {
		*f.mermaid = true
	} else if f.format.Set(text) != nil {
		return errors.New("use text, mermaid or json")
	}
	return nil
}

func (a *app) blueprintGraphCommand() *cobra.Command {
	var mermaid bool
	cmd := command("graph FILE", "Show the order in which a blueprint's grains deploy", `
  torq bp graph blueprints/hello.yaml
  torq bp graph blueprints/web.yaml --format mermaid > web.mmd`,
		func(_ context.Context, args []string) error { return a.graph(args[0], mermaid) })
	cmd.Long = cmd.Short + `.

A grain starts as soon as those that it comes after are deployed. These marks may follow it:

  [when]       a condition may skip it
  [matrix X]   it runs once for each value of X
  [approval]   somebody must approve before it starts
  [plan gate]  its plan may wait for approval`
	flags := cmd.Flags()
	flags.VarP(graphFormat{&a.output, &mermaid}, "output", "o", "text, mermaid or json")
	flags.Var(graphFormat{&a.output, &mermaid}, "format", "the same as --output")
	flags.BoolVar(&mermaid, "mermaid", false, "short for --format mermaid")
	return cmd
}

func (a *app) graph(file string, mermaid bool) error {
	_, parsed, found := readBlueprint(file)
	if found.HasErrors() {
		view.Diagnostics(a.stderr, file, found)
		return errors.Join(&exitError{status: exitUsage}, show(a, reportValidation(file, parsed, found, false), func(io.Writer) {}))
	} else if len(found) > 0 {
		fmt.Fprintln(a.stderr, view.Plain(found.String()))
	}
	grains := graph.Of(parsed)
	drawn := graphReport{file, grains, grains.Mermaid()}
	return show(a, drawn, func(w io.Writer) {
		if mermaid {
			fmt.Fprint(w, drawn.Mermaid)
		} else if width, _, err := term.GetSize(int(os.Stdout.Fd())); err == nil && width > 0 {
			grains.Text(w, width)
		} else {
			grains.Text(w, 100)
		}
	})
}
