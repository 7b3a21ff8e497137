package tgconfig

import (
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/torq-env/torq/grain/tfconfig"
)

// reader reads a txtar archive.
func reader(layout string, mode tfconfig.Mode) *tfconfig.Reader {
	files := fstest.MapFS{}
	for _, file := range txtar.Parse([]byte(layout)).Files {
		files[file.Name] = &fstest.MapFile{Data: file.Data}
	}
	return &tfconfig.Reader{FS: files, Root: "/repo", Mode: mode}
}

const shared = `
-- terragrunt.hcl --
-- live/terragrunt.hcl.json --
{}
-- root.hcl --
locals { name = "root", }
-- common.hcl --
locals { dir = get_parent_terragrunt_dir() }
inputs = { size = 1 }
-- env/vars.hcl --
locals { dir = get_terragrunt_dir() }
`

func TestFunctions(t *testing.T) {
	const unit = `
-- live/app/terragrunt.hcl --
include "common" { path = find_in_parent_folders("common.hcl") }
include "vars" { path = "../../env/vars.hcl" }
locals {
  name = "app"
  loop = local.loop
}
value = `
	// What is expected in the modes Trusted, Untrusted and PathsOnly. ? is unknown, and = is the one before.
	for expression, results := range map[string]string{
		`"${get_repo_root()} ${get_terragrunt_dir()}" == "/repo /repo/live/app" ? "yes" : "no"`: "yes = =",
		`find_in_parent_folders()`:                    "/repo/live/terragrunt.hcl.json = =",
		`find_in_parent_folders("terragrunt.hcl")`:    "/repo/terragrunt.hcl = =",
		`dirname(find_in_parent_folders("env"))`:      "/repo = =",
		`find_in_parent_folders("none", "fallback")`:  "fallback = =",
		`find_in_parent_folders("none")`:              "? /nowhere ?",
		`get_parent_terragrunt_dir("vars")`:           "/repo/env = =",
		`get_parent_terragrunt_dir()`:                 "? = =",
		`path_relative_to_include("common")`:          "live/app = ?",
		`path_relative_from_include("vars")`:          "../../env = ?",
		`get_path_to_repo_root()`:                     "../.. = ?",
		`get_path_from_repo_root()`:                   "live/app = ?",
		`basename(get_terragrunt_dir())`:              "app = ?",
		`basename(get_repo_root())`:                   "? = =",
		`format("%s-1", upper(local.name))`:           "APP-1 = ?",
		`local.loop`:                                  "? = =",
		`"a${null}"`:                                  "? = =",
		`get_env("HOME")`:                             "? = =",
		`include.common.locals.dir`:                   "/repo = ?",
		`"n${include.common.inputs.size}"`:            "n1 = ?",
		`include.vars.locals.dir`:                     "/repo/live/app = ?",
		`[for a in ["x"] : [for b in [a] : b]][0][0]`: "x ? ?",

		`read_terragrunt_config("../../env/vars.hcl").locals.dir`:  "/repo/env = ?",
		`read_terragrunt_config("none.hcl", { a = "default" }).a`:  "default = ?",
		`read_terragrunt_config("../../root.hcl", { a = "no" }).a`: "? = =", // it is there, but broken
		`read_terragrunt_config("terragrunt.hcl").locals.name`:     "app = ?",
	} {
		var want string
		for i, mode := range []tfconfig.Mode{tfconfig.Trusted, tfconfig.Untrusted, tfconfig.PathsOnly} {
			if result := strings.Fields(results)[i]; result != "=" {
				want = strings.Trim(result, "?")
			}
			own := New(reader(shared+unit+expression, mode), Place{Dir: "live/app"}).LoadUnit()
			if got := own.Text(own.Body, "value"); got != want {
				t.Errorf("in mode %d, %s is %q; want %q", mode, expression, got, want)
			}
		}
	}
}

