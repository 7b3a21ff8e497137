package tgconfig

import (
	"cmp"
	"maps"
	"path"
	"path/filepath"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/torq-env/torq/grain/tfconfig"
)

// pathsOnly lists the functions of the mode PathsOnly. The runner's edits and shortcuts depend on what it can evaluate.
var pathsOnly = []string{
	"get_repo_root", "get_terragrunt_dir", "get_parent_terragrunt_dir", "find_in_parent_folders", "dirname",
}

// call returns the result of a function, which is unknown if the files do not tell.
func (f *File) call(name string, args []cty.Value) cty.Value {
	c := f.Config
	if c.Mode == tfconfig.PathsOnly && !slices.Contains(pathsOnly, name) {
		return cty.DynamicVal
	}
	root, here, first := c.Root, c.Abs(f.Base), tfconfig.Argument(args, 0)
	var result string
	switch name {
	case "get_terragrunt_dir":
		result = here
	case "get_original_terragrunt_dir":
		result = c.Abs(c.Dir)
	case "get_repo_root":
		result = root
	case "get_working_dir":
		if c.Mode == tfconfig.Untrusted {
			result = "." // only footprints use this, and they try a relative path from the working folder too
		}
	case "get_path_to_repo_root":
		result = relative(here, root)
	case "get_path_from_repo_root":
		result = relative(root, here)
	case "get_parent_terragrunt_dir":
		result = f.parentDir(first)
	case "path_relative_to_include":
		result = relative(f.parentDir(first), here)
	case "path_relative_from_include":
		result = relative(here, f.parentDir(first))
	case "find_in_parent_folders":
		result = cmp.Or(f.findInParents(first), tfconfig.Argument(args, 1))
		if result == "" && c.Mode == tfconfig.Untrusted {
			result = "/nowhere" // Terragrunt fails, which try() may allow. An unknown path could be any file.
		}
	case "read_terragrunt_config":
		return f.readConfig(first, args)
	default:
		return f.Builtin(name, args)
	}
	if result == "" {
		return cty.DynamicVal
	}
	return cty.StringVal(result)
}

// relative returns "" if from is "".
func relative(from, to string) string {
	name, _ := filepath.Rel(from, to)
	return name
}

// parentDir returns the folder of the only include, or of the one with this label. Without any, it is the file's own.
func (f *File) parentDir(label string) string {
	if len(f.Includes) == 0 {
		return f.Config.Abs(path.Dir(f.Name))
	}
	for name, included := range f.Includes {
		if included != nil && (name == label || len(f.Includes) == 1) {
			return f.Config.Abs(path.Dir(included.Name))
		}
	}
	return ""
}

// findInParents searches as far up as the file system lets it. With no name, it looks for a unit's file.
func (f *File) findInParents(name string) string {
	c := f.Config
	for dir := f.Base; c.Abs(dir) != path.Dir(c.Abs(dir)); {
		dir = path.Join(dir, "..")
		candidate := path.Join(dir, name)
		if name == "" {
			candidate = c.UnitFile(dir)
		}
		if stored := c.Stored(candidate); exists(c.FS, stored) {
			c.Found[stored] = true
			return c.Abs(candidate)
		}
	}
	return ""
}

// Read loads another file as read_terragrunt_config does. It returns nil if that is missing or cannot be read.
func (f *File) Read(written string) *File {
	if written == "" {
		return nil
	}
	name := f.Locate(written)
	return f.Config.Load(name, path.Dir(name))
}

func (f *File) readConfig(written string, args []cty.Value) cty.Value {
	if other := f.Read(written); other != nil {
		return other.export()
	} else if len(args) > 1 && !exists(f.Config.FS, f.Config.Stored(f.Locate(written))) {
		return args[1]
	}
	return cty.DynamicVal
}

// export returns what another file can read of this one.
func (f *File) export() cty.Value {
	if f.exported == cty.NilVal {
		f.exported = cty.DynamicVal // ends a cycle
		inputs := cty.DynamicVal
		if len(f.Includes) == 0 {
			inputs = f.Value(tfconfig.Expr(f.Body, "inputs"))
		}
		f.exported = cty.ObjectVal(map[string]cty.Value{"locals": cty.ObjectVal(f.AllLocals()), "inputs": inputs})
	}
	return f.exported
}

func (f *File) variable(name string) cty.Value {
	switch {
	case name == "values" && f.Config.Values != cty.NilVal:
		return f.Config.Values
	case name != "include" || f.Config.Mode == tfconfig.PathsOnly:
		return cty.DynamicVal
	}
	includes := map[string]cty.Value{}
	for _, label := range slices.Sorted(maps.Keys(f.Includes)) {
		if includes[label] = cty.DynamicVal; f.Includes[label] != nil {
			includes[label] = f.Includes[label].export()
		}
	}
	if unlabelled, ok := includes[""]; ok {
		return unlabelled
	}
	return cty.ObjectVal(includes)
}
