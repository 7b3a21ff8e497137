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

// Two short cuts, an apply without Terragrunt and an init in a head start, are safe only for a unit that
// does nothing special. Each goes by a list of what is
// known to be harmless, so that a feature of a later Terragrunt takes the long way.
var (
	plainSettings = []string{"inputs", "generate", "remote_state", "terraform_version_constraint", constraintSetting, binarySetting, downloadSetting}
	plainBlocks   = []string{"include", "locals", "terraform", "generate", "remote_state", "dependency", "dependencies", "catalog"}
	// reachingOut are those of them that read more than the tree.
	reachingOut = []string{"remote_state", "dependency", "dependencies"}

	pureFunctions = strings.Fields(`
		find_in_parent_folders get_env get_original_terragrunt_dir get_parent_terragrunt_dir get_path_from_repo_root
		get_path_to_repo_root get_platform get_repo_root get_terragrunt_dir path_relative_from_include path_relative_to_include
		abspath basename coalesce concat contains dirname element format join jsondecode jsonencode keys length lookup lower
		merge replace split substr tolist tomap tonumber toset tostring trimprefix trimsuffix try upper values yamldecode yamlencode`)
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

// IsInert is true if the unit reads only the run's own tree, and changes nothing outside it, until its
// module is initialised. No other grain can then affect that part of its run.
func (u *Unit) IsInert() bool {
	bodies, _ := u.configuration()
	needs := ReadNeeds(u.Root, u.Dir)
	local := !needs.unreadSource && isWithin(needs.Module, u.Root) && exists(needs.Module, ".")
	return local && !exists(u.Dir, "terragrunt.values.hcl") && u.isPlain() && !slices.ContainsFunc(bodies, reachesOut)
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

func reachesOut(body *hclsyntax.Body) (reaches bool) {
	for _, name := range reachingOut {
		reaches = reaches || body.Attributes[name] != nil || len(blocksOf(body, name)) > 0
	}
	return reaches || calls(body, func(function string) bool { return !slices.Contains(pureFunctions, function) })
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
