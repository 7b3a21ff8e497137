package blueprint_test

import (
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/torq-env/torq/blueprint"
)

type values = map[string]blueprint.Value

func plain(text string) blueprint.Value { return blueprint.Value{JSON: json.RawMessage(text)} }

func sensitive(text string) blueprint.Value {
	return blueprint.Value{JSON: json.RawMessage(text), Sensitive: true}
}

func testScope() blueprint.Scope {
	return blueprint.Scope{
		EnvID:  "k3x",
		Inputs: values{"region": plain(`"eu"`), "secret": sensitive(`"hunter2"`)},
		Params: values{"A B": plain(`"a b"`), "1st-zone": plain(`"z"`), "count": plain(`"010"`)},
		Grains: map[string]blueprint.GrainScope{"db": {Active: true, Outputs: values{
			"big": plain(`123456789012345678901234567890`), "long": plain(`900719925474099312`), "port": plain(`5432`),
			"ratio": plain(`1.10`), "zero": plain(`0`), "none": plain(`null`), "yes": plain(`true`),
			"list": plain(`[80, "a&b", null]`), "object": plain(`{"k": {"n": 900719925474099312}}`),
			"trap": plain(`"<< .envId >> {{x}} ${x}\n"`), "login": sensitive(`{"hunter2": "hunter2"}`),
		}}},
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantEqual[T any](t *testing.T, want, got T, err error, options ...cmp.Option) {
	t.Helper()
	if diff := cmp.Diff(want, got, options...); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got the error %v, want %s and no secret", err, want)
	}
}

func wantJSON(t *testing.T, name string, value blueprint.Value) {
	t.Helper()
	if !json.Valid(value.JSON) {
		t.Errorf("%s is not JSON: %s", name, value.JSON)
	}
}

// renderApp renders the grain app of a source that begins with the preamble.
func renderApp(t *testing.T, source string) (blueprint.Spec, error) {
	t.Helper()
	return mustParse(t, source).Grains[2].Render(testScope())
}

// renderValue renders a template in which @ is short for the outputs of the grain db.
func renderValue(t *testing.T, template string) (blueprint.Value, error) {
	t.Helper()
	spec, err := renderApp(t, withValue(strings.ReplaceAll(template, "@", ".grains.db.outputs")))
	return spec.Inputs["x"], err
}

type rendering struct {
	template string
	want     blueprint.Value
}

var renderings = []rendering{
	// One reference keeps its type.
	{`<< @.big >>`, plain(`123456789012345678901234567890`)},
	{`<<@.long>>`, plain(`900719925474099312`)},
	{`<< @.ratio >>`, plain(`1.10`)},
	{`<< @.none >>`, plain(`null`)},
	{`<< @.object.k >>`, plain(`{"n":900719925474099312}`)},
	{`<< index @.list 0 >>`, plain(`80`)},
	{`<< .grains.db.is_active >>`, plain(`true`)},
	{`<< @.trap >>`, plain(`"<< .envId >> {{x}} ${x}\n"`)},

	// Anything else is text.
	{`<< @.big >> << @.ratio >> [<< @.none >>] << @.list >>`, plain(`"123456789012345678901234567890 1.10 [] [80,\"a&b\",null]"`)},
	{`<< quote @.list >> << cat @.none @.object >>`, plain(`"\"[80,\\\"a&b\\\",null]\"  {\"k\":{\"n\":900719925474099312}}"`)},
	{`<< printf "%s:%05d:%.1f:%v:%d" @.port @.port @.ratio @.none @.big >>`, plain(`"5432:05432:1.1::123456789012345678901234567890"`)},
	{`<< add @.long 1 >> << add .params.count 1 >> << mulf @.ratio 1e7 >> << int @.ratio >>`, plain(`"900719925474099313 11 11000000 1"`)},
	{`<< eq @.port 5432 >> << gt @.ratio 1 >> << gt @.big @.long >> << eq @.port "5432" >> << ne @.none "" >>`, plain(`"true true true true true"`)},
	{`<< if @.zero >>a<< else if and @.yes (has 80 @.list) >>b<< end >>`, plain(`"b"`)},
	{`<< @.none | default "d" | upper >><< @.port | trunc 2 >>`, plain(`"D54"`)},
	{`<< join "," @.list >> << (toJson @.object | fromJson).k.n >>`, plain(`"80,a&b, 900719925474099312"`)},
	{`<< range $i, $v := list "a" "b" "c" "d" >><< if eq $i 1 >><< continue >><< end >><< if eq $v "d" >><< break >><< end >><< . >><< end >>`, plain(`"ac"`)},
	{`<< $n := 0 >><< range 4 >><< $n = add $n . >><< end >><< $n >><< range list >>x<< else >>!<< end >>`, plain(`"6!"`)},
	{`<< or "a" (fail "not reached") >><< get .params "absent" | default "b" >>`, plain(`"ab"`)},
	{`<< (semver "1.2.3").Minor >> << (toDate "2006" "2030").Format "06" >>`, plain(`"2 30"`)},
	{`<< .params.["A B"] >>-<< .params.1st-zone >>-<< "x.y-z" | upper >>`, plain(`"a b-z-X.Y-Z"`)},
	{`a <<- .envId ->> b<< /* note */ >>`, plain(`"ak3xb"`)},

	// What only looks like a template.
	{`cat <<EOF >> log; cat <<'EOF' >>log; cat <<< $x >> log; 1 << 2 >> 1`, plain(`"cat <<EOF >> log; cat <<'EOF' >>log; cat <<< $x >> log; 1 << 2 >> 1"`)},
	{`cat <<EOF << .envId >> >> log {{ .Values.x }}`, plain(`"cat <<EOF k3x >> log {{ .Values.x }}"`)},
	{`<< print "<< .envId >>" >> <<< .envId >>>`, plain(`"<< .envId >> <k3x>"`)},

	// Sensitivity follows what was read.
	{`<< .inputs.secret | len >>`, sensitive(`"7"`)},
	{`<< index .inputs (print "sec" "ret") >>`, sensitive(`"hunter2"`)},
	{`<< toJson .inputs >>`, sensitive(`"{\"region\":\"eu\",\"secret\":\"hunter2\"}"`)},
	{`<< .inputs >>`, sensitive(`{"region":"eu","secret":"hunter2"}`)},
	{`<< $i := .inputs >><< $i.secret >>`, sensitive(`"hunter2"`)},
	{`<< range .inputs >><< . >><< end >>`, sensitive(`"euhunter2"`)},
	{`<< with @.login >><< .hunter2 >><< end >>`, sensitive(`"hunter2"`)},
	{`<< if .inputs.secret >>set<< end >>`, sensitive(`"set"`)},
	{`<< dig "secret" "" .inputs >>`, sensitive(`"hunter2"`)},
	{`<< with .inputs >><< .region >><< end >>`, plain(`"eu"`)},
	{`<< index .inputs (print "reg" "ion") >>`, plain(`"eu"`)},
	{`<< omit .inputs "secret" >> << keys .inputs >>`, plain(`"{\"region\":\"eu\"} [\"region\",\"secret\"]"`)},
}

func TestTemplates(t *testing.T) {
	for _, c := range slices.Concat(renderings, liquidRenderings) {
		t.Run(c.template, func(t *testing.T) {
			got, err := renderValue(t, c.template)
			if err != nil || !cmp.Equal(got, c.want) {
				t.Errorf("got %s (sensitive: %t), %v\nwant %s", got.JSON, got.Sensitive, err, c.want.JSON)
			}
		})
	}
}

func TestTemplateErrors(t *testing.T) {
	for template, want := range map[string]string{
		`a << .params.cuont >>`:               `b.yaml:15:15: unknown parameter "cuont" (known: 1st-zone, A B, count); did you mean "count"?`,
		`<< @.nope >>`:                        `b.yaml:15:13: unknown output "nope" of grain "db" (known: big, list,`,
		`<< .grains.vpc.outputs.vpc_id >>`:    `unknown deployed grain "vpc"`,
		`<< @.object.x >>`:                    `the object has no key "x" (known: k)`,
		`<< @.none.x >>`:                      `null has no key "x"`,
		`<< index @.list 3 >>`:                "a list of 3 has no item 3",
		`<< add .inputs.region 1 >>`:          `add: "eu" is not a 64-bit whole number`,
		`<< add @.big 1 >>`:                   "is not a 64-bit whole number",
		`<< div 1 0 >>`:                       "divide by zero",
		`<< printf "%s %s" 1 >>`:              "does not match the number of arguments",
		`<< gt @.list 1 >>`:                   "cannot compare a list with a whole number",
		`<< trunc 1 "é" >>`:                   "not valid UTF-8",
		`<< fail "no such size" >>`:           "fail: no such size",
		`<< fail .inputs.secret >>`:           "details are hidden",
		`<< add .inputs.secret 1 >>`:          "details are hidden",
		`<< index .params .inputs.secret >>`:  "details are hidden",
		`<< index @.list .inputs.secret >>`:   "details are hidden",
		`<< @.login.user >>`:                  `has no key "user"`,
		`<< range .inputs.secret >><< end >>`: "range needs a list",

		`<< repeat 1000000000 "ab" >>`:                                       "limit of 8 MiB",
		`<< indent 2000000000 "a" >>`:                                        "limit of 8 MiB",
		`<< randAlpha 2000000000 >>`:                                         "limit of 8 MiB",
		`<< $a := repeat 100000 "a" >><< replace "a" $a $a >>`:               "limit of 8 MiB",
		`<< $a := repeat 100000 "a" >><< regexReplaceAll "a" $a $a >>`:       "limit of 8 MiB",
		`<< printf (repeat 1000 "%999999[1]d") 1 >>`:                         "limit of 8 MiB",
		`<< range 100 >><< repeat 100000 "a" >><< end >>`:                    "limit of 8 MiB",
		`<< $a := "a" >><< range 99 >><< $a = cat $a $a >><< end >>`:         "limit of 8 MiB",
		`<< $a := list >><< range 99 >><< $a = list $a $a >><< end >>`:       "limit",
		`<< until 2000000000 >>`:                                             "limit of 1,000,000 loop steps",
		`<< seq 0 2000000000 >>`:                                             "limit of 1,000,000 loop steps",
		`<< untilStep 9223372036854775800 9223372036854775807 5 >>`:          "limit of 1,000,000 loop steps",
		`<< uniq (until 100000) >>`:                                          "limit on the work",
		`<< $d := dict >><< $_ := set $d "d" $d >><< deepCopy $d | print >>`: "holds itself",

		`a {{ .params.cuont | default: 1 }}`:            `b.yaml:15:15: unknown parameter "cuont"`,
		`{% if @.nope %}{% endif %}`:                    `b.yaml:15:13: unknown output "nope" of grain "db"`,
		`{{ @.object.k.m | upcase }}`:                   `b.yaml:15:13: the object has no key "m"`,
		`{% if false %}{% elsif @.none.x %}{% endif %}`: `b.yaml:15:27: null has no key "x"`,
		`{{ @.list[3] }}`:                               "a list of 3 has no item 3",
		`a-{{ @.prot | strip }}`:                        `b.yaml:15:15: unknown output "prot" of grain "db"`,
		`{{ @.list | map: "k" }}`:                       `no item has the key "k"`,
		`{{ inputs.region | key_access: "k" }}`:         "key_access needs an object",
		`{{ envId | plus: 1 }}`:                         `plus: "k3x" is not a number`,
		`{{ 1 | modulo: 0 }}`:                           "divide by zero",
		`{{ envId | slice: "a" }}`:                      "argument 1 of slice must be a whole number, not text",
		`{{ "now" | date: "yyyy" }}`:                    "has no field",
		`{{ "/w==" | base64_decode }}`:                  "not valid UTF-8",
		`{% if envId > 1 %}{% endif %}`:                 "cannot compare text with a whole number",
		`{{ (1..envId) }}`:                              "a range needs a whole number, not text",
		`{{ .inputs.secret | plus: 1 }}`:                "details are hidden",
		`{{ .inputs.secret | date }}`:                   "details are hidden",
		`{{ .params[.inputs.secret] }}`:                 "details are hidden",
		`{{ @.list[.inputs.secret] }}`:                  "details are hidden",
		`{{ @.object | key_access: .inputs.secret }}`:   "details are hidden",
		`{{ @.login.user }}`:                            `has no key "user"`,
	} {
		t.Run(template, func(t *testing.T) {
			_, err := renderValue(t, template)
			wantError(t, err, want)
		})
	}
}

func TestScalarsKeepWhatWasTyped(t *testing.T) {
	for typed, want := range map[string]string{
		`1.10`: `"1.10"`, `012345`: `"012345"`, `no`: `"no"`, `false`: `"false"`, `80`: `"80"`, `''`: `""`,
		`null`: `null`, ``: `null`, `"null"`: `"null"`, `a=b ${x}`: `"a=b ${x}"`,

		`[80, true, 1.5, -3, 123456789012345678901, ~]`:        `[80,true,1.5,-3,123456789012345678901,null]`,
		`[007, 1.10, no, True, 1e3, 0x1F, -0, "80", !!str 80]`: `["007","1.10","no","True","1e3","0x1F","-0","80","80"]`,

		`{z: << .grains.db.outputs.port >>, << .envId >>: [a-<< .envId >>], 1: {}}`: `{"z":5432,"k3x":["a-k3x"],"1":{}}`,
	} {
		spec, err := renderApp(t, withSpec("inputs:", "- x: "+typed))
		if got := string(spec.Inputs["x"].JSON); err != nil || got != want {
			t.Errorf("%s became %s, %v; want %s", typed, got, err, want)
		}
	}
}

func TestAnyTextArrivesUnchanged(t *testing.T) {
	g := mustParse(t, withSpec("inputs: {x: [<< .inputs.secret >>], y: =<< .inputs.secret >>}")).Grains[2]
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.OneOf(rapid.String(), rapid.StringMatching(`[<>{}$."'\\ \na0]*`)).Draw(t, "text")
		encoded, _ := json.Marshal(text)
		spec, err := g.Render(blueprint.Scope{Inputs: values{"secret": sensitive(string(encoded))}})
		var x []string
		var y string
		if err != nil || json.Unmarshal(spec.Inputs["x"].JSON, &x) != nil || json.Unmarshal(spec.Inputs["y"].JSON, &y) != nil ||
			x[0] != text || y != "="+text || !spec.Inputs["x"].Sensitive {
			t.Fatalf("got %q and %q, %v", x, y, err)
		}
	})
}

