package main

import (
	"os"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"mvdan.cc/sh/v3/shell"

	"github.com/torq-env/torq/cmd/torq/internal/cli"
)

func eachCommand(cmd *cobra.Command, visit func(*cobra.Command)) {
	visit(cmd)
	for _, child := range cmd.Commands() {
		eachCommand(child, visit)
	}
}

func TestEveryHelpHasAnExampleOfItsCommand(t *testing.T) {
	eachCommand(newRoot(cli.New(os.Stdout, os.Stderr)), func(cmd *cobra.Command) {
		if !strings.Contains(cmd.Example, cmd.CommandPath()+" ") && !strings.Contains(cmd.Example+"\n", cmd.CommandPath()+"\n") {
			t.Errorf("the examples of `%s` do not show it: %q", cmd.CommandPath(), cmd.Example)
		}
	})
}

func TestExamplesAreAccepted(t *testing.T) {
	eachCommand(newRoot(cli.New(os.Stdout, os.Stderr)), func(cmd *cobra.Command) {
		for line := range strings.Lines(cmd.Example) {
			line, _, _ = strings.Cut(strings.TrimSpace(line), " > ")
			line, _, _ = strings.Cut(line, " < ")
			line, ok := strings.CutPrefix(line, "torq ")
			if !ok {
				continue
			}
			words, err := shell.Fields(line, func(string) string { return "" })
			if err != nil {
				t.Fatalf("torq %s: %v", line, err)
			}
			called, rest, err := newRoot(cli.New(os.Stdout, os.Stderr)).Find(words)
			if err == nil {
				err = called.ParseFlags(rest)
			}
			if err == nil {
				err = called.ValidateArgs(called.Flags().Args())
			}
			if err != nil {
				t.Errorf("torq %s: %v", line, err)
			}
		}
	})
}
