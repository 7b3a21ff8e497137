package chart

import (
	"encoding/json"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/torq-env/torq/grain"
)

func text(s string) grain.Value { return grain.Value{JSON: grain.TextOutput(s).Value} }

var typed = &Chart{
	Values:       []byte(`{word: a, empty: "", count: 1, bytes: 1048576, flag: true, list: [], store: {size: 1}}`),
	Schema:       []byte(`{"properties": {"declared": {"type": "string"}, "port": {"type": "integer"}}}`),
	Dependencies: []Dependency{{Name: "redis", Alias: "store"}},
	Subcharts:    []*Chart{{Name: "redis", Values: []byte(`{password: "", size: big}`)}},
}

func TestAnInputGetsTheChartsType(t *testing.T) {
	for _, c := range []struct {
		name  string
		input grain.Value
		want  string
	}{
		{"word", text("false"), `{"word":"false"}`},
		{"word", grain.Value{JSON: json.RawMessage("80")}, `{"word":"80"}`},
		{"word", grain.Value{JSON: json.RawMessage("null")}, `{"word":null}`},
		{"word", text(`["a"]`), `{"word":"[\"a\"]"}`},
		{"empty", text("false"), `{"empty":false}`},
		{"empty", text("1234"), `{"empty":"1234"}`},
		{"count", text("0.25"), `{"count":0.25}`},
		{"count", text("123456789012345678"), `{"count":"123456789012345678"}`},
		{"count", text("999999"), `{"count":999999}`},
		{"count", text("1000000"), `{"count":"1000000"}`},
		{"bytes", text("2000000"), `{"bytes":2000000}`},
		{"count", text("50%"), `{"count":"50%"}`},
		{"flag", text("false"), `{"flag":false}`},
		{"list", grain.Value{JSON: text(`[1]`).JSON, Verbatim: true}, `{"list":[1]}`},
		{"declared", text("1"), `{"declared":"1"}`},
		{"port", text("1234567"), `{"port":1234567}`},
		{"store.password", text("1234"), `{"store":{"password":"1234"}}`},
		{"store.size", text("2"), `{"store":{"size":2}}`},
		{"new", text("true"), `{"new":true}`},
		{"new", text("8080"), `{"new":8080}`},
		{"new", grain.Value{JSON: text("8080").JSON, Sensitive: true}, `{"new":"8080"}`},
		{"new", grain.Value{JSON: text(`{"a":1}`).JSON, Verbatim: true}, `{"new":"{\"a\":1}"}`},
		{"new", grain.Value{JSON: text("false").JSON, Verbatim: true}, `{"new":"false"}`},
		{`a\.b.0`, text("x"), `{"a.b":{"0":"x"}}`},
	} {
		wantValues(t, map[string]grain.Value{c.name: c.input}, c.want)
	}
}

func TestTextThatSpellsNoTypeArrivesAsItIs(t *testing.T) {
	for _, s := range []string{"", "null", "~", "012345", "1.10", "1e3", "123456789012", "yes", "a=b,c", "${x}", "{{x}}", "a: b", "one\n two\n", "\x7f\u0085😀"} {
		want, _ := json.Marshal(map[string]string{"new": s})
		wantValues(t, map[string]grain.Value{"new": text(s)}, string(want))
	}
}

func TestALongerNameBeatsAShorter(t *testing.T) {
	wantValues(t, map[string]grain.Value{"a": text(`{"b": 1, "c": 2}`), "a.b": text("3")}, `{"a":{"b":3,"c":2}}`)
	wantValues(t, nil, `{}`)
}

func wantValues(t *testing.T, inputs map[string]grain.Value, want string) {
	t.Helper()
	file, err := typed.Override(inputs)
	// This is how Helm reads a file of values.
	got, readErr := yaml.YAMLToJSON(file)
	if err != nil || readErr != nil || string(got) != want {
		t.Errorf("got %s, want %s: %v, %v", got, want, err, readErr)
	}
}

func TestNamesThatAreRefused(t *testing.T) {
	for name, want := range map[string]string{"a..b": "empty part", "list[0]": "give the whole list", "word.inner": "not a map"} {
		if _, err := typed.Override(map[string]grain.Value{"word": text("a"), name: text("b")}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", name, err, want)
		}
	}
}
