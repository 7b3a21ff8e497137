package blueprint_test

import (
	"strings"
	"testing"

	"github.com/torq-env/torq/blueprint"
)

var liquidRenderings = []rendering{
	// One reference keeps its type.
	{`{{ @.big }}`, plain(`123456789012345678901234567890`)},
	{`{{@.none}}`, plain(`null`)},
	{`{{ @.ratio }}`, plain(`1.10`)},
	{`{{ @.list[-3] }}`, plain(`80`)},
	{`{{ @ | key_access: "object" | key_access: 'k' }}`, plain(`{"n":900719925474099312}`)},
	{`{{ .grains.db.is_active }}`, plain(`true`)},
	{`{{ @.trap }}`, plain(`"<< .envId >> {{x}} ${x}\n"`)},
	{`{{ @.big }} {{ @.ratio }} [{{ @.none }}] {{ @.list }}`, plain(`"123456789012345678901234567890 1.10 [] [80,\"a&b\",null]"`)},

	// Torque's habits.
	{`{{ inputs.region }}{{ .params.["A B"] }}{{ params['A B'] }}{{ .params.[\"A B\"] }}{{ .params.1st-zone }}`, plain(`"eua ba ba bz"`)},
	{`{{ sandboxid }} {{ .SandboxId | upcase }} {{ ENVID }} {{ envId.size }}{{ .spacename }}`, plain(`"k3x K3X k3x 3"`)},
	{`{{ '{"a": {"b": 900719925474099312}}' | key_access: "a" | key_access: "b" }}`, plain(`"900719925474099312"`)},
	{`{{ "a | b " | split: "|" | last | strip }}`, plain(`"b"`)},

	// Filters.
	{`{{ "éA b" | capitalize | append: envId | prepend: "<" | replace: " ", "_" | remove: "k" }}`, plain(`"<Éa_b3x"`)},
	{`{{ "aaa" | replace_first: "a", "b" | replace_last: "a", "c" }} {{ "abab" | remove_first: "a" | remove_last: "b" }}`, plain(`"bac ba"`)},
	{`[{{ " a " | lstrip }}|{{ " a " | rstrip }}|{{ @.trap | strip_newlines | slice: -4, 9 }}|{{ "héllo" | slice: 1 }}]`, plain(`"[a | a|${x}|é]"`)},
	{`{{ "héllo you" | truncate: 6 }} {{ "héllo" | truncate: 5 }} {{ "a b  c" | truncatewords: 2, "!" }}`, plain(`"hél... héllo a b!"`)},
	{`{{ "a&b c" | url_encode }} {{ "a%26" | url_decode | escape | escape_once }} {{ "<b>x</b>" | strip_html }}`, plain(`"a%26b+c a&amp; x"`)},
	{`{{ "a?>" | base64_encode }} {{ "a?>" | base64_url_safe_encode }} {{ "YQ==" | base64_decode }}`, plain(`"YT8+ YT8- a"`)},
	{`{{ @.object | json }} {{ 'a"b' | json_escape }}`, plain(`"{\"k\":{\"n\":900719925474099312}} a\\\"b"`)},
	{`{{ "b,A,c,b,," | split: "," | uniq | sort_natural | reverse | join: "-" }} {{ "[10, 9]" | sort }}`, plain(`"c-b-A [9,10]"`)},
	{`{{ @.list | compact | concat: @.port | join }} {{ @.list.size }} {{ @.list.first }} {{ "é" | size }} {{ .inputs | size }}`, plain(`"80 a&b 5432 3 80 1 2"`)},
	{`{% assign l = '[{"n": 1, "on": true}, {"n": 2}]' %}{{ l | where: "on" | map: "n" }}{{ l | reject: "n", 1 }}{{ l | sum: "n" }}`, plain(`"[1][{\"n\":2}]3"`)},
	{`{{ @.big | plus: 1 }} {{ .params.count | minus: 1 }} {{ 0.1 | plus: 0.2 }} {{ 4000000000 | times: 4000000000 }}`, plain(`"123456789012345678901234567891 9 0.3 16000000000000000000"`)},
	{`{{ 7 | divided_by: 2 }} {{ -7 | divided_by: 2 }} {{ 7 | times: 1.0 | divided_by: 2 }} {{ -7 | modulo: 3 }}`, plain(`"3 -4 3.5 2"`)},
	{`{{ 2.5 | round }} {{ 1.256 | round: 2 }} {{ 1.2 | ceil }} {{ -1.2 | floor | abs }} {{ 5 | at_most: "3" | at_least: 4 }}`, plain(`"3 1.26 2 2 4"`)},
	{`{{ "2030-01-31T09:00:00Z" | date: "%d %b %Y %H:%M" }} {{ 0 | date: "%F" }} {{ "now" | date: "%Y" | size }}`, plain(`"31 Jan 2030 09:00 1970-01-01 4"`)},
	{`{{ @.none | default: "a" }}{{ @.zero | default: 1 }}{{ "" | default: "b" }}{{ false | default: 1, allow_false: true }}`, plain(`"a0bfalse"`)},
	{`{{ @.object.x.y | default: "a" }}{{ @.object | key_access: "x" | default: "b" }}{{ @.list[7] | default: "c" }}`, plain(`"abc"`)},

	// Tags.
	{`{% if @.none %}a{% elsif @.zero and "" %}b{% else %}c{% endif %}{% unless @.yes %}d{% else %}e{% endunless %}`, plain(`"be"`)},
	{`{% if "true" == true and @.yes == "true" and .params.count == 10 and .params.count > 9 and @.big >= @.long %}a{% endif %}`, plain(`"a"`)},
	{`{% if true or false and false %}a{% endif %}{% if false and false or true %}b{% endif %}{% if 1 <> 2 and 1 <= 1 %}c{% endif %}`, plain(`"ac"`)},
	{`{% if @.list contains "80" and envId contains "3" and @.object contains "k" %}a{% endif %}{% if params contains "x" %}{{ params.x }}{% endif %}`, plain(`"a"`)},
	{`{% if "" == empty and " " == blank and nil == blank and " " != empty and @.zero != blank and empty != @.list %}a{% endif %}`, plain(`"a"`)},
	{`{% case inputs.region %} {% when "us" %}a{% when "ap", "eu" %}b{% else %}c{% endcase %}{% case 1 %}{% when 2 or 3 %}{% else %}d{% endcase %}`, plain(`"bd"`)},
	{`{% for i in (1..9) reversed limit: 3 offset: 1 %}{{ forloop.index }}:{{ i }}{% unless forloop.last %},{% endunless %}{% endfor %}`, plain(`"1:4,2:3,3:2"`)},
	{`{% for i in (1..2000000000) %}{% if i == 1 %}{% continue %}{% elsif i > 2 %}{% break %}{% endif %}{{ i }}{% endfor %}`, plain(`"2"`)},
	{`{% for a in '["x", "y"]' %}{% for p in @.object %}{{ forloop.parentloop.index0 }}{{ a }}{{ p[0] }}{% endfor %}{% endfor %}`, plain(`"0xk1yk"`)},
	{`{% for a in (5..1) %}a{% else %}none{% endfor %}{{ (5..1) | join }}{{ (1..3) }}`, plain(`"none[1,2,3]"`)},
	{`{% for i in (1..3) %}{{ last }}{% assign last = i %}{% assign n = n | plus: i %}{% endfor %}={{ n }}`, plain(`"12=6"`)},
	{`{% assign envId = envId | upcase %}{% capture c %}<{{ envId }}>{% endcapture %}{{ c | append: c }}`, plain(`"<K3X><K3X>"`)},
	{`{% assign inputs = 1 %}{{ inputs }}{{ .inputs.region }}`, plain(`"1eu"`)},
	{`a {%- if true -%} b {{- envId -}} c {%- endif %} d`, plain(`"abk3xc d"`)},
	{`a{% comment %}{{ x {% comment %}{% endcomment %}{% endcomment %}{% # it's b %}{% liquid echo envId %}`, plain(`"ak3x"`)},

	// What only looks like a template.
	{`{% raw %}{{.State.Status}}{% endraw %} {{ "{{" }} {{ "}}" }}`, plain(`"{{.State.Status}} {{ }}"`)},
	{`{"a":{"b":{{ @.port }}}} {{{ envId }}} ${a%b}`, plain(`"{\"a\":{\"b\":5432}} {k3x} ${a%b}"`)},
	{`cat <<EOF > {{ .inputs.region }} 2>> log`, plain(`"cat <<EOF > eu 2>> log"`)},
	{`cat <<< "{{ .inputs.region }}" >> log; cat <<"EOF" | tee >> log; cat <<end >> log`, plain(`"cat <<< \"eu\" >> log; cat <<\"EOF\" | tee >> log; cat <<end >> log"`)},

	// Sensitivity follows what was read.
	{`{{ .inputs.secret | size }}`, sensitive(`"7"`)},
	{`{{ .inputs }}`, sensitive(`{"region":"eu","secret":"hunter2"}`)},
	{`{% assign k = "secret" %}{{ .inputs[k] }}`, sensitive(`"hunter2"`)},
	{`{% if .inputs.secret != "" %}set{% endif %}`, sensitive(`"set"`)},
	{`{% assign i = .inputs %}{{ i.region }}{{ @ | key_access: "port" }}`, plain(`"eu5432"`)},
}

