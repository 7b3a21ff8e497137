package engine_test

import (
	"bytes"
	"os"
	"path/filepath"

	"github.com/torq-env/torq/engine/envs"
	"github.com/torq-env/torq/grain/source"
)

// repository uploads files with content, beside a Terraform module and a Terragrunt unit.
func (s *server) repository(files map[string]string) (digest string) {
	s.t.Helper()
	dir := s.t.TempDir()
	files["module/main.tf"], files["unit/terragrunt.hcl"] = "", ""
	for name, content := range files {
		check(s.t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		check(s.t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	var packed bytes.Buffer
	digest, err := source.Pack(s.t.Context(), dir, &packed)
	check(s.t, err)
	check(s.t, s.Sources.AddSnapshot(s.t.Context(), alice, digest, &packed))
	return digest
}

// with adds keys beside a declared grain's kind.
func with(declared string, keys ...string) string {
	for _, key := range keys {
		declared += "    " + key + "\n"
	}
	return declared
}

func nest(name, dependsOn, path string, spec ...string) string {
	return declare(name, "blueprint", dependsOn, append(spec, "source: {path: "+path+"}")...)
}

func (j job) input(name string) string { return string(j.Spec.Inputs[name].JSON) }

// refuses checks that a launch fails, and leaves nothing behind.
func (s *server) refuses(blueprint string, kind error, parts ...string) {
	s.t.Helper()
	failsWith(s.t, errOf(s.Envs.Launch(s.t.Context(), alice, s.request(blueprint))), kind, parts...)
	page, err := s.Envs.List(s.t.Context(), alice, envs.Filter{WithEnded: true}, "", 1)
	check(s.t, err)
	equal(s.t, len(page.Items), 0)
}
