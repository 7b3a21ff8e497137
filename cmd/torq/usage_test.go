package main

import (
	"testing"

	"github.com/torq-env/torq/cmd/torq/internal/cli/clitest"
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
