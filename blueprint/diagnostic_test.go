package blueprint_test

import (
	"strings"
	"testing"

	"github.com/torq-env/torq/blueprint"
)

func TestDiagnosticString(t *testing.T) {
	long := strings.Repeat("a", 500) + "X" + strings.Repeat("b", 500)
	for _, c := range []struct {
		line   string
		column int
		want   string
	}{
		{"é:\tX", 4, "\n    é: X\n       ^"},
		{"\x1b[2J\u202eX", 6, "\n    \uFFFD[2J\uFFFDX\n         ^"},
		{long, 501, "\n    ..." + long[440:560] + "...\n    " + strings.Repeat(" ", 63) + "^"},
		{"a", 9, "\n    a\n     ^"},
		{"", 1, ""},
	} {
		d := blueprint.Diagnostic{Position: blueprint.Position{File: "f", Line: 2, Column: c.column}, Message: "m\n", SourceLine: c.line}
		if got, want := d.String(), d.Position.String()+": m\uFFFD"+c.want; got != want {
			t.Errorf("got\n%s\nwant\n%s", got, want)
		}
	}
}

func TestDiagnosticsDoNotEchoASensitiveDefault(t *testing.T) {
	for _, inputs := range []string{
		"a: {sensitive: true, default: hunter2, typ: string}",
		"a: {sensitive: true, default: hunter2, type: number}",
		"a: {sensitive: true, default: hunter2, pattern: '^x'}",
		"a: {sensitive: true, default: hunter2, allowed-values: [hunter22]}",
		"a: {sensitve: true, default: hunter2, type: bool}",
		"a: {sensitive: yes, default: hunter2, type: bool}",
		"a:\n    deflt: hunter2\n    sensitive: true",
		"a:\n    sensitive: true\n    default: hunter2\n    default: hunter2",
		"a:\n    default: hunter2: x\n    sensitive: true",
		"a:\n    default: *hunter2\n    sensitive: true",
		"a:\n    default: !hunter2\n    sensitive: true",
		"a:\n    sensitive: true\n    default: \"x\n      hunter2\\q\"",
		"b: {description: &s hunter2, x: y}\n  a: {sensitive: true, default: *s}",
		"a: {}\n  a: {sensitive: true, default: hunter2}",
		"b: {sensitive: true}\n  a: {}\n  a: {sensitive: true, default: hunter2}",
	} {
		_, diagnostics := blueprint.Parse("b.yaml", []byte(withInputs(inputs)))
		if len(diagnostics) == 0 || strings.Contains(diagnostics.String(), "hunter2") {
			t.Errorf("%s\ngave:\n%s", inputs, diagnostics)
		}
	}
}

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