func TestRenderAndRenderPartial(t *testing.T) {
	b := mustParse(t, full)
	at := func(line, column int) blueprint.Position {
		return blueprint.Position{File: "b.yaml", Line: line, Column: column}
	}
	scope := blueprint.Scope{
		EnvID: "k3x", Inputs: values{"agent": plain(`"local"`), "region": plain(`"eu-west-1"`)},
		Grains: map[string]blueprint.GrainScope{"network": {Outputs: values{"vpc_id": plain(`7`)}}},
	}
	want := blueprint.Spec{
		Source: blueprint.Source{Store: "infra", Path: "live/app", Position: at(19, 36)},
		Engine: "opentofu", TFVersion: "1.9.8", TGVersion: ">= 1.0, < 2", Agent: "local",
		State: "adopt", Mode: "no-termination", Timeout: 10 * time.Minute,
		Inputs:  values{"vpc_id": plain(`7`), "name": plain(`"EU-WEST--k3x"`)},
		EnvVars: values{"AWS_PROFILE": plain(`"dev"`), "TF_VAR_k3x": plain(`"007"`)},
		Outputs: []string{"host"},
		Hooks: map[string]blueprint.Hook{"pre-tf-init": {
			Source:    blueprint.Source{Path: "scripts/auth.sh", Position: at(31, 38)},
			Arguments: []blueprint.Value{plain(`"eu-west-1"`), plain(`"3"`)},
		}},
	}
	got, err := b.Grains[0].Render(scope)
	wantEqual(t, want, got, err)
	delete(want.Inputs, "vpc_id")
	got, err = b.Grains[0].RenderPartial(scope)
	wantEqual(t, want, got, err)

	want = blueprint.Spec{
		Source: blueprint.Source{Path: ".", Position: at(34, 27)}, Engine: "opentofu", AutoApprove: true, State: "auto",
		Inputs: values{}, EnvVars: values{}, Hooks: map[string]blueprint.Hook{},
	}
	got, err = b.Grains[2].Render(blueprint.Scope{})
	wantEqual(t, want, got, err)
}

