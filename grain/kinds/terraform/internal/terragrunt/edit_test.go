package terragrunt

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// edited checks what an edit leaves of a file, spaces apart, and that no line has moved.
func edited(t *testing.T, edit func(root string) error, name, text, want string) {
	t.Helper()
	root := treeOf(t, map[string]string{name: text})
	if err := edit(root); err != nil {
		t.Fatal(err)
	}
	after, err := os.ReadFile(filepath.Join(root, name))
	if got := strings.Join(strings.Fields(string(after)), " "); err != nil || got != want {
		t.Errorf("%s: got %s, %v\nwant %s", name, got, err, want)
	}
	if strings.Count(string(after), "\n") != strings.Count(text, "\n") {
		t.Errorf("%s: lines have moved:\n%s", name, after)
	}
}

func TestRemoveMocks(t *testing.T) {
	t.Parallel()
	edited(t, removeMocks, "common/db.hcl", `dependency "db" {
		config_path = "../db"
		skip_outputs = true
		mock_outputs = {
			name = "möck"
		}
		mock_outputs_allowed_terraform_commands = ["plan"]
		mock_outputs_merge_with_state = true
	}
	dependency "order" { skip_outputs = true }
	locals { mock_outputs = 1 }`,
		`dependency "db" { config_path = "../db" } dependency "order" { skip_outputs = true } locals { mock_outputs = 1 }`)
	edited(t, removeMocks, "switched.hcl", `dependency "db" {
		enabled = local.on
		skip_outputs = true
		mock_outputs = {}
		mock_outputs_merge_strategy_with_state = "shallow"
	}`, `dependency "db" { enabled = local.on mock_outputs = {} }`)
	edited(t, removeMocks, "terragrunt.hcl.json", `{"dependency": {"db": {"mock_outputs": {}, "config_path": "../db"}}}`,
		`{"dependency": {"db": {"//" : {}, "config_path": "../db"}}}`)
	edited(t, removeMocks, "README.md", `dependency "db" { mock_outputs = {} }`, `dependency "db" { mock_outputs = {} }`)
	edited(t, removeMocks, "broken.hcl.json", `{"mock_outputs"`, `{"mock_outputs"`)
	edited(t, removeMocks, "broken.hcl", `dependency mock_outputs "`, `dependency mock_outputs "`)
}

func TestOnlyAConstraintThatTorqMetIsRemoved(t *testing.T) {
	t.Parallel()
	remove := func(root string) error { return removeOwnedSettings(root, []string{">= 0.50"}) }
	edited(t, remove, "root.hcl", `terraform_binary = "tofu"
		download_dir = "${get_repo_root()}/cache"
		terragrunt_version_constraint = ">= 0.50"
		inputs = { download_dir = "kept" }`, `inputs = { download_dir = "kept" }`)
	for _, kept := range []string{`terragrunt_version_constraint = ">= 2"`, `terragrunt_version_constraint = local.oldest`} {
		edited(t, remove, "root.hcl", kept, kept)
	}
}
