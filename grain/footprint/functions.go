package footprint

import (
	"cmp"
	"path"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"
)

// nowhere is what find_in_parent_folders gives where Terragrunt's fails, which try() may allow.
const nowhere = "/nowhere"

// pure has the functions that paths are commonly built with.
var pure = map[string]function.Function{
	"concat": stdlib.ConcatFunc, "element": stdlib.ElementFunc, "format": stdlib.FormatFunc, "join": stdlib.JoinFunc,
	"lookup": stdlib.LookupFunc, "lower": stdlib.LowerFunc, "merge": stdlib.MergeFunc, "slice": stdlib.SliceFunc,
	"split": stdlib.SplitFunc, "trimprefix": stdlib.TrimPrefixFunc, "trimspace": stdlib.TrimSpaceFunc,
	"trimsuffix": stdlib.TrimSuffixFunc, "upper": stdlib.UpperFunc, "length": stdlib.LengthFunc,
}

var wideVerb = regexp.MustCompile(`%[^a-zA-Z%]*\d{4}`)

// function returns the function of that name. One that is not here, or fails, gives an unknown value.
func (s *scope) function(name string) function.Function {
	return function.New(&function.Spec{
		VarParam: &function.Parameter{Type: cty.DynamicPseudoType, AllowNull: true},
		Type:     function.StaticReturnType(cty.DynamicPseudoType),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			return s.call(name, args), nil
		},
	})
}

func (s *scope) call(name string, args []cty.Value) cty.Value {
	texts := make([]string, max(2, len(args)))
	for i, arg := range args {
		texts[i], _ = text(arg)
	}
	if f, ok := pure[name]; ok && isLight(args...) && !slices.ContainsFunc(texts, wideVerb.MatchString) {
		if value, err := f.Call(args); err == nil {
			return value
		}
	}
	var result string
	switch {
	case name == "dirname":
		result = path.Dir(texts[0])
	case name == "basename" && path.Clean(texts[0]) != root:
		result = path.Base(texts[0])
	case s.file != nil && name == "read_terragrunt_config":
		if other := s.file.read(texts[0]); other != nil {
			return other.object()
		} else if len(args) > 1 && !s.file.exists(texts[0]) {
			return args[1]
		}
	case s.file != nil:
		result = s.file.pathFunction(name, texts[0], texts[1])
	}
	if result == "" {
		return cty.DynamicVal
	}
	return cty.StringVal(result)
}

// pathFunction carries out one of Terragrunt's. It returns nothing where it cannot tell.
func (c *configuration) pathFunction(name, first, second string) string {
	here := absolute(c.base)
	switch name {
	case "get_terragrunt_dir":
		return here
	case "get_original_terragrunt_dir":
		return absolute(c.dir)
	case "get_repo_root":
		return root
	case "get_working_dir":
		return "."
	case "get_path_to_repo_root":
		return relative(here, root)
	case "get_path_from_repo_root":
		return relative(root, here)
	case "get_parent_terragrunt_dir":
		return c.parent(first)
	case "path_relative_to_include":
		return relative(c.parent(first), here)
	case "path_relative_from_include":
		return relative(here, c.parent(first))
	case "find_in_parent_folders":
		return cmp.Or(c.findInParents(cmp.Or(first, unitFile)), second, nowhere)
	}
	return ""
}

// parent is the folder of an include: in an included file its own, and otherwise the named or only one.
func (c *configuration) parent(label string) string {
	if len(c.includes) == 0 {
		return absolute(c.folder)
	}
	for name, included := range c.includes {
		if included != nil && (name == label || len(c.includes) == 1) {
			return absolute(included.folder)
		}
	}
	return ""
}

func (c *configuration) findInParents(name string) string {
	for dir := c.base; dir != "." && dir != path.Dir(dir); {
		dir = path.Dir(dir)
		candidate := path.Join(dir, name)
		if name == unitFile {
			candidate = cmp.Or(c.fileIn(dir, name), candidate)
		}
		if stored := c.stored(candidate); c.holds(stored) {
			c.found[reference{path: stored, as: asName}] = true
			return absolute(candidate)
		}
	}
	return ""
}

func relative(from, to string) string {
	name, _ := filepath.Rel(from, to)
	return name
}
