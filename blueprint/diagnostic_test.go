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
		_, diagnostics := parse(withInputs(inputs))
		if len(diagnostics) == 0 || strings.Contains(diagnostics.String(), "hunter2") {
			t.Errorf("%s\ngave:\n%s", inputs, diagnostics)
		}
	}
}

func TestAnnotateSortsAndKeepsSecretLinesOut(t *testing.T) {
	source := withInputs("token: {sensitive: true, default: hunter2}")
	found := blueprint.Annotate("a.yaml", []byte(source), blueprint.Diagnostics{
		{Position: blueprint.Position{Line: 4, Column: 3}},
		{Position: blueprint.Position{Line: 3, Column: 3}},
	})
	if found[0].Line != 3 || found[0].SourceLine != "" || !strings.Contains(found[1].SourceLine, "kind: terraform") {
		t.Errorf("got %#v", found)
	}
}

func TestASensitiveDefaultIsHiddenHoweverItIsWritten(t *testing.T) {
	hide := strings.NewReplacer("open sesame", "***").Replace
	input := func(lines string) string {
		return "inputs:\n  key:\n    sensitive: true\n    " + lines + "\n  size: {default: small}\n"
	}
	for text, want := range map[string]string{
		input(`default: "\x6fpen\u0020ses\"ame" # why`):         input(`default: "***" # why`),
		input("default: \"open \\\n      sesame\""):             input("default: \"***\n\""),
		input("default: 'it''s'"):                               input("default: '***'"),
		input("default: op\n      en\n\n      sesame"):          input("default: ***\n\n\n"),
		input("default: >- # why\n      op\n       en\n"):       input("default: >- # why\n      ***\n\n"),
		input("default: |\n      é # op\n      en"):             input("default: |\n      ***\n"),
		input("default: &a !!str 0x1F"):                         input("default: &a !!str ***"),
		input("default: &a # why\n      pin"):                   input("default: &a # why\n      ***"),
		input("default: {é: [1, \"t\\x77o\"], b: {c: no}}"):     input("default: {***: [***, \"***\"], ***: {***: ***}}"),
		input("allowed-values: [a, b]\n    default: ''"):        input("allowed-values: [***, ***]\n    default: ''"),
		"x-a: &a \"p\\x69n\"\n" + input("default: *a"):          "x-a: &a \"***\"\n" + input("default: *a"),
		"x-a: &a {default: pin}\n" + input("<<: *a"):            "x-a: &a {default: ***}\n" + input("<<: *a"),
		"inputs: {k: {display-style: masked, default: pin}}":    "inputs: {k: {display-style: masked, default: ***}}",
		"inputs: {k: {sensitiv: true, defaul: pin}}":            "inputs: {k: {sensitiv: true, defaul: ***}}",
		"inputs: {k: {sensitive: false, default: pin}}":         "inputs: {k: {sensitive: false, default: pin}}",
		"a: say open sesame\nb: \"say open\\x20sesame\"\n":      "a: say ***\nb: \"***\"\n",
		"\uFEFFinputs:\r\n  k: {sensitive: true, default: pin}": "inputs:\n  k: {sensitive: true, default: ***}",
	} {
		if got := blueprint.RedactSensitive(text, hide); got != want {
			t.Errorf("of\n%s\ngot\n%s\nwant\n%s", text, got, want)
		}
	}
}

func FuzzHideSensitiveKeepsTheLines(f *testing.F) {
	f.Add("inputs: {k: {sensitive: true, default: \"a\n b\"}}")
	f.Add("inputs:\n  k:\n    sensitive: true\n    default: &a >\n      b\n      c\n")
	f.Fuzz(func(t *testing.T, text string) {
		got := blueprint.RedactSensitive(text, func(text string) string { return text })
		if !strings.ContainsAny(text, "\r\x00") && strings.ToValidUTF8(text, "") == text && strings.Count(got, "\n") != strings.Count(text, "\n") {
			t.Errorf("%q became %q", text, got)
		}
	})
}
