package backend

import (
	"strings"
	"testing"
)

func TestACloudBlockKeepsItsSettingsWhenItIsNamed(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	write(t, dir, "main.tf", "terraform {\n cloud {\n organization = var.org\n workspaces {\n name = null\n project = \"p\"\n}\n}\n}\n")
	write(t, dir, "tags_override.tf.json", `{"terraform": {"cloud": {"workspaces": {"tags": ["a"]}}}}`)
	open := ReadCloud(dir, []string{"main.tf"})
	const want = `terraform { cloud { organization = var.org workspaces { name = "w" project = "p" } } }`
	if got := strings.Join(strings.Fields(open.Named("w")), " "); !open.Open() || got != want {
		t.Errorf("%+v became %s", open, got)
	}
	write(t, dir, "named_override.tf", open.Named("w"))
	if named := ReadCloud(dir, []string{"main.tf", "named_override.tf"}); named.Name != "w" || named.Open() {
		t.Errorf("the override reads as %+v", named)
	}
	if tagged := ReadCloud(dir, []string{"main.tf", "tags_override.tf.json"}); !tagged.Tagged() || tagged.Open() {
		t.Errorf("the last block reads as %+v", tagged)
	}
}
