package terragrunt

import (
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/torq-env/torq/grain/internal/process"
	"github.com/torq-env/torq/grain/tfconfig"
	"github.com/torq-env/torq/grain/tgconfig"
)

// An apply can skip Terragrunt only if the unit has nothing but these settings and blocks. They are an allowlist, so
// that a feature of a later Terragrunt is never skipped.
var (
	plainSettings = []string{"inputs", "generate", "remote_state", "terraform_version_constraint", constraintSetting, binarySetting, downloadSetting}
	plainBlocks   = []string{"include", "locals", "terraform", "generate", "remote_state", "dependency", "dependencies", "catalog"}
)

// isPlain is true if Terragrunt would do for an apply exactly what it does for a plan: the unit has no
// hook, extra argument or other setting that depends on the command.
func (u *Unit) isPlain(c config) bool {
	// The unit may read any file of the tree, so none may ask for the command.
	return c.complete && !configuresTerragrunt(u.Environ()) && !slices.ContainsFunc(c.Files, mayDependOnCommand) &&
		!mayMatch(u.Root, commandFunction)
}

var commandFunction = regexp.MustCompile(`get_terraform_(command|cli_args)\b`)

func configuresTerragrunt(environ process.Environ) bool {
	for name := range environ {
		if strings.HasPrefix(name, "TG_") || strings.HasPrefix(name, "TERRAGRUNT_") {
			return true
		}
	}
	return false
}

func mayDependOnCommand(f *tgconfig.File) bool {
	// mayMatch misses an include that is not named .hcl.
	for _, call := range tfconfig.Nodes[*hclsyntax.FunctionCallExpr](f.Body) {
		if commandFunction.MatchString(call.Name) {
			return true
		}
	}
	for name := range f.Body.Attributes {
		if !slices.Contains(plainSettings, name) {
			return true
		}
	}
	return slices.ContainsFunc(f.Body.Blocks, func(block *hclsyntax.Block) bool {
		return !slices.Contains(plainBlocks, block.Type) || len(block.Body.Blocks) > 0
	})
}
