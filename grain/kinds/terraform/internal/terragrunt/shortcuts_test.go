package terragrunt

import (
	"cmp"
	"path"
	"path/filepath"
	"testing"

	"github.com/torq-env/torq/grain/internal/process"
)

func TestOnlyOrdinaryUnitsArePlain(t *testing.T) {
	t.Parallel()
	const (
		source  = "terraform { source = \"../module\" }\n"
		include = "include \"root\" { path = find_in_parent_folders(\"root.hcl\") }\n"
		hook    = "terraform {\nbefore_hook \"x\" {}\n}\n"
	)
	for name, test := range map[string]struct {
		unit, root, variable string
		// beside names a file of the unit's that has the text of root in its place.
		beside string
		plain  bool
	}{
		"in place":                {plain: true},
		"a local module":          {unit: source + include, root: `inputs = merge({ a = get_env("A", "") })`, plain: true},
		"a remote module":         {unit: `terraform { source = "git::https://git.test/m.git" }`, plain: true},
		"a module from locals":    {unit: `terraform { source = local.module }`, plain: true},
		"a module outside":        {unit: `terraform { source = "/" }`, plain: true},
		"a remote state":          {unit: include, root: "remote_state {}", plain: true},
		"a remote state, set":     {unit: "remote_state = {}", plain: true},
		"a dependency":            {unit: `dependency "db" {}`, plain: true},
		"a command":               {unit: include, root: `locals { a = run_cmd("date") }`, plain: true},
		"another file":            {unit: `locals { a = read_terragrunt_config("a.hcl") }`, plain: true},
		"a hook":                  {unit: hook},
		"an included hook":        {unit: include, root: hook},
		"extra arguments":         {unit: "terraform {\nextra_arguments \"x\" {}\n}"},
		"protection":              {unit: "prevent_destroy = true"},
		"a role":                  {unit: include, root: `iam_role = "x"`},
		"an exclusion":            {unit: "exclude {}"},
		"an unknown block":        {unit: "novelty {}"},
		"an include from locals":  {unit: `include "x" { path = local.x }`},
		"an include that is gone": {unit: `include "x" { path = "gone.hcl" }`},
		"any file asks":           {root: "locals { a = get_terraform_command () }"},
		"an odd include asks":     {unit: `include "x" { path = "x.tg" }`, beside: "x.tg", root: "locals { a = get_terraform_command() }"},
		"a twin in JSON":          {beside: "terragrunt.hcl.json"},
		"an automatic include":    {beside: "terragrunt.autoinclude.hcl"},
		"values":                  {beside: "terragrunt.values.hcl", plain: true},
		"a setting in a variable": {variable: "TG_IAM_ASSUME_ROLE"},
	} {
		root := treeOf(t, map[string]string{"unit/terragrunt.hcl": test.unit, path.Join("unit", cmp.Or(test.beside, "../root.hcl")): test.root, "module/main.tf": ""})
		unit := Unit{Root: root, Dir: filepath.Join(root, "unit"), Environ: func() process.Environ { return process.Environ{test.variable: "x"} }}
		if plain := unit.isPlain(unit.readConfig()); plain != test.plain {
			t.Errorf("%s: plain is %t", name, plain)
		}
	}
}
