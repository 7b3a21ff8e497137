package blueprint_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/torq-env/torq/blueprint"
)

// ofKind returns a blueprint with the inputs of testScope, and one grain that has this spec.
func ofKind(kind, spec string) string {
	return "spec_version: 2\ninputs: {region: , secret: {sensitive: true}}\ngrains:\n  a: {kind: " + kind + ", spec: {" + spec + "}}\n"
}

func TestTheKeysOfAKindAreRendered(t *testing.T) {
	type paths = map[string]string
	const source = "source: {path: a}, "
	for name, c := range map[string]struct {
		kind, spec string
		values     values
		paths      paths
	}{
		"text, by its old spelling": {kind: "helm", spec: source + "namespace: 'n-<< .inputs.region >>', release: ''",
			values: values{"target-namespace": plain(`"n-eu"`)}},
		"a value keeps its types": {kind: "ansible", spec: source + "inventory-file: {'<< .inputs.region >>': {port: 22, version: 1.10}}",
			values: values{"inventory-file": plain(`{"eu":{"port":22,"version":"1.10"}}`)}},
		"words are split before they are rendered": {kind: "helm", spec: source + `command-arguments: '--a {{ .params["A B"] }} "b c" {{ .inputs.secret }}'`,
			values: values{
				"command-arguments.0": plain(`"--a"`), "command-arguments.1": plain(`"a b"`),
				"command-arguments.2": plain(`"b c"`), "command-arguments.3": sensitive(`"hunter2"`),
				"command-arguments.1:part.0": {JSON: []byte(`"a b"`), Verbatim: true},
				"command-arguments.3:part.0": {JSON: []byte(`"hunter2"`), Sensitive: true, Verbatim: true},
			}},
		"a word's parts tell values from the author's text": {
			kind: "ansible", spec: source + "command-arguments: ['a=<< .inputs.secret >><< .inputs.region | raw >>']",
			values: values{
				"command-arguments.0": sensitive(`"a=hunter2eu"`), "command-arguments.0:part.0": plain(`"a="`),
				"command-arguments.0:part.1": {JSON: []byte(`"hunter2"`), Sensitive: true, Verbatim: true},
				"command-arguments.0:part.2": plain(`"eu"`),
			}},
		"words as a list": {kind: "ansible", spec: source + "command-arguments: [-e, a b]",
			values: values{"command-arguments.0": plain(`"-e"`), "command-arguments.1": plain(`"a b"`)}},
		"sources in either form": {kind: "helm", spec: source + "values-files: [{source: {path: one.yaml}}, {path: '<< .inputs.region >>.yaml'}]",
			paths: paths{"values-files.0": "one.yaml", "values-files.1": "eu.yaml"}},
		"sources in place of a source": {kind: "kubernetes", spec: "sources: [{path: b}]", paths: paths{"sources.0": "b"}},
		"a section": {kind: "cloudformation", spec: source + "region: eu-west-1, template-storage: {bucket-name: 'b-<< .inputs.region >>', region: null}",
			values: values{"region": plain(`"eu-west-1"`), "template-storage.bucket-name": plain(`"b-eu"`)}},
		"pairs and a source in a section": {kind: "ansible",
			spec:   source + "on-destroy: {source: {path: down.yml}, inputs: [{_: {a: 1, b.c: 2}}, {a: [true]}, {key: << .inputs.secret >>}]}",
			values: values{"on-destroy.inputs.a": plain(`[true]`), "on-destroy.inputs.b.c": plain(`2`), "on-destroy.inputs.key": sensitive(`"hunter2"`)},
			paths:  paths{"on-destroy.source": "down.yml"}},
		"a list of sections": {kind: "opentofu", spec: source + "provider-overrides: [{name: aws}, {name: aws, attributes: {alias: b, key: << .inputs.secret >>}}]",
			values: values{
				"provider-overrides.0.name": plain(`"aws"`), "provider-overrides.1.name": plain(`"aws"`),
				"provider-overrides.1.attributes.alias": plain(`"b"`), "provider-overrides.1.attributes.key": sensitive(`"hunter2"`),
			}},
		"a section as text": {kind: "terragrunt", spec: source + "binary: 'https://<< .inputs.region >>.test/a?checksum=sha256:" + strings.Repeat("a", 64) + "'",
			values: values{"binary.url": plain(`"https://eu.test/a?checksum=sha256:` + strings.Repeat("a", 64) + `"`)}},
		"permissions": {kind: "kubernetes", spec: source + "agent: {kubernetes: {permissions: {secret-name: far, destination-context-name: << .inputs.region >>}}}",
			values: values{"permissions.secret-name": plain(`"far"`), "permissions.destination-context-name": plain(`"eu"`)}},
		"a source that is fetched": {kind: "helm", spec: "source: {path: 'oci://charts.test/<< .inputs.region >>', chart-version: 1.10}",
			values: values{"source": plain(`"oci://charts.test/eu"`), "chart-version": plain(`"1.10"`)}},
		"a source that is marked as fetched": {kind: "helm", spec: "source: {path: 'https://charts.test/web', resource-type: helm-chart}",
			values: values{"source": plain(`"https://charts.test/web"`)}},
	} {
		t.Run(name, func(t *testing.T) {
			b, diagnostics := parse(ofKind(c.kind, c.spec))
			if len(diagnostics) > 0 {
				t.Fatal(diagnostics)
			}
			spec, err := b.Grains[0].Render(testScope())
			wantEqual(t, c.values, spec.Values, err, cmpopts.EquateEmpty())
			got := paths{}
			for key, at := range spec.Paths {
				got[key] = at.Path
			}
			wantEqual(t, c.paths, got, nil, cmpopts.EquateEmpty())
			wantEqual(t, strings.HasPrefix(c.spec, source), spec.Source.Path == "a", nil)
		})
	}
}

