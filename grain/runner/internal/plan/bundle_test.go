package plan

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/torq-env/torq/grain"
)

func (t Tree) put(test *testing.T, files ...string) {
	test.Helper()
	for _, file := range files {
		path := filepath.Join(t.Root, file)
		check(test, os.MkdirAll(filepath.Dir(path), 0o755))
		check(test, os.WriteFile(path, []byte(filepath.Base(file)), 0o755))
	}
}

func TestABundleCarriesWhatPlanningMadeToAnotherTree(t *testing.T) {
	t.Parallel()
	planned := Tree{Root: t.TempDir(), Copy: "unit/.terragrunt-cache/here"}
	planned.put(t, "unit/untouched", "unit/changed", planned.Copy+"/.terraform/modules/fetched")
	before, err := planned.List()
	check(t, err)
	check(t, os.WriteFile(filepath.Join(planned.Root, "unit/changed"), []byte("anew"), 0o755))
	check(t, os.Symlink("changed", filepath.Join(planned.Root, "unit/link")))
	planned.put(t, planned.Copy+"/build/app.zip")
	planned.put(t, planned.Copy+"/terraform.tfstate", planned.Copy+"/backend.tf", planned.Copy+"/.terraform/providers/large",
		"other/.terragrunt-cache/dependency/file", ".git/index")
	made, err := planned.Made(before)
	check(t, err)
	reads(t, made, "[other unit/.terragrunt-cache/here/build unit/.terragrunt-cache/here/build/app.zip unit/changed unit/link]")

	saved := Bundle{State: grain.StateClaim{Lineage: "ours", Serial: 3}, Tools: grain.Tools{Terraform: "1.9.8"}, Plan: []byte("plan"), JSON: []byte("{}")}
	packed, err := saved.Pack(planned, made)
	check(t, err)
	opened, err := OpenBundle(packed)
	check(t, err)
	if opened.State != saved.State || opened.Tools != saved.Tools || string(opened.Plan) != "plan" || string(opened.JSON) != "{}" {
		t.Errorf("opened %+v", opened)
	}

	fresh := Tree{Root: t.TempDir()}
	fresh.put(t, "unit/changed")
	check(t, opened.Restore(fresh))
	linked, err := os.ReadFile(filepath.Join(fresh.Root, "unit/link"))
	check(t, err)
	reads(t, linked, "anew")
	if _, err := os.Stat(filepath.Join(fresh.Root, "build")); err == nil {
		t.Error("the files of Terragrunt's copy were restored before there was one")
	}

	fresh.Copy = "unit/.terragrunt-cache/there"
	check(t, opened.Restore(fresh))
	info, err := os.Stat(filepath.Join(fresh.Root, fresh.Copy, "build/app.zip"))
	check(t, err)
	if info.Mode()&0o100 == 0 {
		t.Errorf("the mode is %s", info.Mode())
	}
}

func TestRestoreStaysInItsTree(t *testing.T) {
	t.Parallel()
	planned := Tree{Root: t.TempDir()}
	planned.put(t, "build/app.zip")
	packed, err := Bundle{}.Pack(planned, []string{"build/app.zip"})
	check(t, err)
	opened, err := OpenBundle(packed)
	check(t, err)

	fresh, outside := Tree{Root: t.TempDir()}, t.TempDir()
	check(t, os.Symlink(outside, filepath.Join(fresh.Root, "build")))
	err = opened.Restore(fresh)
	if written, _ := os.ReadDir(outside); err == nil || len(written) > 0 {
		t.Errorf("got %v, and wrote %v", err, written)
	}
}

func TestABundleThatIsCutShortIsRefused(t *testing.T) {
	t.Parallel()
	packed, err := Bundle{Plan: []byte("plan")}.Pack(Tree{}, nil)
	check(t, err)
	if _, err := OpenBundle(packed[:len(packed)/2]); err == nil {
		t.Error("it was opened")
	}
}
