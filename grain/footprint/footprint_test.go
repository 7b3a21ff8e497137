package footprint

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/torq-env/torq/grain/gittest"
	"github.com/torq-env/torq/grain/internal/filetest"
	"github.com/torq-env/torq/grain/source"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t testing.TB, dir, layout string) string {
	t.Helper()
	for _, file := range txtar.Parse([]byte(layout)).Files {
		filetest.Write(t, filepath.Join(dir, file.Name), string(file.Data))
	}
	return dir
}

func pack(t testing.TB, dir string) ([]byte, string) {
	t.Helper()
	var archive bytes.Buffer
	digest, err := source.Pack(t.Context(), dir, &archive)
	must(t, err)
	return archive.Bytes(), digest
}

func treeOf(t testing.TB, dir string) *Tree {
	t.Helper()
	archive, digest := pack(t, dir)
	tree, err := Read(bytes.NewReader(archive), digest)
	must(t, err)
	return tree
}

const everything = "all but the blueprints"

type example struct {
	of          func(*Tree, string) Footprint
	name, files string
	reads       map[string][]string
	readsAny    bool
}

func check(t *testing.T, dir string, examples []example) {
	t.Helper()
	tree := treeOf(t, dir)
	for _, e := range examples {
		want := slices.Sorted(strings.FieldsSeq(e.files))
		if e.files == everything {
			want = nil
			for _, name := range slices.Sorted(maps.Keys(tree.entries)) {
				if !tree.entries[name].isFolder && !strings.HasPrefix(name, "blueprints/") {
					want = append(want, name)
				}
			}
		}
		got := e.of(tree, e.name)
		if diff := cmp.Diff(Footprint{want, got.Digest, e.reads, e.readsAny}, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", e.name, diff)
		}
	}
}

func TestWhatAModuleOrAScriptReads(t *testing.T) {
	check(t, write(t, t.TempDir(), terraformLayout), []example{
		{of: ofModule, name: "app", files: `app/main.tf app/versions.tf app/examples/one/main.tf
			common/versions.tf common/owner.txt common/policy.tftpl common/region.txt
			modules/net/main.tf modules/tags/main.tf.json modules/leaf/main.tf teams/a.txt`},
		{of: ofModule, name: "./by-variable/", files: "by-variable/main.tf teams/a.txt teams/b.txt"},
		{of: ofModule, name: "by-format", files: "by-format/main.tf teams/a.txt teams/b.txt"},
		{of: ofModule, name: "by-choice", files: "by-choice/main.tf teams/a.txt common/owner.txt"},
		{of: ofModule, name: "by-set", files: "by-set/main.tf teams/a.txt teams/b.txt"},
		{of: ofModule, name: "lambda", files: "lambda/main.tf src/handler.py scripts/build.sh scripts/lib.sh"},
		{of: ofModule, name: "linked", files: "linked modules/leaf/main.tf"},
		{of: ofModule, name: "ring/a", files: "ring/a/main.tf ring/b/main.tf"},
		{of: ofModule, name: "anything", files: everything},
		{of: ofModule, name: "broken", files: everything},
		{of: ofModule, name: "", files: everything},
		{of: ofModule, name: "missing"},
		{of: ofPath, name: "hooks/alone.sh", files: "hooks/alone.sh"},
		{of: ofPath, name: "hooks/siblings.sh", files: "hooks/alone.sh hooks/siblings.sh scripts/lib.sh"},
		{of: ofPath, name: "teams", files: "teams/a.txt teams/b.txt"},
		{of: ofPath, name: "blueprints", files: "blueprints/app.yaml"},
		{of: ofPath, name: "blueprints/app.yaml", files: "blueprints/app.yaml"},
	})
}

func TestWhatAUnitReads(t *testing.T) {
	const (
		prod = " root.hcl tags.yaml prod/account.hcl prod/env.tfvars vars/prod.tfvars "
		vpc  = " prod/vpc/terragrunt.hcl modules/vpc/main.tf "
		app  = ` prod/app/terragrunt.hcl _envcommon/app.hcl modules/app/main.tf modules/tags/main.tf
			modules/common/motd.txt pages/index.html scripts/check.sh `
		peering = " prod/vpc/peering/terragrunt.hcl "
	)
	check(t, write(t, t.TempDir(), liveLayout), []example{
		{ofUnit, "prod/vpc", prod + vpc, nil, false},
		{ofUnit, "prod/app", prod + app, map[string][]string{"prod/vpc": {"cidr", "id"}}, false},
		{ofUnit, "prod/vpc/peering", peering, map[string][]string{"prod/vpc": nil, "prod/app": {}}, false},
		{ofUnit, "prod", prod + vpc + app + peering, map[string][]string{"prod/vpc": nil, "prod/app": {}}, false},
		{ofUnit, "stage/vpc", "stage/vpc/terragrunt.hcl.json root.hcl tags.yaml stage/account.hcl vars/stage.tfvars modules/vpc/main.tf", nil, false},
		{ofUnit, "odd/by-setting", "odd/by-setting/terragrunt.hcl settings/a.hcl pages/other.html", nil, true},
		{ofUnit, "odd/by-module", "odd/by-module/terragrunt.hcl modules/vpc/main.tf modules/app/main.tf modules/tags/main.tf modules/common/motd.txt", nil, false},
		{ofUnit, "twin", "twin/terragrunt.hcl twin/terragrunt.hcl.json modules/vpc/main.tf", nil, false},
		{ofUnit, "odd/lost", everything, nil, true},
	})
}