func TestCommandsAndHooksOfAKind(t *testing.T) {
	spec, err := mustParse(t, ofKind("helm", "source: {path: a}, commands: ['dep up << .inputs.region >>', list]")).Grains[0].Render(testScope())
	want := []blueprint.Command{{Script: `dep up "${torq_value_1}"`, Values: []blueprint.Value{plain(`"eu"`)}}, {Script: "list"}}
	wantEqual(t, want, spec.Deploy.Commands, err)

	spec, err = mustParse(t, ofKind("ansible", "source: {path: a}, scripts: {pre-ansible-run: {source: {path: up.sh}, outputs: [token]}},"+
		"on-destroy: {source: {path: b}, scripts: {pre-ansible-run: {source: {path: down.sh}, arguments: << .inputs.region >>}}}")).Grains[0].Render(testScope())
	wantEqual(t, map[string]blueprint.Hook{
		"pre-ansible-run":                    {Source: blueprint.Source{Path: "up.sh"}, Outputs: []string{"token"}},
		"on-destroy.scripts.pre-ansible-run": {Source: blueprint.Source{Path: "down.sh"}, Arguments: []blueprint.Value{plain(`"eu"`)}},
	}, spec.Hooks, err, ignorePositions)
}

func TestAKindsKeyMakesADependencyAndWaitsForIt(t *testing.T) {
	const output = "<< .grains.db.outputs.port >>"
	for kind, written := range map[string]string{
		"helm": "source: {path: a}, release: 'r" + output + "', values-files: [{path: '" + output + "'}], commands: ['" + output + "']," +
			"command-arguments: '" + output + "', agent: {kubernetes: {permissions: {secret-name: '" + output + "'}}}",
		"ansible": "source: {path: a}, inventory-file: {a: '" + output + "'}, on-destroy: {source: {path: '" + output + "'}, inputs: {a: '" + output + "'}}",
	} {
		g := mustParse(t, ofKind(kind, written)+"  db: {kind: terraform, spec: {source: {path: db}}}\n").Grains[0]
		spec, err := g.RenderPartial(testScope())
		wantEqual(t, []string{"db"}, g.DependsOn, err)
		if len(spec.Values)+len(spec.Paths)+len(spec.Deploy.Commands) > 0 {
			t.Errorf("%s: before launch, got %+v", kind, spec)
		}
	}
}