// statOnly fails a test that opens a file.
type statOnly struct {
	fs.StatFS
	t *testing.T
}

func (s statOnly) Open(name string) (fs.File, error) {
	s.t.Errorf("%s was opened", name)
	return nil, fs.ErrPermission
}

func TestUnitsAndStacksAreFoundByName(t *testing.T) {
	for _, tt := range []struct {
		files, config   string
		isUnit, isStack bool
	}{
		{"root.hcl", "terragrunt.hcl", false, false},
		{"terragrunt.hcl", "terragrunt.hcl", true, false},
		{"terragrunt.hcl.json", "terragrunt.hcl.json", true, false},
		{"terragrunt.hcl terragrunt.hcl.json", "terragrunt.hcl.json", true, false},
		{"terragrunt.stack.hcl", "terragrunt.hcl", false, true},
	} {
		files := fstest.MapFS{}
		for name := range strings.FieldsSeq(tt.files) {
			files["a/"+name] = &fstest.MapFile{}
		}
		fsys := statOnly{files, t}
		if ConfigFile(fsys, "a") != "a/"+tt.config || IsUnit(fsys, "a") != tt.isUnit || IsStack(fsys, "a") != tt.isStack {
			t.Errorf("%s: %s, unit %t, stack %t", tt.files, ConfigFile(fsys, "a"), IsUnit(fsys, "a"), IsStack(fsys, "a"))
		}
	}
}

func TestNothingOutsideTheFileSystemIsRead(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, reader(`
-- outside.hcl --
-- repo/a/terragrunt.hcl --
include "a" { path = "../../outside.hcl" }
include "b" { path = "${get_repo_root()}/../outside.hcl" }
include "c" { path = find_in_parent_folders("outside.hcl") }
`, 0).FS); err != nil {
		t.Fatal(err)
	}
	root := dir + "/repo"
	for fsys, want := range map[fs.FS]int{os.DirFS(root): 0, &tfconfig.Disk{Dir: root}: 3} {
		own := New(&tfconfig.Reader{FS: fsys, Root: root}, Place{Dir: "a"}).LoadUnit()
		if len(own.Included) != want {
			t.Errorf("%T: %d includes were read", fsys, len(own.Included))
		}
	}
}

// summary lists what is set in a Unit.
func summary(u Unit) string {
	words := append([]string{"dir=" + u.Dir}, u.VariableNames...)
	for _, name := range slices.Sorted(maps.Keys(u.SetBy)) {
		words = append(words, name+"<"+u.SetBy[name])
	}
	for word, set := range map[string]bool{"+declares": u.MayDeclareMore, "+sets": u.MaySetMore, "+hooks": u.HasHooks} {
		if set {
			words = append(words, word)
		}
	}
	for _, name := range u.Dependencies {
		words = append(words, "needs:"+name)
	}
	return strings.Join(slices.Sorted(slices.Values(words)), " ")
}

