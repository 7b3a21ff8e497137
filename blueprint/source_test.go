package blueprint_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/torq-env/torq/blueprint"
)

var ignorePositions = cmpopts.IgnoreTypes(blueprint.Position{})

func TestSourcesAreReadInEveryForm(t *testing.T) {
	const hub, commit = "https://github.com/o/r", "0123456789abcdef0123456789abcdef01234567"
	for written, want := range map[string]blueprint.Source{
		`path: 'a\b.yaml', store: s`:              {Store: "s", Path: "a/b.yaml"},
		"path: v1.2/app":                          {Path: "v1.2/app"},
		"path: example.com/app":                   {Path: "example.com/app"},
		"path: a, branch: feature/x":              {Path: "a", Branch: "feature/x"},
		"path: a, branch: '', store: null":        {Path: "a"},
		"path: a, tag: 1.10":                      {Path: "a", Tag: "1.10"},
		"path: a, branch: main, commit: 0123abc":  {Path: "a", Commit: "0123abc"},
		"path: github.com/o/r.git//a/b":           {URL: hub + ".git", Path: "a/b"},
		"path: github.com/o/r//a":                 {URL: hub, Path: "a"},
		"path: github.com/o/r/a/b":                {URL: hub, Path: "a/b"},
		"path: github.com/o/r":                    {URL: hub, Path: "."},
		"path: github.com/o/r, tag: v1":           {URL: hub, Path: ".", Tag: "v1"},
		"path: " + hub + "/":                      {URL: hub, Path: "."},
		"path: " + hub + ".git/a":                 {URL: hub + ".git", Path: "a"},
		"path: " + hub + "/tree/dev/a%20b":        {URL: hub, Path: "a b", Branch: "dev"},
		"path: " + hub + "/blob/" + commit + "/a": {URL: hub, Path: "a", Commit: commit},

		"path: 'git::" + hub + ".git//a?ref=v1&depth=1'":               {URL: hub + ".git", Path: "a", Branch: "v1"},
		"path: '" + hub + "?ref=refs/tags/v1'":                         {URL: hub, Path: ".", Tag: "v1"},
		"path: '" + hub + "?ref=20240101'":                             {URL: hub, Path: ".", Branch: "20240101"},
		"path: https://raw.githubusercontent.com/o/r/refs/heads/x/a":   {URL: hub, Path: "a", Branch: "x"},
		"path: git@github.com:o/r.git//a":                              {URL: "git@github.com:o/r.git", Path: "a"},
		"path: git::ssh://git@git.test:2222/g/s/r.git//a":              {URL: "ssh://git@git.test:2222/g/s/r.git", Path: "a"},
		"path: git.test/g/r.git//a":                                    {URL: "https://git.test/g/r.git", Path: "a"},
		"path: https://git.test/g/s/r/-/tree/main/a":                   {URL: "https://git.test/g/s/r", Path: "a", Branch: "main"},
		"path: bitbucket.org/o/r/src/main/a":                           {URL: "https://bitbucket.org/o/r", Path: "a", Branch: "main"},
		"path: https://dev.azure.com/o/p/_git/r/a":                     {URL: "https://dev.azure.com/o/p/_git/r", Path: "a"},
		"path: file:///srv/all.git/r//a":                               {URL: "file:///srv/all.git/r", Path: "a"},
		"path: https://me:pw@git.test/r.git//a":                        {URL: "https://me:pw@git.test/r.git", Path: "a"},
		"path: 'github.com/o/<< .envId >>//a', branch: '<< .envId >>'": {URL: hub, Path: "a", Branch: "r"},
	} {
		source := withGrain(fmt.Sprintf(`{kind: terraform, spec: {source: {%s}, scripts: {pre-tf-init: {source: {%[1]s}}},
      workspace-directories: [{source: {name: D, %[1]s}}]}}
  b: {kind: shell, spec: {activities: {deploy: {commands: [ls]}}, files: [{%s}]}}`, written, strings.Replace(written, "store", "source", 1)))
		b, diagnostics := parse(source)
		if len(diagnostics) > 0 {
			t.Errorf("%s:\n%s", written, diagnostics)
			continue
		}
		module, _ := b.Grains[0].Render(blueprint.Scope{EnvID: "r"})
		shell, err := b.Grains[1].Render(blueprint.Scope{EnvID: "r"})
		check(t, err)
		for _, got := range []blueprint.Source{module.Source, module.Hooks["pre-tf-init"].Source, module.Directories["D"], shell.Files[0].Source} {
			if diff := cmp.Diff(want, got, ignorePositions); diff != "" {
				t.Errorf("%s: %s", written, diff)
			}
		}
	}
}

func TestAPasswordInAnAddressIsNeverShown(t *testing.T) {
	for _, written := range []string{
		"path: 'https://me:hunter2@git.test/r.git//../a'",
		"path: 'https://me:hunter2/x@git.test/r.git'",
		"path: 'https://me:hunter2?x@git.test/r.git'",
		"path: 'https://me:hunter2@git.test/r.git', store: s",
		"path: 'https://hunter2hunter2hunter2@git.test/r.git', colour: red",
		"path: 'me:hunter2@github.com/o/r', colour: red",
		"path: 'git@git.test:r.git?sshkey=hunter2', colour: red",
		"path: a, branch: 'https://me:hunter2@git.test/r.git'",
		"path: 'https://me:hunter2@git.test/r.git",
	} {
		b, diagnostics := parse(withGrain("{kind: terraform, spec: {source: {" + written + "}}}"))
		shown := diagnostics.String()
		for _, g := range b.Grains {
			spec, _ := g.Render(blueprint.Scope{})
			shown += spec.Source.PublicURL()
		}
		if len(diagnostics) == 0 || strings.Contains(shown, "hunter2") {
			t.Errorf("%s: got %s", written, shown)
		}
	}
}
