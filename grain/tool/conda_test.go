package tool

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

// These tests run the real micromamba against conda-forge.

func TestCondaInstallsEachToolAtOnce(t *testing.T) {
	c, home := open(t, "conda"), t.TempDir()
	var wg sync.WaitGroup
	for _, tt := range []struct {
		name                             Name
		constraint, version, prints, env string
	}{
		{Terraform, "~> 1.5.7", "1.5.7", "Terraform v1.5.7", "HOME=" + home},
		{OpenTofu, "v1.11.5", "1.11.5", "OpenTofu v1.11.5", "HOME=/dev/null/unwritable"},
		{Terragrunt, "0.67.16", "0.67.16", "terragrunt version", "HOME="},
	} {
		wg.Go(func() {
			var steps []string
			got, err := c.Ensure(t.Context(), Request{
				Name: tt.name, Constraints: []string{tt.constraint}, Environ: append(os.Environ(), tt.env),
				Progress: func(p Progress) { steps = append(steps, p.String()) },
			})
			want := Tool{tt.name, tt.version, filepath.Join(c.Dir(), string(tt.name), tt.version, tt.name.binary()), "conda"}
			if err != nil || got != want {
				t.Errorf("got %v, %v; want %v", got, err, want)
				return
			}
			if !slices.Equal(steps, []string{"installing " + string(tt.name) + " " + tt.version + " from conda-forge"}) {
				t.Errorf("progress: %q", steps)
			}
			cmd := exec.Command(got.Path, "--version")
			cmd.Env = []string{"CHECKPOINT_DISABLE=1"}
			if out, err := cmd.Output(); err != nil || !strings.Contains(string(out), tt.prints) {
				t.Errorf("%s printed %q, %v", got.Path, out, err)
			}
		})
	}
	wg.Wait()
	expectContents(t, home)
	expectContents(t, c.Dir(), "opentofu", "terraform", "terragrunt")
}

func TestCondaLacksTheVersion(t *testing.T) {
	c := open(t, "conda")
	_, err := c.Ensure(t.Context(), Request{Name: Terraform, Constraints: []string{"1.5.99"}})
	expectError(t, err, "cannot get terraform 1.5.99", "conda (conda-forge): nothing matches; the nearest are", "1.5.7")
	expectContents(t, c.Dir())
}
