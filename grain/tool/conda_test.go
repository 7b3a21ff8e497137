package tool

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/torq-env/torq/grain/internal/filetest"
)

// These tests run the real micromamba against conda-forge, or against a mirror on loopback.

func TestHeavy_CondaInstallsEachToolAtOnce(t *testing.T) {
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
	expectFailure(t, c, Request{Name: Terraform, Constraints: []string{"1.5.99"}},
		"cannot get terraform 1.5.99", "conda (conda-forge): nothing matches; the nearest are", "1.5.7")
	expectContents(t, c.Dir())
}

// mirror publishes Terraform versions as conda packages. It returns an environment whose .condarc
// names the site as conda-forge's mirror, and the path of the last package.
func (s *site) mirror(versions ...string) (environ []string, last string) {
	var records []string
	for _, v := range versions {
		about := fmt.Sprintf(`"name": "terraform", "version": %q, "build": "0", "build_number": 0, "depends": []`, v)
		var content bytes.Buffer
		archive := tar.NewWriter(&content)
		for name, text := range map[string]string{
			"bin/terraform":   binaryOf(Terraform, v),
			"info/index.json": "{" + about + "}",
			"info/files":      "bin/terraform\n",
		} {
			must(s.t, archive.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(text))}))
			_, _ = archive.Write([]byte(text))
		}
		must(s.t, archive.Close())
		name := "terraform-" + v + "-0.tar.bz2" // micromamba goes by the content, so a plain tar will do
		last = "/conda-forge/noarch/" + name
		s.put(last, content.Bytes())
		records = append(records, fmt.Sprintf(`%q: {%s, "subdir": "noarch", "size": %d, "sha256": "%x"}`,
			name, about, content.Len(), sha256.Sum256(content.Bytes())))
	}
	s.put("/conda-forge/noarch/repodata.json",
		[]byte(`{"info": {"subdir": "noarch"}, "packages": {`+strings.Join(records, ",")+"}}"))
	home := s.t.TempDir()
	settings := fmt.Sprintf("channel_alias: %s\nmirrored_channels:\n  conda-forge: [%[1]s/conda-forge]\n", s.URL)
	filetest.Write(s.t, home+"/.condarc", settings)
	return []string{"HOME=" + home, "PATH=" + os.Getenv("PATH")}, last
}

func TestCondaFallsBackOnlyFromAMissingPackage(t *testing.T) {
	s := newSite(t)
	environ, newest := s.mirror("7.0.1", "7.0.2")
	c, r := open(t, "conda"), Request{Name: Terraform, Constraints: []string{"~> 7.0"}, Environ: environ}

	s.put(newest, bytes.ReplaceAll(s.file(newest), []byte("echo"), []byte("exit")))
	expectFailure(t, c, r, "install 7.0.2", "SHA256")
	expectContents(t, c.Dir())

	s.put(newest, nil)
	got := expectVersion(t, c, r, "7.0.1")
	if content, _ := os.ReadFile(got.Path); string(content) != binaryOf(Terraform, "7.0.1") {
		t.Errorf("%s holds %.40q", got.Path, content)
	}
}

func TestNextSourceWhenCondaIsOutOfReach(t *testing.T) {
	s := newSite(t)
	environ, _ := s.mirror("7.0.1")
	s.handle("/conda-forge/noarch/repodata.json", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) })
	c, r := s.cache("conda,vendor"), Request{Name: Terraform, Environ: environ}
	expectFailure(t, c, r, "conda (conda-forge): list versions: micromamba search", "403")

	s.publish(Terraform, "1.9.8")
	if got := expectVersion(t, c, r, "1.9.8"); got.Source != "vendor" {
		t.Errorf("got %v", got)
	}
}

func TestHeavy_CondaInstallsAWholeEnvironment(t *testing.T) {
	c := open(t, "conda")
	got := expectVersion(t, c, Request{Name: Ansible, PreferTested: true}, "2.20.3")
	cmd := exec.Command(got.Path, "--version")
	cmd.Env = []string{"HOME=" + t.TempDir()}
	if out, err := cmd.Output(); err != nil || !strings.Contains(string(out), "module location = "+c.Dir()+"/ansible/2.20.3/") {
		t.Errorf("%s printed %q, %v", got.Path, out, err)
	}
	expectContents(t, c.Dir(), "ansible")

	// Its scripts name the old folder, so a cache that has moved has lost it.
	moved := open(t, "path")
	must(t, os.MkdirAll(moved.Dir(), 0o755))
	must(t, os.Rename(filepath.Join(c.Dir(), "ansible"), filepath.Join(moved.Dir(), "ansible")))
	expectFailure(t, moved, ask(Ansible), "has none", "needs micromamba on PATH")
	must(t, moved.Remove(Ansible, "2.20.3"))
	expectContents(t, filepath.Join(moved.Dir(), "ansible"))
}
