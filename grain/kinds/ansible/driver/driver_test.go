package driver

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/kind"
	"github.com/torq-env/torq/grain/workspace"
)

func text(s string) grain.Value { return grain.Value{JSON: grain.TextOutput(s).Value} }

// expect wants got, or else an error that holds what follows "error: ".
func expect(t *testing.T, given, got string, err error, want string) {
	t.Helper()
	if part, fails := strings.CutPrefix(want, "error: "); fails != (err != nil) ||
		fails && !strings.Contains(err.Error(), part) || !fails && got != want {
		t.Errorf("%s: got %q, %v; want %q", given, got, err, want)
	}
}

// A | separates words, and «this» was rendered.
func TestArguments(t *testing.T) {
	for given, want := range map[string]string{
		"-bvv|-lweb|--tags|a,b||--key-file=~/key": "[--become --verbose --verbose --limit=web --tags=a,b --private-key=~/key]",
		"--start-at-task|--check":                 "[--start-at-task=--check]",
		"--tags||-e|@vars.yml":                    "[--extra-vars=@vars.yml]",
		"-e|a=«{{ b }} c»":                        `[--extra-vars={"a":"{{ b }} c"}]`,
		"-e|a='b c=d'":                            `[--extra-vars={"a":"b c=d"}]`,
		`--extra-vars={"a": 1}`:                   `[--extra-vars={"a": 1}]`,
		"-e|a=SECRET":                             `[--extra-vars={"a":"SECRET"}]`,
		"-e|a=1 b=2":                              `[--extra-vars={"a":"1","b":"2"}]`,
		`-e| a='b c'  d="e\"\n" f= g=C:\dir`:      `[--extra-vars={"a":"b c","d":"e\"\n","f":"","g":"C:\\dir"}]`,
		"-ea=«b ansible_user=root» c=«»":          `[--extra-vars={"a":"b ansible_user=root","c":""}]`,
		`-e|a='«b' c='\n»' d=«"e"»`:               `[--extra-vars={"a":"b' c='\\n","d":"\"e\""}]`,
		`-e|{"a": "«b", "c": "d»", "e": «[1]»}`:   `[--extra-vars={"a": "b\", \"c\": \"d", "e": [1]}]`,
		"-e|@«prod».yml|-e|«»":                    "[--extra-vars=@prod.yml]",
		`-e|{"a": «1, "b": 2»}`:                   "error: outside quotes must be JSON",
		`-e|{"a": "\«", "b": "»"}`:                "error: takes NAME=VALUE",
		`-e|{"«a»": 1}`:                           "error: cannot name a variable",
		"-e|a=1 «b=2»":                            "error: cannot name a variable",
		"«-eb=2»":                                 "error: cannot name a variable",
		"-e|«@other.yml»":                         "error: cannot name a variable",
		"-e|a=two words":                          "error: put a value with spaces in quotes",
		"-e|a='open":                              "error: takes NAME=VALUE",
		"-e|words":                                "error: takes NAME=VALUE",
		"-u|SECRET":                               "error: the value of --user is sensitive",
		"-u|{{ lookup('pipe', 'id') }}":           "error: looks like a Jinja template",
		"-l|«web,@/etc/passwd»":                   "error: cannot hold an @",
		"-l|@«prod».txt":                          "[--limit=@prod.txt]",
		"--limit|":                                "error: every host",
		"--limit":                                 "error: needs a value",
		"-vC":                                     "error: -C is not allowed",
		"--list-tasks":                            "error: without its playbook having run",
		"-K":                                      "error: nobody can answer",
		"--chec":                                  `error: "--chec" is not an option`,
		"--":                                      "error: not an option",
		"other.yml":                               "error: not an option",
		"--become=no":                             "error: takes no value",
	} {
		var words [][]grain.Value
		for word := range strings.SplitSeq(given, "|") {
			var parts []grain.Value
			for i, part := range strings.Split(strings.ReplaceAll(word, "»", "«"), "«") {
				parts = append(parts, grain.Value{JSON: text(part).JSON, Sensitive: strings.Contains(part, "SECRET"), Verbatim: i%2 == 1})
			}
			words = append(words, parts)
		}
		got, err := parseArguments(words)
		expect(t, given, fmt.Sprint(got), err, want)
	}
}

func TestInventory(t *testing.T) {
	const good = `{"all":{"children":{"web":{"hosts":{"b":null,"a":{"x":1}}},"db":{"hosts":"c"}},"vars":null},"none":null}`
	for given, want := range map[string]string{
		good:                                  good,
		"{}":                                  "",
		"hosts.ini":                           "error: put -i PATH in command-arguments",
		`{"web":{"host":{"a":null}}}`:         `error: the group web: it takes hosts, vars and children, and not "host"`,
		`{"web":{"hosts":["a"]}}`:             "error: its hosts must be a map",
		`{"web":{"hosts":{"a":"10.0.0.1"}}}`:  "error: the host a must have a map",
		`{"web":{"hosts":{"{{ x }}":null}}}`:  "error: cannot be the name",
		`{"web":{"hosts":"-oProxyCommand="}}`: "error: cannot be the name",
		`{"a":{"children":{"{% x %}":{}}}}`:   "error: cannot be the name",
	} {
		got, err := readInventory(text(given))
		expect(t, given, string(got), err, want)
	}
}

