package blueprint_test

import (
	"strings"
	"testing"

	"github.com/torq-env/torq/blueprint"
)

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
