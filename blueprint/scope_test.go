package blueprint_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/torq-env/torq/blueprint"
)

func TestAnOutputThatSomeInstancesLack(t *testing.T) {
	const grains = `spec_version: 2
grains:
  site: {kind: blueprint, matrix: {zone: [a, b]}, spec: {source: {path: site}}}
  app: {kind: terraform, spec: {source: {path: app}, inputs: [caches: << .grains.site.outputs.cache >>]}}
`
	scope := blueprint.Scope{Grains: map[string]blueprint.GrainScope{"site": {Active: true, Instances: map[string]blueprint.GrainScope{
		"a": {Active: true, Outputs: values{"cache": plain(`"c"`)}},
		"b": {Active: true, Outputs: values{}},
	}}}}
	b := mustParse(t, grains+"outputs: {all: {value: << .grains.site.outputs.cache >>}, one: {value: << .grains.site.outputs.a.cache >>}}")
	got, err := b.RenderOutputs(scope)
	if diff := cmp.Diff(values{"one": plain(`"c"`)}, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
	_, err = b.Grains[1].Render(scope)
	wantError(t, err, `site[b] has no output "cache", which other instances have`)

	_, err = mustParse(t, grains+"outputs: {slip: {value: << .grains.site.outputs.queue >>}}").RenderOutputs(scope)
	wantError(t, err, `unknown instance or output "queue"`)
}
