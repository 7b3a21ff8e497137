package module_test

import (
	"encoding/json"
	"os"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/runner/internal/module"
)

type files = map[string]string

func read(t *testing.T, tree files, tofu bool) module.Module {
	t.Helper()
	dir, all := t.TempDir(), fstest.MapFS{}
	for name, text := range tree {
		all[name] = &fstest.MapFile{Data: []byte(text)}
	}
	if err := os.CopyFS(dir, all); err != nil {
		t.Fatal(err)
	}
	return module.Read(dir, tofu)
}

func TestRead(t *testing.T) {
	const language = "language {\ncompatible_with {\nopentofu = \"< 2\"\nother = \"3\"\n}\n}"
	twins := files{"a.tf": `terraform { required_version = "1" }`, "a.tofu": `terraform { required_version = "2" }`}
	for name, tt := range map[string]struct {
		tree files
		tofu bool
		want module.Module
	}{
		"a broken file":       {tree: files{"a.tf": "variable {", "b.tf.json": "{"}},
		"a built-in resource": {tree: files{"a.tf": `resource "terraform_data" "a" {}`}},
		"a provider":          {tree: files{"a.tf": `data "local_file" "a" {}`}, want: module.Module{UsesProviders: true}},
		"a remote module": {
			tree: files{"a.tf": `module "m" { source = "a/b/c" }`},
			want: module.Module{UsesProviders: true, HasRemoteModules: true},
		},
		"a local module, with a cycle": {
			tree: files{
				"a.tf":   `module "m" { source = "./m" }`,
				"m/a.tf": "terraform {\nrequired_version = \"< 2\"\nbackend \"s3\" {}\n}\nvariable \"v\" {}\nmodule \"up\" { source = \"../\" }",
			},
			want: module.Module{RequiredVersions: []string{"< 2"}},
		},
		"an override comes last": {
			tree: files{
				"a_override.tf": "terraform {\nbackend \"http\" {}\n}\nvariable \"v\" { sensitive = true }",
				"z.tf.json":     `{"terraform": {"backend": {"s3": {}}}, "variable": {"v": {"type": "list(string)", "default": null}}}`,
			},
			want: module.Module{Backend: "http", Variables: map[string]module.Variable{"v": {Type: "list", Sensitive: true, HasDefault: true}}},
		},
		"OpenTofu 1.12 ignores required_version in .tf files": {
			tree: files{"a.tf.json": `{"terraform": {"required_version": "1"}}`, "b.tofu.json": `{"terraform": {"required_version": "2"}}`},
			tofu: true,
			want: module.Module{RequiredVersions: []string{"1 || >= 1.12", "2"}},
		},
		"a language block needs OpenTofu 1.12": {
			tree: files{"a.tf": language},
			tofu: true,
			want: module.Module{RequiredVersions: []string{">= 1.12", "< 2"}},
		},
		"a language block says nothing of Terraform": {tree: files{"a.tf": language}},
		"a constant": {
			tree: files{"a.tf": `variable "v" { const = true }`},
			want: module.Module{Variables: map[string]module.Variable{"v": {Const: true}}},
		},
		"Terraform ignores .tofu": {tree: twins, want: module.Module{RequiredVersions: []string{"1"}}},
		"OpenTofu prefers .tofu":  {tree: twins, tofu: true, want: module.Module{RequiredVersions: []string{"2"}}},
	} {
		got := read(t, tt.tree, tt.tofu)
		if diff := cmp.Diff(tt.want, got, cmpopts.EquateEmpty(), cmpopts.IgnoreFields(module.Module{}, "Files", "Fingerprint")); diff != "" {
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
	a, b, c := module.Read(dir+"/a", false), module.Read(dir+"/b", false), module.Read(dir+"/deep/c", false)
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
		m := module.Module{Variables: map[string]module.Variable{"v": {Type: tt.declared}}}
		values, undeclared, err := m.Values(map[string]grain.Value{"v": {JSON: json.RawMessage(tt.input)}, "other": {}})
		if string(values["v"]) != tt.want || (err != nil) != (tt.want == "") || err == nil && !slices.Equal(undeclared, []string{"other"}) {
			t.Errorf("%s as %q: got %s, %v, %v; want %s", tt.input, tt.declared, values["v"], undeclared, err, tt.want)
		}
	}
}

func TestAVerbatimStringIsParsedOnlyForACollection(t *testing.T) {
	const text, parsed = `"{\"a\":1}"`, `{"a":1}`
	for declared, want := range map[string]string{"": text, "any": text, "string": text, "map": parsed, "object": parsed} {
		m := module.Module{Variables: map[string]module.Variable{"v": {Type: declared}}}
		values, _, err := m.Values(map[string]grain.Value{"v": {JSON: json.RawMessage(text), Verbatim: true}})
		if string(values["v"]) != want || err != nil {
			t.Errorf("as %q: got %s, %v; want %s", declared, values["v"], err, want)
		}
	}
}
