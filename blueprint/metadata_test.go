package blueprint_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/torq-env/torq/blueprint"
)

func TestMetadata(t *testing.T) {
	got := mustParse(t, preamble+`metadata:
  display-name: Web
  icon: {path: art\web.svg}
  self-service: true
  blueprint-labels: [{key: team, value: web}, new]
`).Metadata
	want := blueprint.Metadata{
		DisplayName: "Web", Icon: blueprint.Source{Path: "art/web.svg"}, SelfService: true,
		Labels: []blueprint.Label{{Key: "team", Value: "web"}, {Key: "new"}},
	}
	wantEqual(t, want, got, nil, ignorePositions)
	for labels, want := range map[string]bool{
		"[new]": false, "[blocked]": true, "[{key: Blocked, value: too dear}]": true, "[{key: blocked, value: false}]": false,
	} {
		if got := mustParse(t, preamble+"metadata: {blueprint-labels: "+labels+"}").Metadata.Blocked(); got != want {
			t.Errorf("%s: Blocked = %t", labels, got)
		}
	}
}

func TestRenderLabels(t *testing.T) {
	scope := blueprint.Scope{Inputs: values{"region": plain(`"eu"`)}, Params: values{"token": sensitive(`"hunter2"`)}}
	for _, written := range []string{
		"[{region: << .inputs.region >>}, new]",
		"[{key: region, value: << .inputs.region >>}, {new: null}]",
		"{region: << .inputs.region >>, new: ''}",
	} {
		got, err := mustParse(t, preamble+"labels: "+written).RenderLabels(scope)
		if diff := cmp.Diff(map[string]string{"region": "eu", "new": ""}, got); err != nil || diff != "" {
			t.Errorf("%s: %v %s", written, err, diff)
		}
	}
	_, err := mustParse(t, preamble+"labels: {a: << .params.token >>}").RenderLabels(scope)
	wantError(t, err, "b.yaml:14:13: a label is shown in clear")
	_, err = mustParse(t, preamble+"labels: [{a: b}, {a: c}]").RenderLabels(scope)
	wantError(t, err, `the label "a" has two values`)
}

func TestRenderInstructions(t *testing.T) {
	b := mustParse(t, preamble+"instructions: {text: << .grains.db.outputs.port >>, source: {store: docs, path: use.md}}")
	got, err := b.RenderInstructions(blueprint.Scope{Grains: map[string]blueprint.GrainScope{
		"db": {Active: true, Outputs: values{"port": sensitive("80")}},
	}})
	want := blueprint.Instructions{Text: sensitive(`"80"`), Source: blueprint.Source{Store: "docs", Path: "use.md"}}
	wantEqual(t, want, got, err, ignorePositions)
	got, err = b.RenderInstructions(blueprint.Scope{Grains: map[string]blueprint.GrainScope{"db": {}}})
	if err != nil || got.Text.JSON != nil {
		t.Errorf("with the grain skipped: got %s, %v", got.Text.JSON, err)
	}
}