func TestRenderPartialLeavesOutWhatIsNotKnownYet(t *testing.T) {
	const later = "<< .grains.db.outputs.x >>"
	source := withSpec("auto-approve: "+later, "inputs: {a: [b, "+later+"]}", "env-vars: {A: "+later+"}",
		"scripts: {pre-tf-init: {source: {path: a}, arguments: b "+later+"}}")
	spec, err := mustParse(t, strings.Replace(source, "{path: app}", "{path: app, store: "+later+"}", 1)).Grains[2].RenderPartial(blueprint.Scope{})
	if err != nil || spec.AutoApprove || spec.Source != (blueprint.Source{}) || len(spec.Inputs)+len(spec.EnvVars)+len(spec.Hooks) > 0 {
		t.Errorf("got %+v, %v", spec, err)
	}

	_, err = mustParse(t, withValue(later+"<< .params.absent >>")).Grains[2].RenderPartial(blueprint.Scope{})
	wantError(t, err, `unknown parameter "absent"`)
	guarded := withValue(later + `<< if hasKey .params "a" >><< .params.a >><< end >><< get .params "b" >>`)
	if _, err = mustParse(t, guarded).Grains[2].RenderPartial(blueprint.Scope{}); err != nil {
		t.Error(err)
	}
}

func TestSettingsAreCheckedAfterRendering(t *testing.T) {
	for line, want := range map[string]string{
		"auto-approve: << .inputs.region >>":                                `b.yaml:14:21: auto-approve: "eu" is not true or false`,
		"auto-approve: << .grains.db.outputs.none >>":                       `auto-approve: "" is not true or false`,
		"version: << .inputs.region >>":                                     "is neither a version",
		"state: << .inputs.region >>":                                       "is not one of auto, managed, adopt",
		"agent: {name: << .ownerEmail >>}":                                  "agent.name: it is empty",
		"agent: {name: << .grains.db.outputs.login >>}":                     "agent.name is shown in clear",
		"scripts: {pre-tf-init: {source: {path: ../<< .inputs.region >>}}}": "leaves its repository",
		"scripts: {pre-tf-init: {source: {path: << .ownerEmail >>/etc}}}":   "is absolute",
		"env-vars: {eu: a, << .inputs.region >>: b}":                        `duplicate variable "eu"`,
		"inputs: {x: {eu: a, << .inputs.region >>: b}}":                     "the same as another",
		`env-vars: {A: "\0"}`:                                               "cannot hold a NUL",

		`command-options: {plan: ['<< "-out" | lower >>=a']}`:           "-out is refused",
		`backend: {type: '<< "s3" | lower >>'}`:                         `needs a value for "bucket"`,
		`backend: {type: s3, bucket: '<< "" | lower >>'}`:               `needs a value for "bucket"`,
		`backend: {type: s3, bucket: '<< .grains.db.outputs.login >>'}`: "cannot be made from a sensitive value",
	} {
		_, err := renderApp(t, withSpec(line))
		wantError(t, err, want)
	}
}

