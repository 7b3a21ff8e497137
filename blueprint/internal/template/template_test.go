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
		parts, problem := mustCompile(t, source).RenderParts(testScope(), &Budget{})
		if got := showParts(parts); problem != nil || got != want {
			t.Errorf("%s became %s, %v; want %s", source, got, problem, want)
		}
	}
}

func FuzzGo(f *testing.F) {
	fuzzDialect(f, Go,
		`<< .inputs.["a"] >> <<- .inputs.list | join "," | printf "%q>>" ->> <</* c */>>`,
		"cat <<EOF >> log <<< $x <<: `a` << print `<<` '>' >>\n<< inputs.a >>",
		`<< range $i, $v := .inputs.list >><< if eq $v 1.0 >><< continue >><< else if $i >><< break >><< end >><< else >>a<< end >>`,
		`<< with $o := .inputs.object >><< set $o "k" (index $.inputs "secret") | toJson | fromJson | keys >><< end >>`,
		`"a << (now).Year | add 1 >>" 'b\' << dig "k" "d" .inputs.object | regexFind "v+" | raw >>`,
	)
}

func FuzzLiquid(f *testing.F) {
	fuzzDialect(f, Liquid,
		`{{ .inputs.["a"] }} {{- inputs.list[-1] | plus: 1.5 | round: 1 -}} {{{ inputs | key_access: 'object' }}}`,
		"{% raw %}{{.A}}{% endraw %}{% comment %}{{{% endcomment %}{% # it's %}{% liquid assign a = 1\necho a %}",
		`{% for i in (1..3) reversed limit: 2 offset: 1 %}{{ forloop.index }}{% continue %}{% else %}a{% endfor %}`,
		`{% if inputs.a == empty or inputs.list contains 1 %}{% elsif nil %}{% else %}{{ inputs.secret | slice: 0, 1 }}{% endif %}`,
		`{% capture c %}{% case 1 %}{% when 1, 2 %}a b{% endcase %}{% endcapture %}"{{ c | split: " " | sort | date: "%F" }}"`,
	)
}

func fuzzDialect(f *testing.F, d Dialect, seeds ...string) {
	for _, seed := range seeds {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, source string) {
		checkPieces(t, d, source)
		if whole, problems := d.Compile(source); inside(t, source, problems) {
			checkRendering(t, whole)
		}
		if words, problems := d.CompileWords(source); inside(t, source, problems) {
			for _, word := range words {
				checkRendering(t, word)
			}
		}
	})
}

// checkPieces requires that literal text is the author's own, in order, and whole if nothing opens an action.
func checkPieces(t *testing.T, d Dialect, source string) {
	pieces, _ := d.scan(source)
	end, literal := 0, ""
	for _, p := range pieces {
		if p.offset < end || !p.action && !strings.HasPrefix(source[p.offset:], p.text) {
			t.Fatalf("%+v is out of place", p)
		}
		if end = p.offset; !p.action {
			end, literal = end+len(p.text), literal+p.text
		}
	}
	if !strings.Contains(source, "<<") && !strings.Contains(source, "{") && literal != source {
		t.Errorf("plain text became %q", literal)
	}
}

// inside requires that problems have a place in the source, and reports whether there are none.
func inside(t *testing.T, source string, problems []Problem) (sound bool) {
	for _, p := range problems {
		if p.Offset < 0 || p.Offset >= len(source) || p.Message == "" {
			t.Errorf("bad problem %+v", p)
		}
	}
	return len(problems) == 0
}

// checkRendering requires JSON, and that a secret comes out only as a sensitive value.
func checkRendering(t *testing.T, compiled *Template) {
	const secret = "q7Zr-hunter2-Kd93"
	scope := testScope()
	scope.Entries["inputs"].Table.Entries["secret"] = Entry{JSON: Quote(secret), Sensitive: true}
	nearlySpent := func() *Budget {
		return &Budget{steps: maxSteps - 10_000, memory: maxMemory - 400_000, cryptoCalls: maxCryptoCalls}
	}

	result, problem := compiled.Render(scope, nearlySpent())
	switch {
	case problem != nil && strings.Contains(problem.Message, secret):
		t.Errorf("the secret is in the error %s", problem.Message)
	case problem == nil && !json.Valid(result.JSON):
		t.Errorf("%s is not JSON", result.JSON)
	case !result.Sensitive && strings.Contains(string(result.JSON), secret):
		t.Errorf("%s is not marked sensitive", result.JSON)
	}
	parts, _ := compiled.RenderParts(scope, nearlySpent())
	for _, part := range parts {
		if !part.Sensitive && strings.Contains(part.Text, secret) {
			t.Errorf("the part %q is not marked sensitive", part.Text)
		}
	}
}
