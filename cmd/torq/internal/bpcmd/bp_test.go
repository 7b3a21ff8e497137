package bpcmd

import (
	"bytes"
	"encoding/json"
	"os"
	"regexp"
	"testing"

	"github.com/torq-env/torq/blueprint"
	"github.com/torq-env/torq/cmd/torq/internal/cli/clitest"
)

func TestGraph(t *testing.T) {
	clitest.Isolate(t)
	t.Chdir("testdata")
	golden := func(name string) string {
		text, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		return clitest.Exactly(string(text))
	}
	const web = `{"name":"web","kind":"terragrunt","step":3,"depends_on":["network","database"],"when":false,` +
		`"matrix":["zone","tier"],"approval":false,"plan_gate":true}`
	var last bytes.Buffer
	if err := json.Indent(&last, []byte(web), "    ", "  "); err != nil {
		t.Fatal(err)
	}
	asJSON := `(?s)"grains": \[(\s+\{[^}]+\},){3}\s+` + regexp.QuoteMeta(last.String()) + `\s+\],\s+"mermaid": "flowchart TD\\n`
	clitest.Run(t, clitest.Root(New), []clitest.Case{
		// Grains come in the order of deployment, whatever the file's, and a reference is a dependency.
		{Args: "bp graph blueprints/shop.yaml", Stdout: golden("shop.txt"), Stderr: clitest.Empty},
		{Args: "bp graph blueprints/shop.yaml --format mermaid", Stdout: golden("shop.mmd")},
		{Args: "bp graph blueprints/shop.yaml --mermaid", Stdout: golden("shop.mmd")},
		{Args: "-o mermaid bp graph blueprints/shop.yaml", Stdout: golden("shop.mmd")},
		{Args: "bp graph blueprints/shop.yaml --format dot", Status: 2, Stderr: "use text, mermaid or json"},
		{Args: "bp graph blueprints/shop.yaml -o json", Stdout: asJSON},
		// No name is syntax to Mermaid.
		{Args: "bp graph blueprints/names.yaml --mermaid", Stdout: golden("names.mmd")},
		// A long list of dependencies folds between names.
		{Args: "bp graph blueprints/wide.yaml", Stdout: golden("wide.txt")},
		{Args: "bp graph blueprints/cycle.yaml", Status: 2, Stdout: clitest.Empty, Stderr: `^blueprints/cycle.yaml:3:\d+: dependency cycle: a -> a`},
		{Args: "bp graph blueprints/cycle.yaml -o json", Status: 2, Stdout: `(?s)"valid": false,\s+"diagnostics": \[[^}]+"line": 3,`},
	})
}

func TestSchemaIsTheSameInEitherFormat(t *testing.T) {
	clitest.Isolate(t)
	var indented bytes.Buffer
	if err := json.Indent(&indented, bytes.TrimSpace(blueprint.Schema()), "", "  "); err != nil {
		t.Fatal(err)
	}
	schema := clitest.Exactly(indented.String() + "\n")
	clitest.Run(t, clitest.Root(New), []clitest.Case{
		{Args: "bp schema", Stdout: schema, Stderr: clitest.Empty},
		{Args: "bp schema -o json", Stdout: schema},
		{Args: "bp schema", Stdout: `"title": "torq blueprint"`},
		{Args: "bp schema", Stdout: `^    "grains": \{\n(      .*\n)*      "description": "\w`},
	})
}

func TestCatalog(t *testing.T) {
	clitest.Serve(t, map[string]string{"GET /blueprints": `{"items": []}`})
	clitest.Run(t, clitest.Root(New), []clitest.Case{
		{Args: "bp list", Stdout: "^The catalog is empty"},
		{Args: "bp limit web", Status: 2, Stderr: "give --default-duration, --max-duration or --max-environments"},
	})
}