func TestReadUnit(t *testing.T) {
	const (
		layout = `
-- m/main.tf --
variable "a" {}
-- base.hcl --
terraform { source = "${get_parent_terragrunt_dir()}//m" }
inputs = { a = 1, b = 1 }
-- u/terragrunt.hcl --
`
		source  = "terraform { source = \"../m\" }\n"
		include = "include \"base\" { path = find_in_parent_folders(\"base.hcl\") }\n"
	)
	arguments := func(text string) string { return "terraform {\nextra_arguments \"x\" { " + text + " }\n}" }
	generate := func(name, text string) string {
		return "generate \"g\" {\npath = \"" + name + "\"\ncontents = \"" + text + "\"\n}"
	}
	for _, tt := range []struct{ name, unit, want string }{
		{"in place", "-- u/main.tf --\nvariable \"own\" {}", "dir=u own"},
		{"a local module", source, "a dir=m"},
		{"a module that is gone", `terraform { source = "../../gone" }`, "dir=../gone"},
		{"a remote module", `terraform { source = "github.com/a/b" }`, "+declares dir="},
		{"an unknown module", `terraform { source = get_env("M") }`, "+declares dir="},
		{"its files replace the module's", source + "-- u/main.tf --\nvariable \"own\" {}", "dir=m own"},
		{"its inputs beat an include's", include + "inputs = { b = 2 }", "a a<base.hcl b<u/terragrunt.hcl dir=m"},
		{"tfvars beat inputs", include + "-- u/terraform.tfvars --\nb = 3", "a a<base.hcl b<u/terraform.tfvars dir=m"},
		{"no_merge", "include {\npath = \"../base.hcl\"\nmerge_strategy = \"no_merge\"\n}", "dir=u"},
		{"a missing include", `include { path = "gone.hcl" }`, "+declares +sets dir="},
		{"JSON beats HCL", source + "-- u/terragrunt.hcl.json --\n{}", "+declares +sets dir="},
		{"unknown values", "dependency \"d\" {}\ninputs = { a = dependency.d.outputs.a }", "a<u/terragrunt.hcl dir=u needs:d"},
		{"a faulty value", `inputs = { a = [][1] }`, "a<u/terragrunt.hcl dir=u"},
		{"all locals", "locals { a = 1 }\ninputs = local", "a<u/terragrunt.hcl dir=u"},
		{"unknown inputs", `inputs = merge({ a = 1 }, yamldecode(file("a.yaml")))`, "+sets dir=u"},
		{"a hook", "terraform {\nafter_hook \"x\" {}\n}", "+hooks dir=u"},
		{"harmless arguments", arguments(`arguments = ["-lock=false"]`), "dir=u"},
		{"a variable in arguments", arguments(`arguments = ["-var-file=a"]`), "+sets dir=u"},
		{"a variable in env_vars", arguments(`env_vars = { TF_VAR_a = get_env("A") }`), "+sets dir=u"},
		{"files of variables", arguments(`optional_var_files = []`), "+sets dir=u"},
		{"a generated variable", generate("./v.tf", `variable \"made\" {}`), "dir=u made"},
		{"a generated provider", generate("p.tf", `provider \"a\" { region = \"${get_env("R")}\" }`), "dir=u"},
		{"unknown generated text", generate("p.tf", `\n${get_env("R")}`), "+declares dir=u"},
		{"generated tfvars", generate("a.auto.tfvars", `a = ${get_env("R")}`), "+sets dir=u"},
	} {
		u, err := ReadUnit(reader(layout+tt.unit, tfconfig.Trusted), "u", tfconfig.Terraform)
		if got := summary(u); err != nil || got != tt.want {
			t.Errorf("%s: got %q, %v; want %q", tt.name, got, err, tt.want)
		}
	}
	_, err := ReadUnit(reader(layout+"inputs = {", tfconfig.Trusted), "u", tfconfig.Terraform)
	if err == nil || !strings.HasPrefix(err.Error(), "/repo/u/terragrunt.hcl:") {
		t.Errorf("a broken unit gives %v", err)
	}
}

func TestWhereAStackGenerates(t *testing.T) {
	for settings, want := range map[string]string{
		`path = "a"`:          "dev/.terragrunt-stack/a",
		`path = get_env("A")`: "",
		`path = "../../a"`:    "",
		"path = \"a\"\nno_dot_terragrunt_stack = true":           "dev/a",
		"path = \"a\"\nno_dot_terragrunt_stack = get_env(\"A\")": "",
	} {
		r := reader("-- dev/terragrunt.stack.hcl --\nunit \"a\" {\n"+settings+"\n}", tfconfig.Untrusted)
		stack := New(r, Place{Dir: "dev"}).Load("dev/"+StackFile, "dev")
		if got := stack.Destination(stack.Body.Blocks[0]); got != want {
			t.Errorf("%s: got %q, want %q", settings, got, want)
		}
	}
}
