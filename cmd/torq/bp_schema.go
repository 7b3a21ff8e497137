package main

import (
	"context"
	"encoding/json"

	"github.com/spf13/cobra"

	"github.com/torq-env/torq/blueprint"
)

func (a *app) blueprintSchemaCommand() *cobra.Command {
	return command("schema", "Print the JSON Schema of blueprints, for editors", `
  torq bp schema > blueprint.schema.json`,
		func(context.Context, []string) error { return printJSON(a, json.RawMessage(blueprint.Schema())) })
}