func TestHookArguments(t *testing.T) {
	for arguments, want := range map[string]string{
		`<< .params.["A B"] >>  x<< .envId >>y`:                `"a b" "xk3xy"`,
		`a "b  c" 'd "e' f\ g "" "\"\n"`:                       `"a" "b  c" "d \"e" "f g" "" "\"\\n"`,
		`--m="at << printf "%s '" .envId >>" z`:                `"--m=at k3x '" "z"`,
		`<< .ownerEmail >> << if .envId >>a b<< end >> c`:      `"" "a b" "c"`,
		`<< .grains.db.outputs.port >> << .inputs.secret >> *`: `"5432" "hunter2"! "*"`,
		`[a b, 007, << .envId >>]`:                             `"a b" "007" "k3x"`,

		`'{{ .params.[\"A B\"] }} "x {{ envId | append: " y" }}" {% if true %}a b{% endif %} ` +
			`{% raw %}{{.A}} c{% endraw %}'`: `"a b" "x k3x y" "a b" "{{.A}}" "c"`,
	} {
		spec, err := renderApp(t, withSpec("scripts:", "  post-tf-plan:", "    source: {path: a}", "    arguments: "+arguments))
		var words []string
		for _, argument := range spec.Hooks["post-tf-plan"].Arguments {
			words = append(words, string(argument.JSON)+map[bool]string{true: "!"}[argument.Sensitive])
		}
		if got := strings.Join(words, " "); err != nil || got != want {
			t.Errorf("%s became %s, %v; want %s", arguments, got, err, want)
		}
	}
}

