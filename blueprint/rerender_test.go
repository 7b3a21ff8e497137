package blueprint_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/torq-env/torq/blueprint"
)

func renderVariable(t *testing.T, value string, scope blueprint.Scope) blueprint.Spec {
	t.Helper()
	spec, err := mustParse(t, `spec_version: 2
inputs: {region: {}, secret: {sensitive: true}}
grains:
  db: {kind: terraform, spec: {source: {path: db}}}
  app:
    kind: terraform
    spec:
      source: {path: app}
      env-vars:
        A: `+value).Grains[1].Render(scope)
	if err != nil {
		t.Fatal(err)
	}
	return spec
}

func TestRerenderAgreesWithRender(t *testing.T) {
	for _, value := range []string{
		`<< .params.count >>`,
		`<< .params.count >>-<< .inputs.secret >>-<< .envId >>-<< .grains.db.outputs.big >>`,
		`<< with .grains.db.outputs >><< .port >><< end >><< .params.count >>`,
		`<< if hasKey .params "new" >><< .params.new >><< end >>`,
		`<< index .params (print "co" "unt") >><< len .inputs >>`,
		`<< toJson .inputs >><< .params.count >>`,
		`{<< .params.count >>: [007, 1, null, {}, << .grains.db.outputs.list >>]}`,
		`'{{ .params.count | append: .inputs.region }} {{ .grains.db.is_active }} {{ envId }}'`,
	} {
		scope := testScope()
		deferred := renderVariable(t, value, scope).DeferredTemplates
		scope.Params["count"], scope.Params["new"] = sensitive(`"11"`), plain(`"here"`)
		again, err := blueprint.Rerender(deferred, blueprint.Scope{Params: scope.Params})
		if diff := cmp.Diff(renderVariable(t, value, scope).EnvVars, again.EnvVars); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", value, err, diff)
		}
	}
}

func TestDeferredTemplatesHoldOnlyWhatTheyRead(t *testing.T) {
	if deferred := renderVariable(t, `<< .inputs.region >>`, testScope()).DeferredTemplates; deferred != nil {
		t.Errorf("a grain that reads no parameter has the deferred templates %s", deferred)
	}
	deferred := renderVariable(t, `<< .inputs.region >><< .params.count >>`, testScope()).DeferredTemplates
	if text := string(deferred); strings.Contains(text, "hunter2") || strings.Contains(text, "1st-zone") {
		t.Errorf("the deferred templates hold too much: %s", deferred)
	}
	var read []string
	_, err := blueprint.Rerender(deferred, blueprint.Scope{Params: testScope().Params, OnParam: func(name string) { read = append(read, name) }})
	if err != nil || !slices.Equal(read, []string{"count"}) {
		t.Errorf("Rerender read %q (%v), want count", read, err)
	}
	_, err = blueprint.Rerender(deferred, blueprint.Scope{})
	wantError(t, err, `b.yaml:10:12: unknown parameter "count"`)
}
