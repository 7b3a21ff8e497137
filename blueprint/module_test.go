package blueprint_test

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/torq-env/torq/blueprint"
)

func TestAModulesSettingsAreRendered(t *testing.T) {
	b := mustParse(t, `
spec_version: 2
drift: {every: 1h}
outputs: {id: {value: << .grains.g.outputs.vpc.id >>}}
grains:
  g:
    kind: terragrunt
    on-failure: {retry: 2}
    spec:
      source: {path: .}
      modules: all
      outputs: [vpc.id]
      auto-retry: false
      workspace: staging
      provisioner-id: shared
      tfvars-files: [{content: 'a = 1'}, {content: {b: [2]}}]
      backend: {type: cloud, token: t, workspaces: [{project: p}, {tags: [a, b]}]}
      target-resource: ['a.b["c,d"]', '["e.f", "g.h"]', '']
      command-options: {plan: -parallelism=4 '-var=a=b c', init: ['']}
`)
	spec, err := b.Grains[0].Render(testScope())
	if err != nil || b.DriftEvery != time.Hour {
		t.Fatal(err, b.DriftEvery)
	}
	want := spec
	want.AllUnits, want.NoAutoRetry, want.Workspace, want.ProvisionerID = true, true, "staging", "shared"
	want.OnFailure = blueprint.OnFailure{Retry: 2, Backoff: 10 * time.Second, Then: "fail"}
	want.VarFiles = []blueprint.SettingsFile{{Content: plain(`"a = 1"`)}, {Content: plain(`"{\"b\":[2]}"`)}}
	want.Backend = blueprint.Backend{Type: "cloud", Keys: map[string]string{"workspaces.project": "p", "workspaces.tags": "a,b"}, Token: sensitive(`"t"`)}
	want.Targets = []string{`a.b["c,d"]`, "e.f", "g.h"}
	want.Options = map[string][]blueprint.Value{"plan": {plain(`"-parallelism=4"`), plain(`"-var=a=b c"`)}}
	if diff := cmp.Diff(want, spec); diff != "" {
		t.Error(diff)
	}
}

func TestMistakesInAModulesSettings(t *testing.T) {
	for source, want := range map[string]string{
		module("", "modules: all"):                                         "only for grains of kind terragrunt",
		module("on-failure: {retry: 11},", ""):                             "from 0 to 10",
		module("on-failure: {then: rolback},", ""):                         `did you mean "rollback"`,
		module("on-failure: {retries: 1},", ""):                            `unknown key "retries"`,
		module("", "") + "drift: {every: 500ms}":                           "at least 1s",
		module("", "") + "drift: {}":                                       `needs the key "every"`,
		module("", "workspace: ../a"):                                      "is not a name",
		module("", "provisioner-id: a/b"):                                  "is not a name",
		module("", "target-resource: [-destroy]"):                          "is not an address",
		module("", "tfvars-files: [{content: a, source: {path: a}}]"):      "either source or content",
		module("", "tfvars-files: [{}]"):                                   "either source or content",
		module("", "tfvars-files: [a.tfvars]"):                             "must be a map with keys such as source",
		module("", "backend: {type: s3}"):                                  `needs a value for "bucket"`,
		module("", "backend: {type: pg}"):                                  "is not one of",
		module("", "state: managed, backend: {type: gcs, bucket: b}"):      "keep one of them",
		module("", "command-options: {plan: [-out=a]}"):                    "-out is refused",
		module("", "command-options: {plan: [--state=a]}"):                 "-state is refused",
		module("", "command-options: {plan: [-destroy]}"):                  "-destroy is refused",
		module("", "command-options: {plan: [-var]}"):                      "write -var=VALUE",
		module("", "command-options: {init: [-migrate-state]}"):            "-migrate-state is refused",
		module("", "command-options: {init: [-backend-config=key=other]}"): "use the grain's backend-config key",
		module("", "command-options: {apply: [-var=a=b]}"):                 "put it under plan",
		module("", "command-options: {apply: [other.tfplan]}"):             "must be one option",
		module("", "command-options: {destroy: [-target=a.b]}"):            "-target is refused",
	} {
		_, diagnostics := blueprint.Parse("b.yaml", []byte(source))
		if !diagnostics.HasErrors() || len(diagnostics) != 1 || !strings.Contains(diagnostics[0].Message, want) {
			t.Errorf("%s\nwant %s, got %s", source, want, diagnostics)
		}
	}
}

func TestMistakesInRenderedSettings(t *testing.T) {
	for written, want := range map[string]string{
		`command-options: {plan: ['<< "-out" | lower >>=a']}`:           "-out is refused",
		`backend: {type: '<< "s3" | lower >>'}`:                         `needs a value for "bucket"`,
		`backend: {type: s3, bucket: '<< "" | lower >>'}`:               `needs a value for "bucket"`,
		`backend: {type: s3, bucket: '<< .grains.db.outputs.login >>'}`: "cannot be made from a sensitive value",
	} {
		_, err := mustParse(t, withSpec(written)).Grains[2].Render(testScope())
		wantError(t, err, want)
	}
}
