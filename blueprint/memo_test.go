package blueprint_test

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/torq-env/torq/blueprint"
)

type memory map[string]blueprint.Value

func (m memory) Get(key string) (blueprint.Value, bool) { value, ok := m[key]; return value, ok }
func (m memory) Set(key string, value blueprint.Value)  { m[key] = value }

func remembering() blueprint.Scope {
	scope := testScope()
	scope.Memory = memory{}
	return scope
}

func TestATemplateIsRenderedAgainOnlyWhenWhatItRefersToChanges(t *testing.T) {
	changes := map[string]func(blueprint.Scope){
		"region": func(s blueprint.Scope) { s.Inputs["region"] = plain(`"us"`) },
		"count":  func(s blueprint.Scope) { s.Params["count"] = plain(`"2"`) },
		"new":    func(s blueprint.Scope) { s.Params["new"] = plain(`"2"`) },
		"port":   func(s blueprint.Scope) { s.Grains["db"].Outputs["port"] = plain(`1`) },
		"object": func(s blueprint.Scope) {
			s.Grains["db"].Outputs["object"] = plain(`{"k":{"n":900719925474099312},"more":1}`)
		},
		"spaces": func(s blueprint.Scope) { s.Grains["db"].Outputs["list"] = plain(`[80,"a&b",null]`) },
	}
	const random, now = `<< randAlphaNum 20 >>`, `{{ "now" | date: "%s%N" }}`
	for template, changedBy := range map[string]string{
		random:                                                                    "",
		random + `<< .inputs.region >>`:                                           "region",
		random + `<< toJson .params >>`:                                           "count new",
		random + `<< len .params >>`:                                              "new",
		random + `<< get .params "new" >>`:                                        "new",
		random + `<< hasKey .params "count" >>`:                                   "count",
		random + `<< dig "count" "" .params >>`:                                   "count",
		random + `<< pick .inputs "region" >>`:                                    "region",
		random + `<< with .grains.db.outputs >><< .port >><< end >>`:              "port",
		random + `<< .grains.db.outputs.object.k >><< .grains.db.outputs.list >>`: "",
		random + `<< .grains.db.outputs >>`:                                       "port object",
		`<< now.UnixNano >><< uuidv4 >><< shuffle .inputs.region >>`:              "region",
		now:                          "",
		now + `{{ .inputs.region }}`: "region",
		now + `{% if params contains "new" %}{% endif %}`: "new",
	} {
		for name, change := range changes {
			scope := remembering()
			before := renderVariable(t, "'"+template+"'", scope).EnvVars
			change(scope)
			changed := !cmp.Equal(before, renderVariable(t, "'"+template+"'", scope).EnvVars)
			if changed != strings.Contains(changedBy, name) {
				t.Errorf("%s: after a change of %s, changed is %t", template, name, changed)
			}
		}
	}
}

func TestOnlyTemplatesThatVaryAreKept(t *testing.T) {
	for _, template := range []string{`<< .inputs.region | sha256sum >>`, `'{{ "2030-01-31" | date: "%Y" }}'`} {
		scope := remembering()
		if renderVariable(t, template, scope); len(scope.Memory.(memory)) > 0 {
			t.Errorf("%s was kept", template)
		}
	}
}

const randomEverywhere = `spec_version: 2
inputs: {secret: {sensitive: true}}
labels: [run: RANDOM]
instructions: {text: RANDOM}
outputs: {token: {value: RANDOM}}
grains:
  #grain
  app:
    kind: terraform
    matrix: {zone: [RANDOM, RANDOM]}
    when: << ne (randAlpha 9) .matrix.zone >>
    spec:
      source: {path: RANDOM}
      inputs:
        #input
        - a: RANDOM
        - b: [RANDOM, RANDOM, {RANDOM: RANDOM}]
      env-vars: {A: RANDOM<< .inputs.secret >>}
      scripts:
        pre-tf-init: {source: {path: hook.sh}, arguments: RANDOM RANDOM}
  script:
    kind: shell
    spec:
      activities:
        deploy:
          commands:
            - echo RANDOM << .inputs.secret >>
            - echo RANDOM << .inputs.secret >>
`

