package template

import (
	"encoding/json"
	"strings"
	"testing"
)

func testScope() *Table {
	return &Table{Noun: "name", Entries: map[string]Entry{"inputs": {Table: &Table{Noun: "input", Entries: map[string]Entry{
		"a":      {JSON: json.RawMessage(`"A"`)},
		"none":   {JSON: json.RawMessage(`null`)},
		"list":   {JSON: json.RawMessage(`[1, 2]`)},
		"object": {JSON: json.RawMessage(`{"k": "v"}`)},
		"secret": {JSON: json.RawMessage(`"S"`), Sensitive: true},
	}}}, "envId": {JSON: json.RawMessage(`"k3xw9"`)}}}
}

// showParts writes a value in parentheses, followed by ! if it is sensitive and ~ if it is raw.
func showParts(parts []Part) string {
	var shown strings.Builder
	for _, part := range parts {
		if part.Rendered {
			part.Text = "(" + part.Text + ")"
		}
		shown.WriteString(part.Text + map[bool]string{true: "!"}[part.Sensitive] + map[bool]string{true: "~"}[part.Raw])
	}
	return shown.String()
}

func TestRenderParts(t *testing.T) {
	for source, want := range map[string]string{
		`echo`:               `echo`,
		`<< .inputs.list >>`: `([1,2])`,
		`a << .inputs.none >><< .inputs.a | raw >> << raw .inputs.a | lower >>`:   `a ()(A)~ (a)`,
		`<< .inputs.secret >> << .inputs.a >> << .inputs.secret | lower >>`:       `(S)! (A) (s)!`,
		`<< $s := .inputs.secret >><< $a := .inputs.a >><< $a >><< $s >>`:         `(A)(S)!`,
		`<< with .inputs.secret >><< . >><< $.inputs.a >><< end >>`:               `(S)!(A)`,
		`<< range $v := list .inputs.secret 1 >><< $v >><< . >><< end >>`:         `(S)!(S)!(1)!(1)!`,
		`<< $x := 0 >><< if .inputs.secret >><< $x = 1 >><< end >><< $x >>`:       `(1)!`,
		`<< $j := toJson .inputs >><< .inputs.a >><< .inputs.secret >>`:           `(A)(S)!`,
		`<< $j := toJson .inputs >><< values .inputs | last >>`:                   `(S)!`,
		`<< $_ := set .inputs "b" 1 >><< .inputs.secret >>`:                       `(S)!`,
		`<< $_ := set .inputs "a" .inputs.secret >><< .inputs.a >>`:               `(S)!`,
		`<< $_ := set .inputs.object "k" .inputs.secret >><< .inputs.object.k >>`: `(S)!`,

		`<< $d := dict >><< $l := list $d >><< $_ := set $d "k" .inputs.secret >><< $l >><< .inputs.a >>`:  `([{"k":"S"}])!(A)`,
		`<< $d := dict "a" 1 "b" 2 >><< range $d >><< . >><< $_ := set $d "b" $.inputs.secret >><< end >>`: `(1)(S)!`,
	} {
		compiled, problems := Go.Compile(source)
		if len(problems) > 0 {
			t.Fatal(source, problems)
		}
		parts, problem := compiled.RenderParts(testScope(), &Budget{})
		if got := showParts(parts); problem != nil || got != want {
			t.Errorf("%s became %s, %v; want %s", source, got, problem, want)
		}
	}
}