func TestRenderOutputsReturnsThoseThatWork(t *testing.T) {
	b := mustParse(t, preamble+"outputs:\n  a: {value: << .grains.db.outputs.login >>}\n  b: {value: << .params.absent >>}\n  c: {value: 1.10}")
	got, err := b.RenderOutputs(testScope())
	wantError(t, err, `b.yaml:16:14: unknown parameter "absent"`)
	wantEqual(t, values{"a": sensitive(`{"hunter2":"hunter2"}`), "c": plain(`"1.10"`)}, got, nil)
}

func TestRenderingChangesNothingThatIsShared(t *testing.T) {
	g := mustParse(t, withSpec("inputs:",
		`  a: << $o := .grains.db.outputs.object >><< $_ := set $o.k "n" 1 >><< $_ := unset .params "count" >><< merge $o (dict "m" $o) >>`,
		`  b: << .grains.db.outputs.object.k.n >>-<< .params.count >>`)).Grains[2]
	want := values{"a": plain(`"{\"k\":{\"n\":1},\"m\":{\"k\":{\"n\":1}}}"`), "b": plain(`"900719925474099312-010"`)}
	scope := testScope()
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			spec, err := g.Render(scope)
			wantEqual(t, want, spec.Inputs, err)
		})
	}
	group.Wait()
	wantEqual(t, testScope(), scope, nil)
}

