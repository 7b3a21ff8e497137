package plan

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/internal/worktree"
)

func TestABundleCarriesThePlanAndItsFiles(t *testing.T) {
	t.Parallel()
	planned := worktree.Tree{Root: t.TempDir()}
	check(t, os.WriteFile(filepath.Join(planned.Root, "app.zip"), []byte("code"), 0o600))
	saved := Bundle{State: grain.StateClaim{Lineage: "ours", Serial: 3}, Tools: grain.Tools{Terraform: "1.9.8"}, Plan: []byte("plan"), JSON: []byte("{}")}
	packed, err := saved.Pack(planned, []string{"app.zip"})
	check(t, err)
	opened, err := OpenBundle(packed)
	check(t, err)
	if opened.State != saved.State || opened.Tools != saved.Tools || string(opened.Plan) != "plan" || string(opened.JSON) != "{}" {
		t.Errorf("opened %+v", opened)
	}
	reads(t, opened.Files.Paths(planned), "[app.zip]")
}

func TestABundleThatIsCutShortIsRefused(t *testing.T) {
	t.Parallel()
	packed, err := Bundle{Plan: []byte("plan")}.Pack(worktree.Tree{}, nil)
	check(t, err)
	if _, err := OpenBundle(packed[:len(packed)/2]); err == nil {
		t.Error("it was opened")
	}
}