func TestWhatAGeneratedUnitReads(t *testing.T) {
	const (
		vpc = " root.hcl units/vpc/terragrunt.hcl modules/vpc/main.tf "
		app = " stacks/site/terragrunt.stack.hcl units/app/terragrunt.hcl modules/app/main.tf "
		dev = " dev/terragrunt.stack.hcl "
	)
	reads := map[string][]string{"dev/.terragrunt-stack/vpc": {"id"}}
	check(t, write(t, t.TempDir(), stackLayout), []example{
		{ofUnit, "dev/.terragrunt-stack/vpc", dev + vpc, nil, false},
		{ofUnit, "dev/.terragrunt-stack/site/.terragrunt-stack/app", dev + app, reads, false},
		{ofUnit, "dev/.terragrunt-stack/unheard-of", dev + vpc + app, reads, false},
		{ofUnit, "dev", dev + vpc + app, reads, false},
		{ofUnit, "remote/.terragrunt-stack/db", everything, nil, true},
	})
}

func TestTheSamples(t *testing.T) {
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS("../../samples")))
	check(t, dir, []example{{
		ofUnit, "live/page", "root.hcl live/page/terragrunt.hcl live/page/index.html.tftpl modules/file/main.tf",
		map[string][]string{"live/folder": {"path"}}, false,
	}})
}

func TestADigestChangesOnlyWithWhatIsRead(t *testing.T) {
	edit := func(layout string) func(string) { return func(dir string) { write(t, dir, layout) } }
	for name, test := range map[string]struct {
		change  func(dir string)
		changes bool
	}{
		"its module":        {edit("-- modules/app/more.tf --"), true},
		"a file's text":     {edit("-- pages/index.html --\nnew"), true},
		"a nearer parent":   {edit("-- prod/root.hcl --"), true},
		"an optional file":  {edit("-- extra.hcl --"), true},
		"a link for a file": {edit("-- pages/index.html --\n-> other.html"), true},
		"a run bit":         {func(dir string) { must(t, os.Chmod(dir+"/scripts/check.sh", 0o755)) }, true},
		"a removed file":    {func(dir string) { must(t, os.Remove(dir+"/prod/env.tfvars")) }, true},
		"its dependency":    {edit("-- prod/vpc/terragrunt.hcl --"), false},
		"a sibling module":  {edit("-- modules/vpc/more.tf --"), false},
		"a unit below it":   {edit("-- prod/app/dns/terragrunt.hcl --"), false},
		"a blueprint":       {edit("-- blueprints/app.yaml --\nnew"), false},
	} {
		dir := write(t, t.TempDir(), liveLayout)
		before := treeOf(t, dir).Unit("prod/app")
		test.change(dir)
		if changed := treeOf(t, dir).Unit("prod/app").Digest != before.Digest; changed != test.changes {
			t.Errorf("%s: changed is %t", name, changed)
		}
	}
}

func TestFilesThatWouldExhaustTheServerAreReadInBounds(t *testing.T) {
	var doubling strings.Builder
	for i := range 80 {
		fmt.Fprintf(&doubling, "a%d = \"${local.a%d}${local.a%[2]d}\"\nb%[1]d = [local.b%[2]d, local.b%[2]d]\n", i+1, i)
	}
	check(t, write(t, t.TempDir(), `
-- deep/main.tf --
locals { a = `+strings.Repeat("(", 400_000)+`
-- doubling/main.tf --
output "a" { value = [local.a80, local.b80, format("%999999999s", "a")] }
locals {
a0 = "x"
b0 = "x"
`+doubling.String()+`}
-- endless/main.tf --
module "a" { source = "./a" }
module "b" { source = "./b" }
-- endless/a --
-> .
-- endless/b --
-> .
-- self/terragrunt.hcl --
include { path = "terragrunt.hcl" }
locals { a = read_terragrunt_config("terragrunt.hcl").locals.a }
-- again/terragrunt.stack.hcl --
stack "a" {
  source = "${get_repo_root()}/again"
  path   = "a"
}
`), []example{
		{of: ofModule, name: "deep", files: everything},
		{of: ofModule, name: "doubling", files: "doubling/main.tf"},
		{of: ofModule, name: "endless", files: everything, readsAny: true},
		{of: ofUnit, name: "self", files: "self/terragrunt.hcl"},
		{of: ofUnit, name: "again", files: everything, readsAny: true},
	})
}

