package blueprint_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/torq-env/torq/blueprint"
)

func inputOf(t *testing.T, keys string) blueprint.Input {
	t.Helper()
	parsed, diagnostics := blueprint.Parse("it.yaml", []byte("spec_version: 2\ninputs: {it: "+keys+"}\ngrains: {app: {kind: terraform, spec: {source: {path: app}}}}"))
	if diagnostics.HasErrors() {
		t.Fatal(diagnostics)
	}
	return parsed.Inputs[0]
}

func TestTextForAListOrAnObjectIsJSON(t *testing.T) {
	for _, c := range []struct{ keys, given, want, mistake string }{
		{"{default: [a]}", `" [\"b\", 1.50]\n"`, `["b",1.50]`, ""},
		{"{default: {size: s}}", `"{\"size\": \"l\"}"`, `{"size":"l"}`, ""},
		{"{default: [a]}", `["b"]`, `["b"]`, ""},
		{"{default: [a]}", `null`, `null`, ""},
		{"{default: [a]}", `"b,c"`, `"b,c"`, ""},
		{"{default: [a]}", `"[hunter2]"`, "", "double quotes"},
		{"{default: [a]}", `"[\"hunter2\""`, "", "ends too early"},
		{"{default: '[a]'}", `"[b]"`, `"[b]"`, ""},
		{"{}", `"[1]"`, `"[1]"`, ""},
		{"{style: multi-select, default: [a]}", `"[\"b\"]"`, `"[\"b\"]"`, ""},
	} {
		got, err := inputOf(t, c.keys).Read(json.RawMessage(c.given))
		if string(got) != c.want || (err == nil) != (c.mistake == "") || err != nil && (!strings.Contains(err.Error(), c.mistake) || strings.Contains(err.Error(), "hunter2")) {
			t.Errorf("%s reads %s as %s, %v", c.keys, c.given, got, err)
		}
	}
}

func TestAValueIsSpeltAsItWasWritten(t *testing.T) {
	for _, c := range []struct{ keys, value, want string }{
		{"{style: duration, default: 90m}", `"PT1H30M"`, "90m"},
		{"{style: duration, default: PT1H}", `"PT1H"`, "PT1H"},
		{"{style: duration, default: 90m}", `"P1DT2H"`, "1d2h"},
		{"{style: duration, allowed-values: [60m, 1w]}", `"P7D"`, "1w"},
		{"{type: bool, allowed-values: [True, False]}", `false`, "False"},
		{"{default: PT1H}", `"PT1H"`, "PT1H"},
		{"{default: [a]}", `["a"]`, `["a"]`},
	} {
		if got := inputOf(t, c.keys).Format(json.RawMessage(c.value)); got != c.want {
			t.Errorf("%s spells %s as %q, want %q", c.keys, c.value, got, c.want)
		}
	}
}
