package overrides_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/kinds/terraform"
	"github.com/torq-env/torq/grain/kinds/terraform/internal/overrides"
	"github.com/torq-env/torq/grain/tfconfig"
)

type items = []terraform.ProviderOverride

func attribute(name, text string) map[string]grain.Value {
	return map[string]grain.Value{name: {JSON: grain.TextOutput(text).Value}}
}

func TestOverridesWinAndKeepWhatTheyLeaveOut(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"main.tf":          "terraform {\nrequired_providers {\na = { source = \"team/a\", version = \"1\" }\n}\n}\nprovider \"a\" { alias = \"had\" }",
		"zzzz_override.tf": "terraform {\nrequired_providers {\nb = { source = \"team/b\", version = \"2\" }\n}\n}",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	// Terragrunt may init any number of times.
	for range 2 {
		err := overrides.Write(dir, "terraform", filepath.Join(t.TempDir(), "values.json"), items{
			{Name: "a", Version: "> 3", Attributes: attribute("alias", "had")},
			{Name: "a", Version: "< 4", Attributes: attribute("alias", "new")},
			{Name: "b", Source: "fork/b"},
		})
		// An alias is there twice if both a block and its override have it.
		want := map[string]tfconfig.Provider{
			"a": {Source: "team/a", Version: "> 3, < 4", Aliases: []string{"had", "new", "had", "new"}}, "b": {Source: "fork/b", Version: "2"},
		}
		if diff := cmp.Diff(want, tfconfig.ReadProviders(tfconfig.Disk{}, dir, "terraform")); err != nil || diff != "" {
			t.Fatal(err, diff)
		}
	}
}

func TestItemsThatContradictEachOther(t *testing.T) {
	for want, all := range map[string]items{
		"item 2: an earlier item is for the provider a too":   {{Name: "a"}, {Name: "a"}},
		"item 2: an earlier item is for the provider a.x too": {{Name: "a", Attributes: attribute("alias", "x")}, {Name: "a", Attributes: attribute("alias", "x")}},
		"gives the provider a the source one/a":               {{Name: "a", Source: "one/a"}, {Name: "a", Source: "two/a", Attributes: attribute("alias", "x")}},
		"version goes beside name":                            {{Name: "a", Attributes: attribute("version", "1")}},
	} {
		dir := t.TempDir()
		if err := overrides.Write(dir, "terraform", filepath.Join(dir, "values"), all); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestAModuleThatWouldTakeTheOverridesForItsDataIsRefused(t *testing.T) {
	for arguments, refused := range map[string]bool{
		`path.module, "*.json"`:               true,
		`"${path.root}/", "**/*.{yaml,json}"`: true,
		`".", "**.json"`:                      true,
		`path.module, "policies/*.json"`:      false,
		`"${path.module}/data", "*.json"`:     false,
		`path.module, "policy-*.json"`:        false,
		`path.module, "**"`:                   false,
		`var.folder, "*.json"`:                false,
	} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, "main.tf"), []byte("locals {\nall = fileset("+arguments+")\n}"), 0o600); err != nil {
			t.Fatal(err)
		}
		err := overrides.Write(dir, "terraform", filepath.Join(t.TempDir(), "values.json"), items{{Name: "a"}})
		if refused != (err != nil) || refused && !strings.Contains(err.Error(), "the fileset at main.tf:2 would find") {
			t.Errorf("%s: got %v", arguments, err)
		}
	}
}
