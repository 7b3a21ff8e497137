package blueprint_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/torq-env/torq/blueprint"
)

// reading returns a blueprint whose one output is this template.
func reading(template string) string {
	return fmt.Sprintf(`spec_version: 2
outputs:
  it: {value: '%s'}
grains:
  job: {kind: shell, spec: &job {activities: {deploy: {commands: [{name: quiet, command: a}, {name: print, command: b, outputs: [id]}]}}}}
  jobs: {kind: shell, matrix: {zone: [a, b]}, spec: *job}
  one:
    kind: terraform
    spec: &hooked
      source: {path: .}
      outputs: [own]
      scripts:
        post-tofu-plan: {source: {path: a}, outputs: [cost, token]}
        pre-tf-destroy: {source: {path: a}, outputs: [last]}
  many: {kind: terraform, matrix: {zone: [a, b]}, spec: *hooked}
  off: {kind: terraform, when: false, spec: *hooked}
`, template)
}

func TestTemplatesReadHooksAndWhatCommandsPrint(t *testing.T) {
	type scopes = map[string]blueprint.GrainScope
	hooked := func(cost string) blueprint.GrainScope {
		outputs := values{"cost": plain(cost), "token": sensitive(`"hunter2"`)}
		return blueprint.GrainScope{Active: true, Outputs: outputs, Hooks: map[string]values{"post-tf-plan": outputs}}
	}
	printed := func(text string) blueprint.GrainScope {
		return blueprint.GrainScope{Active: true, Printed: values{"print": plain(text)}, Commands: map[string]values{"print": {"id": plain(`"7"`)}}}
	}
	scope := blueprint.Scope{Grains: scopes{
		"one": hooked(`"12"`), "many": {Active: true, Instances: scopes{"a": hooked(`"1"`), "b": hooked(`"2"`)}}, "off": {},
		"job": printed(`"hi"`), "jobs": {Active: true, Instances: scopes{"a": printed(`"x"`), "b": printed(`"y"`)}},
	}}
	for template, want := range map[string]blueprint.Value{
		`<< .grains.one.scripts.post-tf-plan.outputs.cost >>`:                          plain(`"12"`),
		`{{ .grains.one.scripts.post-tofu-plan.outputs.cost }}`:                        plain(`"12"`),
		`{{.grains.one.scripts.post-tf-plan.outputs.token}}!`:                          sensitive(`"hunter2!"`),
		`{{ .grains.one.outputs.cost }}`:                                               plain(`"12"`),
		`<< .grains.many.scripts.post-tf-plan.outputs.b.cost >>`:                       plain(`"2"`),
		`<< .grains.many.scripts.post-tf-plan.outputs.cost >>`:                         plain(`{"a":"1","b":"2"}`),
		`<< .grains.off.scripts.post-tf-plan.outputs.cost >>`:                          {},
		`{{ .grains.job.activities.deploy.commands.print.output }}`:                    plain(`"hi"`),
		`{{ .grains.job.deploy.commands.print.output }}`:                               plain(`"hi"`),
		`<< with .grains.job.commands.print >><< .output >><< .outputs.id >><< end >>`: plain(`"hi7"`),
		`<< .grains.jobs.commands.print.output >>`:                                     plain(`{"a":"x","b":"y"}`),
	} {
		b, diagnostics := parse(reading(template))
		if len(diagnostics) > 0 {
			t.Fatalf("%s: %s", template, diagnostics)
		}
		got, err := b.RenderOutputs(scope)
		wantEqual(t, want, got["it"], err)

		job, err := b.Grains[0].Render(scope)
		kept := []bool{job.Deploy.Commands[0].KeepsPrinted, job.Deploy.Commands[1].KeepsPrinted}
		wantEqual(t, []bool{false, strings.Contains(template, ".job.")}, kept, err)
	}
}

func TestMistakesInReadingHooksAndCommands(t *testing.T) {
	for reference, want := range map[string]string{
		"one.scripts.post-tf-plan.outputs.cots":    `does not list the output "cots"; did you mean "cost"?`,
		"many.scripts.post-tf-plan.outputs.a.cots": `does not list the output "cots"`,
		"one.scripts.post-tf-plan.output.cost":     `unknown part of a hook "output"; did you mean "outputs"?`,
		"one.scripts.pre-tf-init.outputs.cost":     `grain "one" has no hook "pre-tf-init"`,
		"one.scripts.pre-tf-destroy.outputs.last":  `runs only at teardown`,
		"job.scripts.pre-tf-init.outputs.cost":     `unknown part of a grain "scripts"`,
		"one.commands.print.output":                `unknown part of a grain "commands"`,
		"job.commands.prnt.output":                 `unknown command "prnt"; did you mean "print"?`,
		"job.commands.print.output.id":             `for a variable, read .outputs.id`,
		"jobs.commands.print.outputs.id":           `has a matrix`,
	} {
		for _, form := range []string{"<< .grains.%s >>", "{{ .grains.%s }}"} {
			_, diagnostics := parse(reading(fmt.Sprintf(form, reference)))
			if len(diagnostics) != 1 || !diagnostics.HasErrors() || !strings.Contains(diagnostics[0].Message, want) {
				t.Errorf(form+": want %s, got:\n%s", reference, want, diagnostics)
			}
		}
	}
}