func TestASnapshotWithAnotherDigestIsRefused(t *testing.T) {
	archive, _ := pack(t, write(t, t.TempDir(), liveLayout))
	if _, err := Read(bytes.NewReader(archive), "other"); !errors.Is(err, source.ErrInvalid) {
		t.Errorf("got %v", err)
	}
}

func FuzzAnyConfigurationIsEvaluated(f *testing.F) {
	for _, file := range txtar.Parse([]byte(terraformLayout + liveLayout + stackLayout)).Files {
		f.Add(file.Data)
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		r := newReader()
		for _, name := range []string{"root.hcl", "a/", "a/main.tf", "a/x.tf.json", "a/x.sh", "a/terragrunt.hcl", "b/", "b/terragrunt.stack.hcl"} {
			header := &tar.Header{Name: name, Typeflag: tar.TypeReg}
			if strings.HasSuffix(name, "/") {
				header.Typeflag = tar.TypeDir
			}
			must(t, r.add(header, bytes.NewReader(text)))
		}
		r.evaluate()
		for _, name := range []string{"a/terragrunt.hcl", "b/terragrunt.stack.hcl"} {
			if files := r.Unit(filepath.Dir(name)).Files; !slices.Contains(files, name) {
				t.Errorf("%s is not among %q", name, files)
			}
		}
	})
}

// BenchmarkALargeRepository has 20,000 files: 2,000 units, 500 modules of four files, and sources of 2 KB.
func BenchmarkALargeRepository(b *testing.B) {
	layout := bytes.NewBufferString(liveLayout)
	resources := strings.Repeat("resource \"terraform_data\" \"a\" {\n  input = { name = \"${var.name}-a\", tags = merge(var.tags, { a = 1 }) }\n}\n", 10)
	for i := range 2000 {
		fmt.Fprintf(layout, "-- prod/u%d/terragrunt.hcl --\ninclude { path = find_in_parent_folders(\"root.hcl\") }\nterraform { source = \"../../modules//m%d\" }\n", i, i/4)
		fmt.Fprintf(layout, "-- modules/m%d/f%d.tf --\n%s", i/4, i%4, resources)
	}
	for i := range 16000 {
		fmt.Fprintf(layout, "-- src/p%d/f%d.go --\n%s\n", i/20, i, strings.Repeat(fmt.Sprintf("%8d", i), 256))
	}
	dir := write(b, b.TempDir(), layout.String())
	archive, digest := pack(b, dir)
	var tree *Tree
	b.Run("Read", func(b *testing.B) {
		before := heap()
		for b.Loop() {
			var err error
			tree, err = Read(bytes.NewReader(archive), digest)
			must(b, err)
		}
		b.ReportMetric((heap()-before)/1e6, "MB-held")
	})
	for _, name := range []string{"prod/u7", "prod", "odd/lost"} {
		b.Run("Of "+name, func(b *testing.B) {
			for b.Loop() {
				tree.Unit(name)
			}
		})
	}
}

func heap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// The ways to ask for a footprint, for tables to name.
var ofUnit, ofModule, ofPath = (*Tree).Unit, (*Tree).Module, (*Tree).Path

func TestWhatGitTellsCountsOnlyForAGrainThatAsks(t *testing.T) {
	repo := gittest.New(t)
	write(t, repo.Dir, gitLayout)
	repo.Commit(nil)
	before := treeOf(t, repo.Dir)
	if again := treeOf(t, repo.Dir); again.Unit("direct").Digest != before.Unit("direct").Digest {
		t.Error("the same facts have another digest")
	}
	for _, change := range [][]string{{"commit", "--allow-empty", "-m", "Nothing"}, {"tag", "v1"}, {"switch", "-c", "next"}, {"remote", "add", "origin", "../a"}} {
		repo.Git(change...)
		after := treeOf(t, repo.Dir)
		for _, test := range []struct {
			of      func(*Tree, string) Footprint
			asksGit map[string]bool
		}{
			{ofUnit, map[string]bool{"plain": false, "top": false, "direct": true, "both": true, "tagged/unit": true, "scripted": true, "hooked": true}},
			{ofModule, map[string]bool{"external": true, "provisioned": true, "provider": true, "head": true}},
			{(*Tree).Units, map[string]bool{"tagged": true}},
			{ofPath, map[string]bool{"scripts/outer.sh": true, "scripts/top.sh": false}},
		} {
			for name, want := range test.asksGit {
				if got := test.of(after, name).Digest != test.of(before, name).Digest; got != want {
					t.Errorf("after git %s, %s has changed: %t", change[0], name, got)
				}
			}
		}
		before = after
	}
}
