package terragrunt

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// withIncludedFlags evaluates an expression with more flags. An exposed flag has only its default. One that is set from outside is
// text until it meets its block, and then takes the type of that default. In older versions `feature` may be a null that merge panics at.
const withIncludedFlags = `[for feature in [merge(try({ for name, flag in feature : name => flag }, {}), ` +
	`{ for name, flag in merge(%s) : name => { name = name, value = try(` +
	`[for set in [feature[name].value] : jsondecode(substr(jsonencode(flag.default), 0, 1) == "\"" ? jsonencode(set) : set)][0], ` +
	`feature[name].value, flag.default) } })] : %s][0]`

// includedFlags lets a marker read the `feature` blocks of a file's includes. An `exclude` sees those, but before
// Terragrunt 1.1 a `dependency` sees only the file's own.
type includedFlags struct {
	text []byte
	body *hclsyntax.Body
	used bool
}

// spelling is the attribute's expression, in which each flag that the file lacks falls back on the includes.
func (f *includedFlags) spelling(attribute *hclsyntax.Attribute) string {
	includes := blocksOf(f.body, "include")
	if len(includes) == 0 || !slices.ContainsFunc(attribute.Expr.Variables(), f.lacks) {
		return spelling(f.text, attribute)
	}
	f.used = true
	var sources []string
	for _, include := range includes {
		exposed := "include"
		if len(include.Labels) > 0 && include.Labels[0] != "" {
			exposed = fmt.Sprintf("include[%q]", include.Labels[0])
		}
		sources = append(sources, "try("+exposed+".feature, {})")
	}
	return fmt.Sprintf(withIncludedFlags, strings.Join(sources, ", "), spelling(f.text, attribute))
}

// lacks is true of a reference to a flag that the file does not declare.
func (f *includedFlags) lacks(variable hcl.Traversal) bool {
	name, _ := variable[min(1, len(variable)-1)].(hcl.TraverseAttr)
	declares := func(block *hclsyntax.Block) bool { return slices.Contains(block.Labels, name.Name) }
	return variable.RootName() == "feature" && !slices.ContainsFunc(blocksOf(f.body, "feature"), declares)
}

// exposures has the includes exposed, if a spelling reads them.
func (f *includedFlags) exposures() (splices []splice) {
	if !f.used {
		return nil
	}
	for _, include := range blocksOf(f.body, "include") {
		kept := "expose = true\n"
		for name, attribute := range include.Body.Attributes {
			if name != "expose" {
				kept += name + " = " + spelling(f.text, attribute) + "\n"
			}
		}
		splices = append(splices, splice{hcl.RangeBetween(include.OpenBraceRange, include.CloseBraceRange), "{\n" + kept + "}"})
	}
	return splices
}