func TestMistakesInTheKeysOfAKind(t *testing.T) {
	const invalid, refused, warned, source = "invalid", "refused", "warned", "source: {path: a}, "
	for _, c := range []struct{ kind, spec, outcome, message string }{
		{"cloudformation", source, invalid, `needs the key "region"`},
		{"cloudformation", source + "region: Europe", invalid, `region: "Europe" is not an AWS region`},
		{"cloudformation", source + "region: eu-west-1, template-storage: {region: eu-west-1}", invalid, `template-storage needs the key "bucket-name"`},
		{"cloudformation", source + "region: eu-west-1, template-storage: {bucket-name: abc, key-prefx: b}", invalid, `did you mean "key-prefix"?`},
		{"cloudformation", source + "region: eu-west-1, template-storage: abc", invalid, `must be a map`},
		{"cloudformation", source + "region: eu-west-1, state: managed", invalid, `only for grains that run Terraform`},
		{"helm", source + "release: << .inputs.secret >>", invalid, `release is shown in clear`},
		{"helm", source + "relase: a", invalid, `did you mean "release"?`},
		{"helm", source + "namespace: a, target-namespace: b", invalid, `"namespace" is an old spelling of "target-namespace"`},
		{"helm", source + "command-arguments: {a: b}", invalid, `must be text or a list`},
		{"helm", source + "commands: dep up", invalid, `commands must be a list`},
		{"helm", source + "values-files: [{source: {store: a}}]", invalid, `needs the key "path"`},
		{"helm", source + "agent: {kubernetes: {permissions: {secret-nam: a}}}", invalid, `did you mean "secret-name"?`},
		{"helm", "source: {path: 'oci://me:hunter2@charts.test/a'}", invalid, `cannot hold a user or a password`},
		{"helm", "source: {path: 'oci://charts.test/a', branch: b}", warned, `so branch is not used`},
		{"helm", "source: {store: a, path: b, chart-version: 1}", refused, `make the path the chart's address`},
		{"helm", source + "scripts: {post-kubernetes-install: {source: {path: a}}}", refused, `"post-kubernetes-install" in grains of kind "helm"`},
		{"kubernetes", "target-namespace: a", invalid, `needs the key "source"`},
		{"kubernetes", "sources: []", invalid, `needs the key "source"`},
		{"kubernetes", source + "release: a", refused, `"release" in grains of kind "kubernetes"`},
		{"ansible", source + "on-destroy: {inputs: {a: b}}", invalid, `on-destroy needs the key "source"`},
		{"ansible", source + "on-destroy: {source: {path: b}, scripts: {pre-ansible-ru: {}}}", invalid, `did you mean "pre-ansible-run"?`},
		{"ansible", source + "on-destroy: {source: {path: b}, inputs: [a]}", invalid, `takes "name: value" pairs`},
		{"ansible", source + "agent: {kubernetes: {permissions: {secret-name: a}}}", refused, `"permissions" in grains of kind "ansible"`},
		{"aws-cdk", source + "region: a, scripts: {pre-aws-cdk-deploy: {source: {path: a}}}", refused, `grains of kind "aws-cdk"`},
		{"argocd", "application: a, application-namespace: b, deployment-engine: c", refused, `grains of kind "argocd"`},
		{"arm", source + "region: a", refused, `grains of kind "arm"`},
		{"cloudshell", source, refused, `grains of kind "cloudshell"`},
	} {
		b, diagnostics := parse(ofKind(c.kind, c.spec))
		outcome := warned
		if diagnostics.HasErrors() {
			outcome = invalid
		} else if len(b.Unsupported) > 0 {
			outcome = refused
		}
		if outcome != c.outcome || len(diagnostics) != 1 || !strings.Contains(diagnostics[0].Message, c.message) {
			t.Errorf("%s: %s\nwant %s (%s), got %s:\n%s", c.kind, c.spec, c.outcome, c.message, outcome, diagnostics)
		}
	}
}
