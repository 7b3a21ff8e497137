// Package bpcmd is `torq bp`: the catalog, and the commands that read a blueprint file without a server.
package bpcmd

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/torq-env/torq/blueprint"
	"github.com/torq-env/torq/cmd/torq/internal/cli"
	"github.com/torq-env/torq/grain"
)

const maxBlueprint = 1 << 20

func New(a *cli.App) *cobra.Command {
	bp := cli.Group("bp", "Work with blueprints", `
  torq bp list
  torq bp validate blueprints/*.yaml
  torq bp graph blueprints/web.yaml`,
		listCommand(a), getCommand(a), validateCommand(a), graphCommand(a), generateCommand(a), schemaCommand(a))
	bp.AddCommand(policyCommands(a)...)
	bp.Aliases = []string{"blueprint"}
	return bp
}

// Read reads and parses a blueprint. A file that cannot be read is a diagnostic like any other.
func Read(file string) ([]byte, *blueprint.Blueprint, blueprint.Diagnostics) {
	text, err := cli.ReadFile(file, maxBlueprint)
	if err == nil {
		parsed, found := blueprint.Parse(file, text, blueprint.CheckVariables(grain.CheckVariable))
		return text, parsed, found
	}
	message := fmt.Sprintf("cannot read the blueprint: %v", err)
	if errors.Is(err, fs.ErrNotExist) {
		message = "there is no such file; give the path of a blueprint, such as blueprints/web.yaml"
	}
	at := blueprint.Position{File: file, Line: 1, Column: 1}
	return nil, &blueprint.Blueprint{}, blueprint.Diagnostics{{Severity: blueprint.SeverityError, Position: at, Message: message}}
}

// StoreFolders reads the values of --store.
func StoreFolders(flags []string) (map[string]string, error) {
	folders := map[string]string{}
	for _, flag := range flags {
		name, dir, _ := strings.Cut(flag, "=")
		if name == "" || dir == "" {
			return nil, fmt.Errorf("--store %q is not NAME=DIR", flag)
		}
		// A shell leaves a tilde alone in the middle of a word.
		if user, err := os.UserHomeDir(); err == nil && strings.HasPrefix(dir, "~/") {
			dir = user + dir[1:]
		}
		if info, err := os.Stat(dir); err != nil || !info.IsDir() {
			return nil, fmt.Errorf("--store %s: %s is not a folder", name, dir)
		}
		folders[name] = dir
	}
	return folders, nil
}

func schemaCommand(a *cli.App) *cobra.Command {
	return cli.Command("schema", "Print the JSON Schema of blueprints, for editors", `
  torq bp schema > blueprint.schema.json`,
		func(context.Context, []string) error { return a.PrintJSON(json.RawMessage(blueprint.Schema())) })
}
