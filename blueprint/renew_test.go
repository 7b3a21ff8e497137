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

func TestARenewalGivesWhatARenderingWould(t *testing.T) {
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
		recipe := renderVariable(t, value, scope).DeferredTemplates
		scope.Params["count"], scope.Params["new"] = sensitive(`"11"`), plain(`"here"`)
		renewed, err := blueprint.Rerender(recipe, blueprint.Scope{Params: scope.Params})
		if diff := cmp.Diff(renderVariable(t, value, scope).EnvVars, renewed.EnvVars); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", value, err, diff)
		}
	}
}

func TestARecipeHoldsOnlyWhatItsTemplatesReach(t *testing.T) {
	if recipe := renderVariable(t, `<< .inputs.region >>`, testScope()).DeferredTemplates; recipe != nil {
		t.Errorf("a grain that reads no parameter has the recipe %s", recipe)
	}
	recipe := renderVariable(t, `<< .inputs.region >><< .params.count >>`, testScope()).DeferredTemplates
	if text := string(recipe); strings.Contains(text, "hunter2") || strings.Contains(text, "1st-zone") {
		t.Errorf("the recipe holds too much: %s", recipe)
	}
	var read []string
	_, err := blueprint.Rerender(recipe, blueprint.Scope{Params: testScope().Params, OnParam: func(name string) { read = append(read, name) }})
	if err != nil || !slices.Equal(read, []string{"count"}) {
		t.Errorf("the renewal read %q (%v), want count", read, err)
	}
	_, err = blueprint.Rerender(recipe, blueprint.Scope{})
	wantError(t, err, `b.yaml:10:12: unknown parameter "count"`)
}