var liquidMistakes = map[string]string{
	// A misspelt name fails with its place, wherever it stands.
	`{{ .grains.vpc.outputs.vpc_di }}`:                   `15:36: warning: grain "vpc" does not list the output "vpc_di"; did you mean "vpc_id"?`,
	`{{ .grains.vpc.outputs | key_access: "vpc_di" }}`:   `15:51: warning: grain "vpc" does not list the output "vpc_di"`,
	`{{ .inputs.regoin | default: "a" }}`:                `15:24: unknown input "regoin"`,
	`{{ "a" | append: inputs.regoin }}`:                  `15:37: unknown input "regoin"`,
	`{% if true %}{% elsif .inputs.regoin %}{% endif %}`: `15:43: unknown input "regoin"`,
	`{% for i in (1..inputs.regoin) %}{% endfor %}`:      `15:36: unknown input "regoin"`,
	`{% assign g = grains %}{{ g.vcp.outputs }}`:         `15:41: unknown grain "vcp"`,
	`{% for i in (1..2) %}{% endfor %}{{ i }}`:           `15:49: unknown name "i"`,
	`{% for g in .grains %}{% endfor %}`:                 "15:13: cannot tell which grains",
	`{{ .Inputs.region }}`:                               `did you mean "inputs"?`,
	`{{ envId | downcas }}`:                              `15:13: unknown filter "downcas"; did you mean "downcase"?`,
	`{{ envId | append }}`:                               "append takes 1 argument, not 0",
	`{{ envId | slice: 1, 2, 3 }}`:                       "slice takes at most 2 arguments, not 3",
	`{{ envId | append: x: 1 }}`:                         `append has no option "x"`,
	`{{ envId | append "a" }}`:                           `unexpected "\"a\""`,
	`{{ .inputs.region name }}`:                          `a name with spaces is written .["A B"]`,
	`{{ .inputs.["a" }}`:                                 `"]" is missing at the end`,
	`{{ }}`:                                              "a value is missing",
	`a {{ envId }`:                                       "15:15: this {{ has no }}",
	`{{ envId | append: "a }}`:                           "a quote is not closed",
	`{{ .grains.{{ envId }}.outputs }}`:                  "cannot stand inside another",
	`{% if "{{ .inputs.region }}" == "eu" %}{% endif %}`: "cannot stand inside another",
	`docker inspect -f {{.State.Status}}`:                `15:31: unknown name "State"; if the braces are meant for another tool`,
	`{{json .State}}`:                                    "between {% raw %} and {% endraw %}",
	`{% if true %}{% for i in (1..2) %}{% endfor %}`:     `15:13: bad template: this "if" has no {% endif %}`,
	`{% if true %}{% endfor %}`:                          "15:26: bad template: unexpected {% endfor %}",
	`{% if true %}{% else if false %}{% endif %}`:        "write elsif",
	`{% if true %}{% elseif false %}{% endif %}`:         `unknown tag "elseif"; did you mean "elsif"?`,
	`{% if envId | size > 1 %}{% endif %}`:               "assign its result to a variable first",
	`{% if (true or false) %}{% endif %}`:                "parentheses only around a range",
	`{% case 1 %}a{% when 1 %}{% endcase %}`:             "would never be rendered",
	`{% for i in (1..2) %}{{ forloop.idx }}{% endfor %}`: "forloop has first, index,",
	`{% break %}`:                                        "outside any for",
	`{% raw %}`:                                          "has no {% endraw %}",
	`{% include "../secrets" %}`:                         `"include" is not available in a blueprint`,
	`{{ envId | resource_property: "a", "b" }}`:          "resources",
}

