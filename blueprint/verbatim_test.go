package blueprint_test

import (
	"fmt"
	"testing"

	"github.com/torq-env/torq/blueprint"
)

const policyText = `" {\"a\":1}"`

func TestOnlyAnOutputThatIsHandedOnIsVerbatim(t *testing.T) {
	t.Parallel()
	outputs := values{"policy": plain(policyText), "id": plain(`"i-1"`), "all": plain(`{"x":` + policyText + `}`)}
	scope := blueprint.Scope{
		Inputs: values{"answer": plain(policyText), "handed": {JSON: []byte(policyText), Verbatim: true}},
		Grains: map[string]blueprint.GrainScope{"a": {Active: true, Outputs: outputs}},
	}
	for inputs, want := range map[string]bool{
		`x: << .grains.a.outputs.policy >>`:         true,
		`x: << .grains.a.outputs.all.x >>`:          true,
		`x: << index .grains.a.outputs "policy" >>`: true,
		`x: [<< .grains.a.outputs.policy >>]`:       true,
		`_: << .grains.a.outputs.all >>`:            true,
		`x: << .inputs.handed >>`:                   true,
		`x: << index .inputs "handed" >>`:           true,
		`x: << .inputs.answer >>`:                   false,
		`x: << index .inputs "answer" >>`:           false,
		`x: << .grains.a.outputs.id >>`:             false,
		`x: << .grains.a.outputs.policy | trim >>`:  false,
		`x: '[<< .grains.a.outputs.policy >>]'`:     false,
		`x: '{{ .grains.a.outputs.policy }}'`:       false,
		`x: '{{ .inputs.handed }}'`:                 false,
		`x: '{"a": 1}'`:                             false,
	} {
		b := mustParse(t, fmt.Sprintf(`spec_version: 2
inputs: {answer: {}, handed: {}}
grains:
  a: {kind: terraform, spec: {source: {path: a}}}
  b:
    kind: terraform
    spec:
      source: {path: b}
      inputs:
        %s
`, inputs))
		spec, err := b.Grains[1].Render(scope)
		if got := spec.Inputs["x"]; err != nil || got.JSON == nil || got.Verbatim != want {
			t.Errorf("%s: got %s, verbatim %t, %v; want verbatim %t", inputs, got.JSON, got.Verbatim, err, want)
		}
	}
}
