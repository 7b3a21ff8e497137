package blueprint_test

import (
	"strings"
	"testing"

	"github.com/torq-env/torq/blueprint"
)

func TestAnnotateSortsAndKeepsSecretLinesOut(t *testing.T) {
	const source = `spec_version: 2
inputs:
  token: {sensitive: true, default: hunter2}
grains:
  a: {kind: terraform, spec: {source: {path: .}}}
`
	found := blueprint.Annotate("a.yaml", []byte(source), blueprint.Diagnostics{
		{Position: blueprint.Position{Line: 5, Column: 3}},
		{Position: blueprint.Position{Line: 3, Column: 3}},
	})
	if found[0].Line != 3 || found[0].SourceLine != "" || !strings.Contains(found[1].SourceLine, "kind: terraform") {
		t.Errorf("got %#v", found)
	}
}
