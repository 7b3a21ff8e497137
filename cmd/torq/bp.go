package main

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/spf13/cobra"

	"github.com/torq-env/torq/blueprint"
	"github.com/torq-env/torq/grain"
)

// maxBlueprint is the limit on a blueprint file.
const maxBlueprint = 1 << 20

func (a *app) blueprintCommand() *cobra.Command {
	bp := group("bp", "Work with blueprints", `
  torq bp list
  torq bp validate blueprints/*.yaml
  torq bp graph blueprints/web.yaml`,
		a.blueprintListCommand(), a.blueprintGetCommand(), a.blueprintPublishCommand(), a.blueprintUnpublishCommand(), a.blueprintLimitCommand(),
		a.blueprintValidateCommand(), a.blueprintGraphCommand(), a.blueprintGenerateCommand(), a.blueprintSchemaCommand())
	bp.Aliases = []string{"blueprint"}
	return bp
}

// readBlueprint reports a file that it cannot read as it does any other mistake.
func readBlueprint(file string) ([]byte, *blueprint.Blueprint, blueprint.Diagnostics) {
	text, err := readFile(file, maxBlueprint)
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
