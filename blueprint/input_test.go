package blueprint_test

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/torq-env/torq/blueprint"
)

type answers = map[string]json.RawMessage

func TestResolveInputs(t *testing.T) {
	for _, c := range []struct{ declared, given, want, wantError string }{
		{declared: "{default: 1.10}", want: `"1.10"`},
		{declared: "{default: ''}", want: `""`},
		{declared: "{default: [80, 007]}", want: `[80,"007"]`},
		{declared: "{default: x}", given: `null`, want: `"x"`},
		{declared: "{default: x}", given: `""`, want: `""`},
		{declared: "{default: true}", given: `false`, want: `"false"`},
		{declared: "{type: boolean, default: true}", given: `"False"`, want: `false`},
		{declared: "{type: number, default: 3}", want: `3`},
		{declared: "{type: number, default: 3}", given: `0`, want: `0`},
		{declared: "{type: number}", given: `"123456789012345678901"`, want: `123456789012345678901`},
		{declared: "{type: agent}", want: `"local"`},
		{declared: "{allowed-values: [1, 2]}", given: `2`, want: `"2"`},
		{declared: `{pattern: '^(?=.*\d)\w+$'}`, given: `"a1"`, want: `"a1"`},
		{given: `{"a": [1.10]}`, want: `{"a":[1.10]}`},
		{declared: `{pattern: '^(?!admin)(?=.*[A-Z]).{4,}$'}`, given: `"Root"`, want: `"Root"`},
		{declared: "{style: radio, allowed-values: [a, b]}", given: `"b"`, want: `"b"`},
		{declared: "{style: duration}", given: `"1d90m"`, want: `"P1DT1H30M"`},
		{declared: "{style: duration, default: PT90M}", want: `"PT90M"`},
		{declared: "{style: duration, allowed-values: [2h]}", given: `"PT2H"`, want: `"PT2H"`},
		{declared: "{style: duration, allowed-values: [PT90M]}", given: `"1h30m"`, want: `"PT1H30M"`},
		{declared: "{style: duration, allowed-values: [1.1h]}", given: `"1.1h"`, want: `"PT1H6M"`},
		{declared: "{style: multi-select, allowed-values: [a, b], default: [b]}", want: `["b"]`},
		{declared: "{style: multi-select, allowed-values: [a, b], default: ''}", want: `[]`},
		{declared: "{style: multi-select, allowed-values: [a, b]}", given: `"b, a, b"`, want: `["b","a"]`},
		{declared: "{style: multi-select, allowed-values: ['a,b']}", given: `"a,b"`, want: `["a,b"]`},
		{declared: "{style: multi-select}", given: `"[\"a\", 2]"`, want: `["a","2"]`},

		{wantError: `input "a" is required`},
		{given: `{`, wantError: "not valid JSON"},
		{given: `"` + strings.Repeat("x", 4<<20+1) + `"`, wantError: "limit of 4 MiB"},
		{declared: "{type: number}", given: `"0x10"`, wantError: `"0x10" is not a number`},
		{declared: `{pattern: '^(?!admin)'}`, given: `"admin2"`, wantError: "does not match the pattern"},
		{declared: "{style: radio, allowed-values: [a, b]}", given: `"c"`, wantError: `"c" is not allowed`},
		{declared: "{style: duration}", given: `"soon"`, wantError: `"soon" is not a duration`},
		{declared: "{style: duration, allowed-values: [2h]}", given: `"3h"`, wantError: "is not allowed"},
		{declared: "{style: multi-select, allowed-values: [a, b]}", given: `["a", "c"]`, wantError: `"c" is not allowed`},
		{declared: "{style: multi-select}", given: `[["a"]]`, wantError: "must be a list of texts"},
		{declared: "{type: bool}", given: `"no"`, wantError: `"no" is not true or false`},
		{declared: "{type: agent}", given: `"locl"`, wantError: `unknown agent "locl"; did you mean "local"?`},
		{declared: "{allowed-values: [small, large]}", given: `"smal"`, wantError: `(allowed values: small, large); did you mean "small"?`},
		{declared: "{pattern: '^a$', validation-description: Only a}", given: `"a\n"`, wantError: "does not match the pattern: Only a"},
		{declared: "{pattern: '^a$', default: ''}", wantError: "does not match the pattern ^a$"},
		{declared: "{sensitive: true, type: number}", given: `"hunter2"`, wantError: "the value is not a number"},
		{declared: "{sensitive: true, type: agent}", given: `"hunter2"`, wantError: "unknown agent"},
		{declared: "{sensitive: true, allowed-values: [hunter22]}", given: `"hunter2"`, wantError: "not one of those allowed"},
		{declared: `{sensitive: true, pattern: '^(\w+\w+)+\1!$'}`, given: `"` + strings.Repeat("hunter2", 20) + `!?"`, wantError: "took too long"},
	} {
		t.Run(c.declared, func(t *testing.T) {
			given := answers{}
			if c.given != "" {
				given["a"] = json.RawMessage(c.given)
			}
			got, err := mustParse(t, withInputs("a: "+c.declared)).ResolveInputs(given, blueprint.Choices{Agents: []string{"local"}})
			if c.wantError != "" {
				wantError(t, err, c.wantError)
			} else if err != nil || string(got["a"].JSON) != c.want {
				t.Errorf("got %s, %v; want %s", got["a"].JSON, err, c.want)
			}
		})
	}
}

