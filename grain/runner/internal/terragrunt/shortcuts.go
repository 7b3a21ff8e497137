package terragrunt

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/torq-env/torq/grain/runner/internal/module"
	"github.com/torq-env/torq/grain/runner/internal/process"
)

// An apply without Terragrunt is safe only for a unit that does nothing special. That goes by a list of what is known
// to be harmless, so that a feature of a later Terragrunt takes the long way.
var (
	plainSettings = []string{"inputs", "generate", "remote_state", "terraform_version_constraint", constraintSetting, binarySetting, downloadSetting}
	plainBlocks   = []string{"include", "locals", "terraform", "generate", "remote_state", "dependency", "dependencies", "catalog"}
)

// isPlain is true if Terragrunt would do for an apply exactly what it does for a plan: the unit has no
// hook, extra argument or other setting that depends on the command.
func (u *Unit) isPlain() bool {
	bodies, complete := u.configuration()
	return complete && !steersTerragrunt(u.Environ()) && !slices.ContainsFunc(bodies, hasSpecials) && !asksForCommand(u.Root)
}

// readsInputsAgain is true if the module in dir has an ephemeral variable. No plan holds that, and its
// value may be good for one use.
func readsInputsAgain(dir string) bool {
	for _, variable := range module.Read(dir, true).Variables {
		if variable.Ephemeral {
			return true
		}
	}
	return false
}

var commandFunction = regexp.MustCompile(`get_terraform_(command|cli_args)\b`)

// asksForCommand looks at the whole tree, since a unit may read any file of it.
func asksForCommand(root string) (asks bool) {
	err := eachMention(root, []string{"get_terraform_c"}, func(_ string, text []byte) error {
		asks = asks || commandFunction.Match(text)
		return nil
	})
	return asks || err != nil
}

// configuration returns the unit's own file and those that it includes, and whether that is surely all.
func (u *Unit) configuration() (bodies []*hclsyntax.Body, complete bool) {
	files, complete := includes(u.Root, u.Dir)
	// Terragrunt may read these unasked: the first in place of the unit's own file, the second beside it.
	complete = complete && !exists(u.Dir, configFile+".json") && !exists(u.Dir, autoIncludeFile)
	for _, file := range append(files, filepath.Join(u.Dir, configFile)) {
		body, sound := parseStrictly(file)
		bodies, complete = append(bodies, body), complete && sound && isWithin(file, u.Root)
	}
	return bodies, complete
}

func steersTerragrunt(environ process.Environ) bool {
	for name := range environ {
		if strings.HasPrefix(name, "TG_") || strings.HasPrefix(name, "TERRAGRUNT_") {
			return true
		}
	}
	return false
}

func hasSpecials(body *hclsyntax.Body) bool {
	// An include need not be an .hcl file.
	if calls(body, commandFunction.MatchString) {
		return true
	}
	for name := range body.Attributes {
		if !slices.Contains(plainSettings, name) {
			return true
		}
	}
	return slices.ContainsFunc(body.Blocks, func(block *hclsyntax.Block) bool {
		return !slices.Contains(plainBlocks, block.Type) || len(block.Body.Blocks) > 0
	})
}

func calls(body *hclsyntax.Body, matches func(function string) bool) (found bool) {
	_ = hclsyntax.VisitAll(body, func(node hclsyntax.Node) hcl.Diagnostics {
		if call, ok := node.(*hclsyntax.FunctionCallExpr); ok && matches(call.Name) {
			found = true
		}
		return nil
	})
	return found
}