func TestValuesAreLiteral(t *testing.T) {
	for given, want := range map[string]string{
		`"{{ x }}"`:                      `!unsafe "{{ x }}"`,
		`"lookup('env', 'A')"`:           `!unsafe "lookup('env', 'A')"`,
		`"a\n{"`:                         `!unsafe "a\n{"`,
		`"007"`:                          `"007"`,
		`"2001-12-14 21:59:43.10 -5"`:    `"2001-12-14 21:59:43.10 -5"`,
		`"~"`:                            `"~"`,
		`123456789012345678901234567890`: "123456789012345678901234567890",
		`1e3`:                            "!!float 1e3",
		`{"b":[null,true],"{{ a }}":{}}`: "\"b\":\n    - null\n    - true\n!unsafe \"{{ a }}\": {}",
	} {
		tree, err := literalYAML(json.RawMessage(given))
		got, marshalErr := yaml.Marshal(tree)
		expect(t, given, strings.TrimSpace(string(got)), errors.Join(err, marshalErr), want)
	}
}

const key = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB"

func TestGivenKeys(t *testing.T) {
	for given, want := range map[string]string{
		"":                                     "",
		"# ours\r\n" + key + "\r\n":            "* " + key + "\n@cert-authority * " + key + "\n",
		`["[a]:2222 ` + key + `"]`:             "[a]:2222 " + key + "\n",
		"@cert-authority *.example.com " + key: "@cert-authority *.example.com " + key + "\n",
		"SHA256:abc":                           "error: must be public keys",
	} {
		got, err := givenKeys(text(given))
		expect(t, given, got, err, want)
	}
}

func TestAHostThatRefusedTheLoginIsNotPinned(t *testing.T) {
	c := sshClient{knownHosts: filepath.Join(t.TempDir(), "known_hosts")}
	err := os.WriteFile(c.knownHosts, []byte("a "+key+"\n[b]:2222 "+key+"\n"), 0o600)
	refusal := event{Event: "unreachable", Text: "Warning: Permanently added '[b]:2222' (ED25519) to the list. Permission denied"}
	expect(t, "pins", c.pins(&events{failures: []event{refusal}}), err, "a "+key+"\n")
}

// quietHost takes a run's log, and has no server.
type quietHost struct{ workspace.Host }

func (quietHost) Log(grain.Stream, string) {}

func newDriver(spec grain.Spec) *driver {
	return &driver{Workspace: workspace.New(grain.Run{Spec: spec}, "", nil, quietHost{}, nil)}
}

func TestOutputsOfSeveralHostsDoNotDependOnTheirOrder(t *testing.T) {
	export := func(task, host, name string) event {
		return event{TaskID: task, Host: host, Outputs: members{name: text(task + host).JSON}}
	}
	d := newDriver(grain.Spec{})
	err := d.takeOutputs(&events{exports: []event{
		export("1", "b", "x"), export("1", "a", "x"), export("1", "c", "x"), export("1", "a", "y"), export("2", "c", "y"),
	}})
	var result grain.Result
	d.Close(&result)
	got := fmt.Sprintf("%s %s %d", d.Outputs["x"].Value, d.Outputs["y"].Value, len(result.Warnings))
	expect(t, "outputs", got, err, `"1a" "2c" 1`)
}

func TestAnApprovalIsBoundToTheGrainsValues(t *testing.T) {
	digest, err := newDriver(grain.Spec{}).specDigest()
	var plan kind.Plan
	if err := errors.Join(err, kind.Seal(&plan, "run", work{Spec: digest})); err != nil {
		t.Fatal(err)
	}
	other := map[string]grain.Value{"a": text("b")}
	for _, spec := range []grain.Spec{{Inputs: other}, {Values: other}, {EnvVars: other}, {Source: grain.Source{Snapshot: "other"}}} {
		if err := newDriver(spec).resume(t.Context(), plan); !errors.As(err, new(kind.Stale)) {
			t.Errorf("%+v: got %v", spec, err)
		}
	}
}

func TestWhichRequirementsAreInstalledAndWhichAreLocal(t *testing.T) {
	for given, want := range map[string]string{
		"---\n# - src: a.b\nroles: []\ncollections:\n":           "false false",
		"\ufeff- src: a.b\r\n":                                   "true false",
		"collections: [a.b]":                                     "true false",
		"collections:\n  [\n    a.b\n  ]":                        "true false",
		"roles:\n-\n  src: a.b":                                  "true false",
		"roles:\n  - src: https://example.com/a/b.tar.gz":        "true false",
		"collections:\n  - {name: vendor/tools, type: dir}":      "true true",
		"collections:\n  - name: vendor/acme-tools-1.0.0.tar.gz": "true true",
		"collections:\n  - ../tools":                             "true true",
		"- include: more.yml":                                    "true true",
	} {
		expect(t, given, fmt.Sprint(hasEntry([]byte(given)), localRequirement.MatchString(given)), nil, want)
	}
}