type rendered struct {
	Labels       map[string]string
	Instructions blueprint.Value
	Outputs      values
	Specs        []blueprint.Spec
}

func renderEverything(t *testing.T, source string, scope blueprint.Scope) (all rendered) {
	t.Helper()
	b := mustParse(t, strings.ReplaceAll(source, "RANDOM", "x<< randAlpha 20 >>"))
	instructions, err := b.RenderInstructions(scope)
	check(t, err)
	all.Instructions = instructions.Text
	all.Labels, err = b.RenderLabels(scope)
	check(t, err)
	all.Outputs, err = b.RenderOutputs(scope)
	check(t, err)
	app, script := b.Grains[len(b.Grains)-2], b.Grains[len(b.Grains)-1]
	spec, err := script.Render(scope)
	check(t, err)
	all.Specs = append(all.Specs, spec)
	expansion, err := app.Expand(scope)
	check(t, err)
	for _, instance := range expansion.Instances {
		scope.Matrix = instance.Values
		spec, err := app.Render(scope)
		check(t, err)
		delete(spec.Inputs, "added")
		all.Specs = append(all.Specs, spec)
	}
	return all
}

func TestRandomValuesHoldStillWhenTheFileIsEditedElsewhere(t *testing.T) {
	scope := remembering()
	before := renderEverything(t, randomEverywhere, scope)
	edited := strings.NewReplacer(
		"#grain", "first:\n    kind: terraform\n    spec: {source: {path: RANDOM}}", "#input", "- added: RANDOM",
	).Replace(randomEverywhere)
	wantEqual(t, before, renderEverything(t, edited, scope), nil, ignorePositions)
	if !before.Specs[0].Deploy.Commands[0].Values[1].Sensitive || !before.Specs[1].EnvVars["A"].Sensitive {
		t.Error("a secret is no longer sensitive")
	}

	text, _ := json.Marshal(before)
	drawn := regexp.MustCompile(`"x?[A-Za-z]{20}`).FindAllString(string(text), -1)
	if distinct := slices.Compact(slices.Sorted(slices.Values(drawn))); len(drawn) != 23 || len(distinct) != len(drawn) {
		t.Errorf("%d of %d values are distinct, want 23 of 23: %s", len(distinct), len(drawn), text)
	}
}

func TestRenderAgreesWithRerenderOnRandomValues(t *testing.T) {
	const template = `<< randAlphaNum 20 >><< index .params (print "co" "unt") >>`
	scope := remembering()
	first := renderVariable(t, template, scope)
	if again := renderVariable(t, template, scope); string(again.DeferredTemplates) != string(first.DeferredTemplates) {
		t.Errorf("the deferred templates were %s and are %s", first.DeferredTemplates, again.DeferredTemplates)
	}
	scope.Params["count"] = plain(`"2"`)
	renewed, err := blueprint.Rerender(first.DeferredTemplates, blueprint.Scope{Params: scope.Params, Memory: scope.Memory})
	if diff := cmp.Diff(renewed.EnvVars, renderVariable(t, template, scope).EnvVars); err != nil || diff != "" || cmp.Equal(first.EnvVars, renewed.EnvVars) {
		t.Errorf("renewed to %s (%v)\n%s", renewed.EnvVars["A"].JSON, err, diff)
	}
}

func renderVariable(t *testing.T, value string, scope blueprint.Scope) blueprint.Spec {
	t.Helper()
	spec, err := mustParse(t, withSpec("env-vars:", "  A: "+value)).Grains[2].Render(scope)
	check(t, err)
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
	wantError(t, err, `b.yaml:15:12: unknown parameter "count"`)
}
