package main

import (
	"os"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/torq-env/torq/cmd/torq/internal/cli"
	"github.com/torq-env/torq/cmd/torq/internal/cli/clitest"
	"mvdan.cc/sh/v3/shell"
)

func TestUsage(t *testing.T) {
	clitest.Isolate(t)
	clitest.Run(t, newRoot, []clitest.Case{
		{Args: "version", Stdout: `^torq \S+ \(go`},
		{Args: "version -o json", Stdout: `"platform": "\w+/`},
		{Args: "env sart", Status: 2, Stderr: `did you mean "start"`},
		{Args: "nonsense", Status: 2, Stderr: "unknown command"},
		{Args: "env get", Status: 2, Stderr: `ENV is missing\n.*torq env get --help`},
		{Args: "env get a b", Status: 2, Stderr: `unexpected argument "b"`},
		{Args: "env get ''", Status: 2, Stderr: "ENV is empty"},
		{Args: "env list --everything", Status: 2, Stderr: "unknown flag"},
		{Args: "env list -o yaml", Status: 2, Stderr: "use text or json"},
		{Args: "env wait demo --for done", Status: 2, Stderr: "use one of launching, .*updating, .*ended"},
		{Args: "server stap", Status: 2, Stderr: `did you mean "stop"`},
		{Args: "env list --url localhost:1", Status: 2, Stderr: "must begin with http"},
		// A mistyped shell gets no help text to keep as its script.
		{Args: "completion zhs", Status: 2, Stdout: clitest.Empty, Stderr: `did you mean "zsh"`},
		{Args: "completion", Stdout: "powershell"},
	})
}

func TestCompletionOffersAFlagsValuesAndFilesOnlyWhereTheyFit(t *testing.T) {
	clitest.Isolate(t)
	clitest.Run(t, newRoot, []clitest.Case{
		{Args: "__complete env wait demo --for end", Stdout: `\Aending\nend_failed\nended\n:4\n\z`},
		{Args: "__complete token create ci --role ''", Stdout: `\Aviewer\nmember\ndeveloper\nadmin\n:4\n\z`},
		{Args: "__complete env list -o ''", Stdout: `\Atext\njson\n:4\n\z`},
		{Args: "__complete bp graph -o m", Stdout: `\Amermaid\n:4\n\z`},
		{Args: "__complete env start --name ''", Stdout: `\A:4\n\z`},
		{Args: "__complete env start --inputs-file ''", Stdout: `\A:0\n\z`},
		{Args: "__complete env list --ca-cert ''", Stdout: `\A:0\n\z`},
		{Args: "__complete env start blueprints/", Stdout: `\A:0\n\z`},
		{Args: "__complete bp validate a.yaml ''", Stdout: `\A:0\n\z`},
	})
}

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
