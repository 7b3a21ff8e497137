package tfconfig

import (
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/zclconf/go-cty/cty"

	"github.com/torq-env/torq/grain"
)

type files = map[string]string

// tree makes a file system. A file whose text is "-> TARGET" is a link.
func tree(texts files) fstest.MapFS {
	all := fstest.MapFS{}
	for name, text := range texts {
		all[name] = &fstest.MapFile{Data: []byte(text)}
		if target, isLink := strings.CutPrefix(text, "-> "); isLink {
			all[name] = &fstest.MapFile{Data: []byte(target), Mode: fs.ModeSymlink}
		}
	}
	return all
}

var compareValues = cmp.Comparer(func(a, b cty.Value) bool { return a.RawEquals(b) })

func TestRead(t *testing.T) {
	const language = "language {\ncompatible_with {\nopentofu = \"< 2\"\nother = \"3\"\n}\n}"
	null := cty.NullVal(cty.DynamicPseudoType)
	twins := files{"a.tf": `terraform { required_version = "1" }`, "a.tofu": `terraform { required_version = "2" }`}
	for name, tt := range map[string]struct {
		tree   files
		engine string
		want   Module
	}{
		"a broken file":       {tree: files{"a.tf": "variable {", "b.tf.json": "{"}},
		"a built-in resource": {tree: files{"a.tf": `resource "terraform_data" "a" {}`}},
		"a provider":          {tree: files{"a.tf": `data "local_file" "a" {}`}, want: Module{UsesProviders: true}},
		"a remote module": {
			tree: files{"a.tf": `module "m" { source = "a/b/c" }`},
			want: Module{UsesProviders: true, HasRemoteModules: true},
		},
		"a local module, with a cycle": {
			tree: files{
				"a.tf":   `module "m" { source = "./m" }`,
				"m/a.tf": "terraform {\nrequired_version = \"< 2\"\nbackend \"s3\" {}\n}\nvariable \"v\" {}\nmodule \"up\" { source = \"../\" }",
			},
			want: Module{RequiredVersions: []string{"< 2"}},
		},
		"an override comes last": {
			tree: files{
				"a_override.tf": "terraform {\nbackend \"http\" {}\n}\nvariable \"v\" { sensitive = true }",
				"z.tf.json":     `{"terraform": {"backend": {"s3": {}}}, "variable": {"v": {"type": "list(string)", "default": null}}}`,
			},
			want: Module{Backend: "http", Variables: map[string]Variable{"v": {Name: "v", Type: "list", Sensitive: true, Default: &null}}},
		},
		"OpenTofu 1.12 ignores required_version in .tf files": {
			tree:   files{"a.tf.json": `{"terraform": {"required_version": "1"}}`, "b.tofu.json": `{"terraform": {"required_version": "2"}}`},
			engine: OpenTofu,
			want:   Module{RequiredVersions: []string{"1 || >= 1.12", "2"}},
		},
		"a language block needs OpenTofu 1.12": {
			tree:   files{"a.tf": language},
			engine: OpenTofu,
			want:   Module{RequiredVersions: []string{">= 1.12", "< 2"}},
		},
		"a language block says nothing of Terraform": {tree: files{"a.tf": language}},
		"a constant": {
			tree: files{"a.tf": `variable "v" { const = true }`},
			want: Module{Variables: map[string]Variable{"v": {Name: "v", Const: true}}},
		},
		"a flag in quotes": {
			tree: files{"a.tf": `variable "v" { sensitive = "true" }`, "b.tf.json": `{"variable": {"w": {"ephemeral": "true"}}}`},
			want: Module{Variables: map[string]Variable{"v": {Name: "v", Sensitive: true}, "w": {Name: "w", Ephemeral: true}}},
		},
		"allowed values": {
			tree: files{"a.tf": "variable \"v\" {\nvalidation { condition = contains([1, \"a\"], var.v) }\n" +
				"validation { condition = contains([2], var.other) }\n}"},
			want: Module{Variables: map[string]Variable{"v": {Name: "v", Allowed: []string{"1", "a"}}}},
		},
		"outputs keep their order": {
			tree: files{"a.tf": "output \"z\" { description = \"last\" }\noutput \"a\" {}", "override.tf": `output "z" {}`},
			want: Module{OutputNames: []string{"z", "a"}, OutputDescriptions: map[string]string{"z": "last", "a": ""}},
		},
		"links that loop": {tree: files{
			"a.tf": "module \"a\" { source = \"./here\" }\nmodule \"b\" { source = \"./loop\" }", "here": "-> .", "loop": "-> loop",
		}},
		"Terraform ignores .tofu": {tree: twins, want: Module{RequiredVersions: []string{"1"}}},
		"OpenTofu prefers .tofu":  {tree: twins, engine: OpenTofu, want: Module{RequiredVersions: []string{"2"}}},
	} {
		got := Read(tree(tt.tree), ".", tt.engine)
		if diff := cmp.Diff(tt.want, got, cmpopts.EquateEmpty(), cmpopts.IgnoreFields(Module{}, "Files", "Fingerprint", "Cloud", "VariableNames"), compareValues); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestTheFingerprintFollowsLinkedModules(t *testing.T) {
	dir := t.TempDir()
	tree := fstest.MapFS{
		"modules/app/main.tf": {Data: []byte(`module "lib" { source = "../lib" }`)},
		"modules/lib/main.tf": {Data: []byte(`terraform { required_version = "1" }`)},
	}
	for root, link := range map[string]string{"a": "../modules/app", "b": "../modules/app", "deep/c": "../../modules/app"} {
		tree[root+"/main.tf"] = &fstest.MapFile{Data: []byte(`module "app" { source = "./app" }`)}
		tree[root+"/app"] = &fstest.MapFile{Data: []byte(link), Mode: os.ModeSymlink}
	}
	if err := os.CopyFS(dir, tree); err != nil {
		t.Fatal(err)
	}
	a, b, c := Read(tree, "a", Terraform), Read(Disk{}, dir+"/b", Terraform), Read(Disk{Dir: dir}, "deep/c", Terraform)
	if a.Fingerprint != b.Fingerprint || a.Fingerprint == c.Fingerprint {
		t.Error("it is not the same exactly where init records the same folders")
	}
	if !slices.Equal(a.RequiredVersions, []string{"1"}) {
		t.Errorf("the linked module's own call was not read: %+v", a)
	}
}

func TestValues(t *testing.T) {
	for _, tt := range []struct{ declared, input, want string }{
		{"string", `1.10`, `"1.10"`},
		{"string", `[1,"a"]`, `"[1,\"a\"]"`},
		{"string", `null`, `null`},
		{"number", `"007"`, `"007"`},
		{"", `"007"`, `"007"`},
		{"", `"null"`, `"null"`},
		{"", `"[not JSON]"`, `"[not JSON]"`},
		{"any", `"{\"id\":123456789012345678}"`, `{"id":123456789012345678}`},
		{"map", `"{ id = 123456789012345678 }"`, `{"id":123456789012345678}`},
		{"list", `"[\"${x}\"]"`, `["${x}"]`},
		{"list", `"a"`, ``},
		{"list", `"null"`, ``},
		{"list", `"[file(\"x\")]"`, ``},
	} {
		m := Module{Variables: map[string]Variable{"v": {Type: tt.declared}}}
		values, undeclared, err := m.Values(map[string]grain.Value{"v": {JSON: json.RawMessage(tt.input)}, "other": {}})
		if string(values["v"]) != tt.want || (err != nil) != (tt.want == "") || err == nil && !slices.Equal(undeclared, []string{"other"}) {
			t.Errorf("%s as %q: got %s, %v, %v; want %s", tt.input, tt.declared, values["v"], undeclared, err, tt.want)
		}
	}
}

func TestAVerbatimStringIsParsedOnlyForACollection(t *testing.T) {
	const text, parsed = `"{\"a\":1}"`, `{"a":1}`
	for declared, want := range map[string]string{"": text, "any": text, "string": text, "map": parsed, "object": parsed} {
		m := Module{Variables: map[string]Variable{"v": {Type: declared}}}
		values, _, err := m.Values(map[string]grain.Value{"v": {JSON: json.RawMessage(text), Verbatim: true}})
		if string(values["v"]) != want || err != nil {
			t.Errorf("as %q: got %s, %v; want %s", declared, values["v"], err, want)
		}
	}
}

// listingOnly fails a test that opens a file.
type listingOnly struct {
	fstest.MapFS
	t *testing.T
}

func (l listingOnly) Open(name string) (fs.File, error)    { return nil, l.refuse(name) }
func (l listingOnly) ReadFile(name string) ([]byte, error) { return nil, l.refuse(name) }

func (l listingOnly) refuse(name string) error {
	l.t.Errorf("%s was opened", name)
	return fs.ErrPermission
}

func TestWhichFilesAnEngineReads(t *testing.T) {
	for _, tt := range []struct{ present, terraform, tofu string }{
		{"README.md a.tfvars a.tftest.hcl .hidden.tf a.tf~ folder.tf/a.tf", "", ""},
		{"a.tofu", "", "a.tofu"},
		{"a.tf a.tofu b.tf", "a.tf b.tf", "a.tofu b.tf"},
		{"a.tf a.tofu.json", "a.tf", "a.tf a.tofu.json"},
		{"a.tf.json a.tofu.json", "a.tf.json", "a.tofu.json"},
		{"a_override.tf nooverride.tf override.tf.json z.tofu", "nooverride.tf a_override.tf override.tf.json", "nooverride.tf z.tofu a_override.tf override.tf.json"},
	} {
		all := files{}
		for name := range strings.FieldsSeq(tt.present) {
			all["m/"+name] = ""
		}
		for engine, want := range map[string]string{Terraform: tt.terraform, OpenTofu: tt.tofu} {
			if got := strings.Join(Read(tree(all), "m", engine).Files, " "); got != want {
				t.Errorf("of %s, %s reads %q; want %q", tt.present, engine, got, want)
			}
			if got := HasModule(listingOnly{tree(all), t}, "m", engine); got != (want != "") {
				t.Errorf("%s is a module for %s: %t", tt.present, engine, got)
			}
		}
	}
}

func TestReadRoot(t *testing.T) {
	reader := &Reader{Root: "/repo", Mode: Trusted, FS: tree(files{
		"app/main.tf": `variable "a" {}
			module "near" { source = "./near" }
			module "far" { source = "../far" }`,
		"app/hidden.tf":          "variable {",
		"app/hidden.tofu":        `variable "b" {}`,
		"app/terraform.tfvars":   "a = 1",
		"app/x.auto.tfvars.json": `{"b": 1}`,
		"app/other.tfvars":       "c = 1",
		"app/near/main.tf":       "variable {",
	})}
	root, err := reader.ReadRoot("app", OpenTofu)
	want := map[string]string{"a": "app/terraform.tfvars", "b": "app/x.auto.tfvars.json"}
	if err != nil || !maps.Equal(root.SetBy, want) || !slices.Equal(root.VariableNames, []string{"b", "a"}) || !slices.Equal(root.Needs, []string{"far"}) {
		t.Errorf("got %+v, %v", root, err)
	}
	if _, err := reader.ReadRoot("app", Terraform); err == nil || !strings.HasPrefix(err.Error(), "/repo/app/hidden.tf:1:10: ") {
		t.Errorf("a broken file gives %v", err)
	}
}

func TestACloudBlockKeepsItsSettingsWhenItIsNamed(t *testing.T) {
	const main = "terraform {\n cloud {\n organization = var.org\n workspaces {\n name = null\n project = \"p\"\n}\n}\n}\n"
	with := func(override, text string) Cloud {
		return Read(tree(files{"main.tf": main, override: text}), ".", OpenTofu).Cloud
	}
	open := with("empty.tf", "")
	const want = `terraform { cloud { organization = var.org workspaces { name = "w" project = "p" } } }`
	if got := strings.Join(strings.Fields(open.Named("w")), " "); !open.Open() || got != want {
		t.Errorf("%+v became %s", open, got)
	}
	if named := with("named_override.tf", open.Named("w")); named.Name != "w" || named.Open() {
		t.Errorf("the override reads as %+v", named)
	}
	tagged := with("tags_override.tf.json", `{"terraform": {"cloud": {"workspaces": {"tags": ["a"]}}}}`)
	if !tagged.Tagged() || tagged.Open() {
		t.Errorf("the last block reads as %+v", tagged)
	}
}

func TestInstalledModules(t *testing.T) {
	modules, err := FindInstalled(tree(files{
		"main.tf": "resource \"aws_vpc\" \"a\" {\nprovisioner \"local-exec\" {}\n}\n" +
			"removed {\nfrom = aws_vpc.gone\nprovisioner \"file\" { when = destroy }\n}",
		ManifestFile: `{"Modules": [{"Key": "", "Dir": "."}, {"Key": "a.b", "Dir": ".terraform/modules/a.b"},
			{"Key": "z", "Dir": ".terraform/modules/a.b"}]}`,
		".terraform/modules/a.b/main.tf.json": `{"resource": {"null_resource": {"c": {"provisioner": {"local-exec": {"when": "destroy"}}}}}}`,
	}), ".", Terraform)
	if err != nil {
		t.Fatal(err)
	}
	for want, got := range map[string][]string{
		"aws_vpc.gone module.a.module.b.null_resource.c module.z.null_resource.c": modules.DestroyProvisioners(),
		"aws_vpc.a module.a.module.b.null_resource.c module.z.null_resource.c":    modules.LocalProvisioners(),
		"aws_vpc aws_vpc null_resource":                                           modules.TypeNames(),
		"aws null":                                                                slices.Sorted(maps.Keys(modules.Providers())),
	} {
		if strings.Join(got, " ") != want {
			t.Errorf("got %q, want %s", got, want)
		}
	}
	if _, err := FindInstalled(tree(files{ManifestFile: "{"}), ".", Terraform); err == nil {
		t.Error("a broken manifest is accepted")
	}
}

func TestDiskHidesWhatIsNotVisible(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, tree(files{"a/shown.tf": "", "a/ignored.tf": "", "b/main.tf": ""})); err != nil {
		t.Fatal(err)
	}
	disk := Disk{Dir: dir + "/a", Visible: func(path string) bool { return !strings.Contains(path, "ignored") }}
	_, err := fs.ReadFile(disk, "ignored.tf")
	if got := list(disk, "."); !slices.Equal(got, []string{"shown.tf"}) || !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %q, %v", got, err)
	}
	if !HasModule(disk, "../b", Terraform) || !HasModule(disk, dir+"/b", Terraform) {
		t.Error("a path that leaves the folder is not followed")
	}
}