func TestLiquidMistakes(t *testing.T) {
	for template, want := range liquidMistakes {
		_, got := parse(withValue(template))
		if len(got) != 1 || !strings.Contains(got[0].String(), want) {
			t.Errorf("%s gave\n%s\nwant only %s", template, got, want)
		}
	}
}

func TestFalseFromLiquidBeatsATrueDefault(t *testing.T) {
	spec, err := renderApp(t, withSpec(`auto-approve: '{% if inputs.region == "us" %} true {% else %} false {% endif %}'`))
	if err != nil || spec.AutoApprove {
		t.Errorf("got %t, %v", spec.AutoApprove, err)
	}
}

func TestLiquidAndSkippedGrains(t *testing.T) {
	b := mustParse(t, preamble+`outputs:
  a: {value: '{{ .grains.db.outputs.x | upcase }}'}
  b: {value: '{% if .grains.db.is_active %}{{ .grains.db.outputs.x }}{% else %}none{% endif %}'}`)
	scope := blueprint.Scope{Grains: map[string]blueprint.GrainScope{"db": {}}}
	got, err := b.RenderOutputs(scope)
	wantEqual(t, values{"b": plain(`"none"`)}, got, err)
}

func TestOnlyRenderedScalarsChooseTheDialect(t *testing.T) {
	liquid := withValue("{{ envId }}")
	for source, want := range map[string]string{
		liquid + "\ndescription: write << .envId >>":                         `"k3x"`,
		strings.Replace(liquid, "default: eu", "default: << .envId >>", 1):   `"k3x"`,
		liquid + "\noutputs: {a: {value: << .envId >>}}":                     `"{{ envId }}"`,
		liquid + "\noutputs: {a: {value: '<< printf \"{{%s}}\" .envId >>'}}": `"{{ envId }}"`,
	} {
		spec, err := renderApp(t, source)
		if got := string(spec.Inputs["x"].JSON); err != nil || got != want {
			t.Errorf("got %s, %v; want %s from\n%s", got, err, want, source)
		}
	}
}

func FuzzLiquidBlueprint(f *testing.F) {
	for _, c := range liquidRenderings {
		f.Add(c.template)
	}
	for template := range liquidMistakes {
		f.Add(template)
	}
	f.Fuzz(func(t *testing.T, template string) {
		b, _ := parse(withValue(strings.ReplaceAll(template, "@", ".grains.db.outputs")))
		for _, g := range b.Grains {
			spec, _ := g.Render(testScope())
			for name, value := range spec.Inputs {
				wantJSON(t, name, value)
			}
		}
	})
}
