package module

import (
	"cmp"
	"path/filepath"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"
)

// function returns Terragrunt's function of that name. One that is not here gives an unknown value.
func (c *configuration) function(name string) function.Function {
	switch name {
	case "merge":
		return stdlib.MergeFunc
	case "format":
		return stdlib.FormatFunc
	}
	return function.New(&function.Spec{
		VarParam: &function.Parameter{Type: cty.DynamicPseudoType, AllowNull: true},
		Type:     function.StaticReturnType(cty.DynamicPseudoType),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			first := ""
			if len(args) > 0 {
				first, _ = text(args[0])
			}
			if name == "read_terragrunt_config" {
				return c.readOther(c.resolve(first)), nil
			}
			if path := c.pathFunction(name, first); path != "" {
				return cty.StringVal(path), nil
			}
			return cty.DynamicVal, nil
		},
	})
}

func (c *configuration) readOther(path string) cty.Value {
	other, err := c.reader.configuration(c.evaluation, path, filepath.Dir(path))
	if err != nil {
		return cty.DynamicVal
	}
	return other.object()
}

// pathFunction returns nothing where it cannot tell.
func (c *configuration) pathFunction(name, argument string) string {
	// In an included file, the parent is that file. In the unit's own, it is the only include.
	parent := filepath.Dir(c.path)
	if len(c.merged) == 1 && !c.lostInclude {
		parent = filepath.Dir(c.merged[0].path)
	} else if len(c.merged) > 0 || c.lostInclude {
		parent = ""
	}
	switch name {
	case "dirname":
		return filepath.Dir(argument)
	case "basename":
		return filepath.Base(argument)
	case "get_terragrunt_dir":
		return c.dir
	case "get_repo_root":
		return c.root
	case "get_path_to_repo_root":
		return relative(c.dir, c.root)
	case "get_path_from_repo_root":
		return relative(c.root, c.dir)
	case "get_parent_terragrunt_dir":
		return parent
	case "path_relative_to_include":
		return relative(parent, c.dir)
	case "path_relative_from_include":
		return relative(c.dir, parent)
	case "find_in_parent_folders":
		for dir := c.dir; dir != filepath.Dir(dir); {
			dir = filepath.Dir(dir)
			if path := filepath.Join(dir, cmp.Or(argument, unitFile)); c.reader.holds(path) {
				return path
			}
		}
	}
	return ""
}

func relative(from, to string) string {
	path, _ := filepath.Rel(from, to)
	return path
}
