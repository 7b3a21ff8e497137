package terragrunt

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
)

const configFile = "terragrunt.hcl"

// Needs is what can be told of a unit's tools without running Terragrunt. It is a first guess: the
// module's own needs are checked again once Terragrunt has fetched it.
type Needs struct {
	// Terraform and Terragrunt are constraints on those versions.
	Terraform, Terragrunt []string
	// Module is the folder of the unit's module, if that is local.
	Module string

	binary string
	// unreadSource is true if the unit has a source that only Terragrunt can evaluate.
	unreadSource bool
}

// ReadNeeds reads the unit in dir, and the files that it includes.
func ReadNeeds(root, dir string) Needs {
	needs := Needs{Module: dir}
	files, _ := includes(root, dir)
	for _, file := range files {
		needs.read(parse(file), root, dir, filepath.Dir(file))
	}
	needs.read(parse(filepath.Join(dir, configFile)), root, dir, dir)
	return needs
}

// read takes what body sets over what an included file has set.
func (n *Needs) read(body *hclsyntax.Body, root, dir, parent string) {
	if constraint := evaluate(body, "terraform_version_constraint", root, dir, parent); constraint != "" {
		n.Terraform = []string{constraint}
	}
	if constraint := evaluate(body, constraintSetting, root, dir, parent); constraint != "" {
		n.Terragrunt = []string{constraint}
	}
	n.binary = cmp.Or(evaluate(body, binarySetting, root, dir, parent), n.binary)
	for _, block := range blocksOf(body, "terraform") {
		if source := evaluate(block.Body, "source", root, dir, parent); source != "" {
			n.Module = absolute(dir, source)
		} else if block.Body.Attributes["source"] != nil {
			n.unreadSource = true
		}
	}
}

func parse(path string) *hclsyntax.Body {
	body, _ := parseStrictly(path)
	return body
}

func parseStrictly(path string) (body *hclsyntax.Body, sound bool) {
	text, err := os.ReadFile(path)
	file, diagnostics := hclsyntax.ParseConfig(text, path, hcl.InitialPos)
	return file.Body.(*hclsyntax.Body), err == nil && !diagnostics.HasErrors()
}

func absolute(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// evaluate returns a text attribute that needs no more than the functions for paths, or "".
func evaluate(body *hclsyntax.Body, name, root, dir, parent string) string {
	attribute := body.Attributes[name]
	if attribute == nil {
		return ""
	}
	value, diagnostics := attribute.Expr.Value(&hcl.EvalContext{Functions: map[string]function.Function{
		"get_repo_root":             textFunction(func(string) string { return root }),
		"get_terragrunt_dir":        textFunction(func(string) string { return dir }),
		"get_parent_terragrunt_dir": textFunction(func(string) string { return parent }),
		"dirname":                   textFunction(filepath.Dir),
		"find_in_parent_folders":    textFunction(func(name string) string { return findAbove(root, dir, name) }),
	}})
	if diagnostics.HasErrors() || value.Type() != cty.String || value.IsNull() || !value.IsKnown() {
		return ""
	}
	return value.AsString()
}

func textFunction(do func(firstArgument string) string) function.Function {
	return function.New(&function.Spec{
		VarParam: &function.Parameter{Type: cty.String},
		Type:     function.StaticReturnType(cty.String),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			args = append(args, cty.StringVal(""))
			if result := do(args[0].AsString()); result != "" {
				return cty.StringVal(result), nil
			}
			return cty.NilVal, errors.New("no result")
		},
	})
}

func findAbove(root, dir, name string) string {
	if name == "" {
		name = configFile
	}
	for dir != root && strings.HasPrefix(dir, root) {
		if dir = filepath.Dir(dir); exists(dir, name) {
			return filepath.Join(dir, name)
		}
	}
	return ""
}