func TestAnOutputThatSomeInstancesLack(t *testing.T) {
	const grains = `spec_version: 2
grains:
  site: {kind: blueprint, matrix: {zone: [a, b]}, spec: {source: {path: site}}}
  app: {kind: terraform, spec: {source: {path: app}, inputs: [caches: << .grains.site.outputs.cache >>]}}
`
	scope := blueprint.Scope{Grains: map[string]blueprint.GrainScope{"site": {Active: true, Instances: map[string]blueprint.GrainScope{
		"a": {Active: true, Outputs: values{"cache": plain(`"c"`)}},
		"b": {Active: true, Outputs: values{}},
	}}}}
	b := mustParse(t, grains+"outputs: {all: {value: << .grains.site.outputs.cache >>}, one: {value: << .grains.site.outputs.a.cache >>}}")
	got, err := b.RenderOutputs(scope)
	wantEqual(t, values{"one": plain(`"c"`)}, got, err)
	_, err = b.Grains[1].Render(scope)
	wantError(t, err, `site[b] has no output "cache", which other instances have`)

	_, err = mustParse(t, grains+"outputs: {slip: {value: << .grains.site.outputs.queue >>}}").RenderOutputs(scope)
	wantError(t, err, `unknown instance or output "queue"`)
}

const policyText = `" {\"a\":1}"`

func TestOnlyAnOutputThatIsHandedOnIsVerbatim(t *testing.T) {
	t.Parallel()
	outputs := values{"policy": plain(policyText), "id": plain(`"i-1"`), "all": plain(`{"x":` + policyText + `}`)}
	scope := blueprint.Scope{
		Inputs: values{"answer": plain(policyText), "handed": {JSON: []byte(policyText), Verbatim: true}},
		Grains: map[string]blueprint.GrainScope{"db": {Active: true, Outputs: outputs}},
	}
	for inputs, want := range map[string]bool{
		`x: << .grains.db.outputs.policy >>`:         true,
		`x: << .grains.db.outputs.all.x >>`:          true,
		`x: << index .grains.db.outputs "policy" >>`: true,
		`x: [<< .grains.db.outputs.policy >>]`:       true,
		`_: << .grains.db.outputs.all >>`:            true,
		`x: << .inputs.handed >>`:                    true,
		`x: << index .inputs "handed" >>`:            true,
		`x: << .inputs.answer >>`:                    false,
		`x: << index .inputs "answer" >>`:            false,
		`x: << .grains.db.outputs.id >>`:             false,
		`x: << .grains.db.outputs.policy | trim >>`:  false,
		`x: '[<< .grains.db.outputs.policy >>]'`:     false,
		`x: '{{ .grains.db.outputs.policy }}'`:       false,
		`x: '{{ .inputs.handed }}'`:                  false,
		`x: '{"a": 1}'`:                              false,
	} {
		source := strings.Replace(withSpec("inputs:", "  "+inputs), "region: {default: eu}", "answer: {}\n  handed: {}", 1)
		spec, err := mustParse(t, source).Grains[2].Render(scope)
		if got := spec.Inputs["x"]; err != nil || got.JSON == nil || got.Verbatim != want {
			t.Errorf("%s: got %s, verbatim %t, %v; want verbatim %t", inputs, got.JSON, got.Verbatim, err, want)
		}
	}
}
