package tool

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/torq-env/torq/grain/internal/filetest"
)

// script writes a shell script at name under dir, and returns its path.
func script(t *testing.T, dir, name, text string) string {
	return filetest.Write(t, filepath.Join(dir, name), "#!/bin/sh\n"+text+"\n")
}

// pathOf returns an environment whose PATH holds these programs.
func pathOf(programs ...string) []string {
	var dirs []string
	for _, program := range programs {
		dirs = append(dirs, filepath.Dir(program))
	}
	return []string{"PATH=" + strings.Join(dirs, ":")}
}

func TestNewestOnPathIsChosenAndRemembered(t *testing.T) {
	dir, c := t.TempDir(), open(t, "path")
	log := filepath.Join(dir, "log")
	old := script(t, dir, "old/terraform", "echo Terraform v1.5.7")
	newer := script(t, dir, "new/terraform", `echo "$CHECKPOINT_DISABLE,$TORQ_TOKEN,$TF_CLI_ARGS" >>`+log+`
		echo 'There are some problems with the CLI configuration:'; echo Terraform v1.11.4; echo on linux_amd64`)
	alpha := script(t, dir, "alpha/terraform", "echo Terraform v1.16.0-alpha1")
	r := Request{Name: Terraform, Environ: append(pathOf(old, newer, alpha), "TORQ_TOKEN=secret", "TF_CLI_ARGS=-json")}

	for range 3 {
		if got := expectVersion(t, c, r, "1.11.4"); got != (Tool{Terraform, "1.11.4", newer, "path"}) {
			t.Errorf("got %v", got)
		}
	}
	if got, _ := os.ReadFile(log); string(got) != "1,,\n" {
		t.Errorf("the probes saw %q", got)
	}
	script(t, dir, "new/terraform", "echo Terraform v1.12.0")
	expectVersion(t, c, r, "1.12.0")
	r.Constraints = []string{"< 1.6"}
	expectVersion(t, c, r, "1.5.7")
	expectContents(t, c.Dir())

	expectFailure(t, open(t, "conda"), r, "micromamba is not on PATH", "add vendor to TORQ_TOOL_SOURCES")
}

func TestBinariesOfUnknownVersionAreSkipped(t *testing.T) {
	dir, c := t.TempDir(), open(t, "path")
	const unnamed = "echo terragrunt version latest"
	bare := script(t, dir, "bare/terragrunt", unnamed)
	broken := script(t, dir, "broken/terragrunt", "exit 3")
	shim := script(t, dir, "shims/terragrunt", "echo terragrunt version v1.0.6")
	managed := script(t, dir, "manager/terragrunt", "echo terragrunt version v1.0.6")
	script(t, dir, "manager/tgenv", "")
	expectFailure(t, c, Request{Name: Terragrunt, Environ: pathOf(bare, broken, shim, managed)},
		bare+": it does not tell its version", broken+": run it with --version: exit status 3",
		shim+": it is a version manager's shim", managed+": it is a version manager's shim")

	expectFailure(t, c, Request{Name: Terraform, Environ: pathOf(script(t, dir, "terraform", "echo OpenTofu v1.9.1"))},
		"does not tell its version")

	linked := filepath.Join(t.TempDir(), "terragrunt")
	must(t, os.Symlink(script(t, dir, "env/bin/terragrunt", unnamed), linked))
	script(t, dir, "env/conda-meta/terragrunt-0.85.1-ha8f183a_0.json", "")
	if got := expectVersion(t, c, Request{Name: Terragrunt, Environ: pathOf(bare, linked)}, "0.85.1"); got.Path != linked {
		t.Errorf("got %v", got)
	}
}

func TestInstalledAndRemove(t *testing.T) {
	s := newSite(t)
	s.publish(OpenTofu, "1.9.1", "1.11.5")
	c := s.cache("path,vendor")
	older, newer := expectVersion(t, c, ask(OpenTofu, "1.9.1"), "1.9.1"), expectVersion(t, c, ask(OpenTofu, "1.11.5"), "1.11.5")
	onPath := Tool{OpenTofu, "1.10.0", script(t, t.TempDir(), "tofu", "echo OpenTofu v1.10.0"), "path"}
	expect := func(want ...Tool) {
		t.Helper()
		if got, err := c.Installed(pathOf(onPath.Path, onPath.Path)); err != nil || !slices.Equal(got, want) {
			t.Errorf("got %v, %v; want %v", got, err, want)
		}
	}
	expect(newer, onPath, older)
	must(t, c.Remove(OpenTofu, "v1.11.5"))
	expect(onPath, older)
	if err := c.Remove(OpenTofu, "1.10.0"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("removing what is on PATH: %v", err)
	}
	expectError(t, c.Remove(OpenTofu, ".."), "is not a version")
	expectError(t, c.Remove("..", "1.9.1"), "unknown tool")

	// A folder that has lost its binary is installed afresh.
	must(t, os.Remove(older.Path))
	expect(onPath)
	expectVersion(t, c, ask(OpenTofu, "1.9.1"), "1.9.1")
	expect(onPath, older)
	expectContents(t, c.Dir(), "opentofu")
}

func TestOnlyTheProgramItselfIsNoWrapper(t *testing.T) {
	for _, test := range []struct {
		target  string
		size    int64
		wrapper bool
	}{{"terraform_1.9.8", 90 << 20, false}, {"mise", 90 << 20, true}, {"terraform-shim", 200, true}} {
		dir := t.TempDir()
		target, link := filepath.Join(dir, test.target), filepath.Join(dir, "terraform")
		must(t, errors.Join(os.WriteFile(target, nil, 0o700), os.Truncate(target, test.size), os.Symlink(target, link)))
		if (Tool{Name: Terraform, Path: link, Source: fromPath}).IsWrapper() != test.wrapper {
			t.Errorf("%+v is taken for the opposite", test)
		}
	}
}
