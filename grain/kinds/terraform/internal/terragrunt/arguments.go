package terragrunt

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/torq-env/torq/grain/internal/process"
	"github.com/torq-env/torq/grain/tfconfig"
	"github.com/torq-env/torq/grain/tgconfig"
)

// Without torq, `apply` both plans and applies, so a unit may give its variables to that command alone. torq runs
// `plan` separately, which must then borrow them.
const (
	// plansForVariable lists the commands whose extra_arguments the run's plan borrows.
	plansForVariable = "TORQ_PLANS_FOR"
	// borrowedPrefix marks the environment variables that the plan borrows.
	borrowedPrefix = "TORQ_LENT_"

	alsoPlan = `commands = [for commands in [%s] : distinct(concat(commands, ` +
		`length(setintersection(commands, split(",", get_env("` + plansForVariable + `", "")))) > 0 ? ["plan"] : []))][0]`
	markBorrowed = `env_vars = { for name, value in %s : ` +
		`(get_terraform_command() == "plan" && !contains(%s, "plan") ? "` + borrowedPrefix + `${name}" : name) => value }`
)

// editArguments gives plan the extra_arguments of apply or destroy. It skips the search of the tree if the unit surely
// has none.
func (u *Unit) editArguments(c config) error {
	hasAny := func(f *tgconfig.File) bool {
		return slices.ContainsFunc(tfconfig.NativeBlocks(f.Body, "terraform"), func(settings *hclsyntax.Block) bool {
			return len(tfconfig.NativeBlocks(settings.Body, "extra_arguments")) > 0
		})
	}
	if c.complete && !slices.ContainsFunc(c.Files, hasAny) {
		return nil
	}
	if err := editBlocks(u.Root, "extra_arguments", "terraform", u.orderArguments); err != nil {
		return err
	}
	return editBlocks(u.Root, "extra_arguments", "terraform", shareArgumentsWithPlan)
}

// shareArgumentsWithPlan adds plan to the commands of extra_arguments, and marks the variables that it gets only that way.
func shareArgumentsWithPlan(e *edit, settings *hclsyntax.Block) {
	for _, block := range tfconfig.NativeBlocks(settings.Body, "extra_arguments") {
		commands := block.Body.Attributes["commands"]
		if commands == nil || !mayLackPlan(commands.Expr) {
			continue
		}
		e.replace(commands.SrcRange, fmt.Sprintf(alsoPlan, e.expression(commands)))
		if variables := block.Body.Attributes["env_vars"]; variables != nil {
			e.replace(variables.SrcRange, fmt.Sprintf(markBorrowed, e.expression(variables), e.expression(commands)))
		}
	}
}

// orderArguments moves the extra_arguments of the run's own command to the end, since the last value wins.
func (u *Unit) orderArguments(e *edit, settings *hclsyntax.Block) {
	command := "apply"
	if u.Destroys {
		command = "destroy"
	}
	var first, last []*hclsyntax.Block
	blocks := tfconfig.NativeBlocks(settings.Body, "extra_arguments")
	for _, block := range blocks {
		names, known := tfconfig.Texts(tfconfig.Constant(tfconfig.Expr(block.Body, "commands")))
		if known && !slices.Contains(names, command) {
			first = append(first, block)
		} else {
			last = append(last, block)
		}
	}
	for i, block := range append(first, last...) {
		if block != blocks[i] {
			e.replace(blocks[i].Range(), string(block.Range().SliceBytes(e.text)))
		}
	}
}

// mayLackPlan is false if the list of commands surely has plan, or surely has neither apply nor destroy.
func mayLackPlan(commands hclsyntax.Expression) bool {
	if call, ok := commands.(*hclsyntax.FunctionCallExpr); ok {
		return !strings.HasPrefix(call.Name, "get_terraform_commands_that_need_")
	}
	names, known := tfconfig.Texts(tfconfig.Constant(commands))
	return !known || !slices.Contains(names, "plan") && (slices.Contains(names, "apply") || slices.Contains(names, "destroy"))
}

// applyBorrowed removes borrowedPrefix from a plan's variables. A borrowed TF_VAR_ always wins. Any other yields to a
// value that the unit gives plan itself, such as a read-only role.
func applyBorrowed(call, run process.Environ) {
	for marked, value := range maps.Clone(call) {
		if name, lent := strings.CutPrefix(marked, borrowedPrefix); lent {
			delete(call, marked)
			if strings.HasPrefix(name, "TF_VAR_") || call[name] == run[name] {
				call[name] = value
			}
		}
	}
}