func TestResolveInputsReportsEverything(t *testing.T) {
	_, err := mustParse(t, full).ResolveInputs(answers{"regoin": json.RawMessage(`"x"`)}, blueprint.Choices{Agents: []string{"a", "b"}})
	wantError(t, err, `unknown input "regoin"; did you mean "region"?
input "agent" is required: name an agent (known: a, b)
input "note" is required`)
}

func TestSensitiveInputsStaySensitive(t *testing.T) {
	b := mustParse(t, withInputs("a: {sensitive: true, default: x}"))
	got, err := b.ResolveInputs(nil, blueprint.Choices{})
	if err != nil || !got["a"].Sensitive || !b.Inputs[0].Default.Sensitive {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestParseInputs(t *testing.T) {
	const dotenv = "# note\nexport version=1.10\n\nflag = false # note\ntext=\"a/b #=\n\\\"c\\\"\"\n"
	scalars := map[string]string{"version": `"1.10"`, "flag": `"false"`, "text": `"a/b #=\n\"c\""`}
	for _, c := range []struct {
		file, source string
		want         map[string]string
	}{
		{"a.yml", "\uFEFFversion: 1.10\r\nflag: false\r\ntext: |-\r\n  a/b #=\r\n  \"c\"\r\n", scalars},
		{"a.json", `{"version": 1.10,	"flag": false, "text": "a\/b #=\n\"c\""}`, scalars},
		{".env", dotenv, scalars},
		{"answers", dotenv, scalars},
		{"a.env", "a=\nb='$x\\n'\nc=x#y", map[string]string{"a": `""`, "b": `"$x\\n"`, "c": `"x#y"`}},
		{"answers", "a: [80, 007]\nb:\nc: x=y", map[string]string{"a": `[80,"007"]`, "b": `null`, "c": `"x=y"`}},
		{"answers", `{"a": {"n": 1.10}}`, map[string]string{"a": `{"n":1.10}`}},
		{"a.env", inUTF16("\uFEFF"+strings.ReplaceAll(dotenv, "\n", "\r\n"), binary.LittleEndian), scalars},
		{"a.json", inUTF16("\uFEFF{\"Région A\": \"é\"}", binary.BigEndian), map[string]string{"Région A": `"é"`}},
		{"a.yaml", "---\n<<: {a: &v 1.10}\nb: *v\n...\n", map[string]string{"a": `"1.10"`, "b": `"1.10"`}},
		{"a.yaml", "- a: 1.10\n- b: x\n", map[string]string{"a": `"1.10"`, "b": `"x"`}},
		{"a.env", "exported=1\nexport=2\nexport\tA B = # note", map[string]string{"exported": `"1"`, "export": `"2"`, "A B": `""`}},
		{"a.yaml", "# nothing\n", map[string]string{}},
	} {
		inputs, err := blueprint.ParseInputs(c.file, []byte(c.source))
		got := map[string]string{}
		for name, value := range inputs {
			got[name] = string(value)
		}
		if diff := cmp.Diff(c.want, got); err != nil || diff != "" {
			t.Errorf("%q: %v %s", c.source, err, diff)
		}
	}
}

func TestParseInputsErrors(t *testing.T) {
	huge := strings.Repeat("x", 4<<20)
	var many strings.Builder
	for i := range 50_001 {
		fmt.Fprintf(&many, "a%d=\n", i)
	}
	for _, c := range []struct{ file, source, want string }{
		{"a.yaml", "a: hunter2\na: b", `a.yaml:2:1: duplicate key "a" on line 2; it is first set on line 1`},
		{"a.yaml", "a: hunter2: b", "a.yaml:1:11: invalid YAML"},
		{"a.yaml", "hunter2", "must be a map"},
		{"a.json", "{\"a\": 1,\n\"a\": 2}", `a.json:2: duplicate key "a" on line 2; it is first set on line 1`},
		{"a.json", "{\n\"a\": hunter2}", "a.json:2: invalid JSON; it needs double quotes around text, and allows no comments and no comma after a last item"},
		{"a.yaml", "- a: 1\n- a: 2", `a.yaml:2: duplicate key "a" on line 2; it is first set on line 1`},
		{"a.yaml", "- hunter2", "must be a map"},
		{"a.env", strings.Repeat("\n", 1_000_001), "limit of 1,000,000 lines"},
		{"a.json", " ", "the file is empty"},
		{"a.env", inUTF16("a=hunter2", binary.LittleEndian), "a.env:1: the file has a NUL byte here"},
		{"a.env", "a=1\nb=hunter2\xe9", "a.env:2: the file is not valid UTF-8 here; save it as UTF-8"},
		{"a.json", "```json\n{}\n```", "remove the Markdown fence"},
		{"a.json", `{"a": "hunter2`, "it ends too early"},
		{"a.json", `{"a": ` + strings.Repeat("[", 20_000), "nested too deep"},
		{"a.json", `{"a": ["` + huge + `"]}`, "a.json:1: this value is larger than the limit of 4 MiB"},
		{"a.yaml", "a: x" + huge, "a.yaml: the file is larger than the limit of 1 MiB for YAML; write it as JSON"},
		{"a.env", "\na=x" + huge, "a.env:2: this value is larger than the limit of 4 MiB"},
		{"a.env", many.String(), "a.env:50001: the file is past the limit of 50,000 names"},
		{"a.env", `a="hunter2"x`, "or text follows it"},
		{"a.env", `a="hunter2\`, "the quote is never closed"},
		{"a.json", "[]", "must be an object"},
		{"a.env", "a='1\n2'\nhunter2", "a.env:3: expected NAME=value"},
		{"a.env", "a=\"hunter2", "a.env:1: the quote is never closed"},
		{"a.env", "a=1\na=2", "a.env:2: duplicate key"},
	} {
		_, err := blueprint.ParseInputs(c.file, []byte(c.source))
		wantError(t, err, c.want)
	}
}

func FuzzParseInputs(f *testing.F) {
	for _, source := range []string{"a: &x [1, {b: c}]\nd: *x", "- a: 1", `{"a": 1.10, "b": [null]}`, "export a=\"b\\n\"\nc='d' # e"} {
		f.Add(source)
	}
	f.Fuzz(func(t *testing.T, source string) {
		for _, file := range []string{"a.yaml", "a.json", "a.env", "a"} {
			inputs, err := blueprint.ParseInputs(file, []byte(source))
			if err != nil && (!strings.HasPrefix(err.Error(), file+":") || strings.ContainsAny(err.Error(), "\x1b\r\x00")) {
				t.Errorf("bad error %q", err)
			}
			for name, value := range inputs {
				wantJSON(t, name, blueprint.Value{JSON: value})
			}
			if err != nil || strings.ContainsAny(source, "\r\x00\uFEFF") || len(source) < 2 || !utf8.ValidString(source) {
				continue
			}
			fromWindows, err := blueprint.ParseInputs(file, []byte("\uFEFF"+strings.ReplaceAll(source, "\n", "\r\n")))
			if diff := cmp.Diff(inputs, fromWindows); err != nil || diff != "" {
				t.Errorf("%s with a BOM and CRLF: %v %s", file, err, diff)
			}
		}
	})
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
		got, err := mustParse(t, withInputs("a: "+c.keys)).Inputs[0].Read(json.RawMessage(c.given))
		if c.mistake != "" {
			wantError(t, err, c.mistake)
		}
		if string(got) != c.want || err != nil && c.mistake == "" {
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
		if got := mustParse(t, withInputs("a: "+c.keys)).Inputs[0].Format(json.RawMessage(c.value)); got != c.want {
			t.Errorf("%s spells %s as %q, want %q", c.keys, c.value, got, c.want)
		}
	}
}
