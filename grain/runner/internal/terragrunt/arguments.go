package terragrunt

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/torq-env/torq/grain/runner/internal/process"
)

// Bare, one `apply` plans and applies, so a unit may give its variables for that command alone. torq plans with `plan`, which
// must then get them too.
const (
	// plansForVariable lists the commands that the run's plan stands for.
	plansForVariable = "TORQ_PLANS_FOR"
	// lentPrefix marks the environment variables that the plan has of those commands.
	lentPrefix = "TORQ_LENT_"

	alsoPlan = `commands = [for commands in [%s] : distinct(concat(commands, ` +
		`length(setintersection(commands, split(",", get_env("` + plansForVariable + `", "")))) > 0 ? ["plan"] : []))][0]`
	markLent = `env_vars = { for name, value in %s : ` +
		`(get_terraform_command() == "plan" && !contains(%s, "plan") ? "` + lentPrefix + `${name}" : name) => value }`
)

// editArguments spares a large tree the search, if the unit surely has no extra_arguments.
func (u *Unit) editArguments() error {
	hasAny := func(body *hclsyntax.Body) bool {
		return slices.ContainsFunc(blocksOf(body, "terraform"), func(settings *hclsyntax.Block) bool {
			return len(blocksOf(settings.Body, "extra_arguments")) > 0
		})
	}
	if bodies, complete := u.configuration(); complete && !slices.ContainsFunc(append(bodies, parse(filepath.Join(u.Dir, autoIncludeFile))), hasAny) {
		return nil
	} else if err := u.orderArguments(); err != nil {
		return err
	}
	return lendArguments(u.Root)
}

// lendArguments gives plan the extra_arguments of the commands that it stands for.
func lendArguments(root string) error {
	return spliceFiles(root, []string{"extra_arguments"}, func(text []byte, body *hclsyntax.Body) (splices []splice) {
		for _, settings := range blocksOf(body, "terraform") {
			for _, block := range blocksOf(settings.Body, "extra_arguments") {
				commands := block.Body.Attributes["commands"]
				if commands == nil || !mayLackPlan(commands.Expr) {
					continue
				}
				splices = append(splices, splice{commands.SrcRange, fmt.Sprintf(alsoPlan, spelling(text, commands))})
				if variables := block.Body.Attributes["env_vars"]; variables != nil {
					splices = append(splices, splice{variables.SrcRange, fmt.Sprintf(markLent, spelling(text, variables), spelling(text, commands))})
				}
			}
		}
		return splices
	})
}

// orderArguments puts the extra_arguments of the command that the run stands for after a file's others, since the last value wins.
func (u *Unit) orderArguments() error {
	command := "apply"
	if u.Destroys {
		command = "destroy"
	}
	rank := func(block *hclsyntax.Block) int {
		if commands := block.Body.Attributes["commands"]; commands != nil {
			if names, known := commandsOf(commands.Expr); known && !slices.Contains(names, command) {
				return 0
			}
		}
		return 1
	}
	return spliceFiles(u.Root, []string{"extra_arguments"}, func(text []byte, body *hclsyntax.Body) (splices []splice) {
		for _, settings := range blocksOf(body, "terraform") {
			blocks := blocksOf(settings.Body, "extra_arguments")
			for i, block := range slices.SortedStableFunc(slices.Values(blocks), func(a, b *hclsyntax.Block) int { return rank(a) - rank(b) }) {
				if block != blocks[i] {
					splices = append(splices, splice{blocks[i].Range(), string(block.Range().SliceBytes(text))})
				}
			}
		}
		return splices
	})
}

// commandsOf reads a list that is written out.
func commandsOf(commands hclsyntax.Expression) (names []string, known bool) {
	list, diagnostics := commands.Value(nil)
	if diagnostics.HasErrors() || !list.Type().IsTupleType() {
		return nil, false
	}
	for _, name := range list.AsValueSlice() {
		if name.Type() == cty.String && !name.IsNull() {
			names = append(names, name.AsString())
		}
	}
	return names, true
}

// mayLackPlan is false of commands that surely have plan, or surely have neither apply nor destroy.
func mayLackPlan(commands hclsyntax.Expression) bool {
	if call, ok := commands.(*hclsyntax.FunctionCallExpr); ok {
		return !strings.HasPrefix(call.Name, "get_terraform_commands_that_need_")
	}
	names, known := commandsOf(commands)
	return !known || !slices.Contains(names, "plan") && (slices.Contains(names, "apply") || slices.Contains(names, "destroy"))
}

// takeLent unmarks the lent variables of a plan. A module's variable has the value that apply would give it. Any other yields to
// one that the unit gives plan itself, such as a role that can only read.
func takeLent(call, run process.Environ) {
	for marked, value := range maps.Clone(call) {
		if name, lent := strings.CutPrefix(marked, lentPrefix); lent {
			if delete(call, marked); strings.HasPrefix(name, "TF_VAR_") || call[name] == run[name] {
				call[name] = value
			}
		}
	}
}
