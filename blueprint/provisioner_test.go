package blueprint_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/torq-env/torq/blueprint"
)

func provisioningOf(t *testing.T, spec, region, param string) blueprint.Provisioning {
	t.Helper()
	scope := blueprint.Scope{Inputs: values{"region": plain(region), "secret": sensitive(`"hunter2"`)}, Params: values{"p": plain(param)}}
	rendered, err := mustParse(t, withSpec(spec)).Grains[2].Render(scope)
	check(t, err)
	return rendered.Provisioning
}

func TestMistakesInProvisionersAreFoundByParsing(t *testing.T) {
	for spec, want := range map[string]string{
		`provisioners: [{type: ansible}]`:                                                             `"ansible" is not one of`,
		`provisioners: [{type: local-exec}]`:                                                          `needs the key "command"`,
		`provisioners: [{type: local-exec, command: x, inline: [y]}]`:                                 `does not take "inline"`,
		`provisioners: [{type: local-exec, command: x, onfailure: continue}]`:                         `unknown key "onfailure"`,
		`provisioners: [{type: local-exec, command: x, retry: 11}]`:                                   `from 0 to 10`,
		`provisioners: [{type: local-exec, command: x, environment: {"A B": c}}]`:                     `not the name of an environment variable`,
		`provisioners: [{type: remote-exec, inline: [x]}]`:                                            `needs a connection with a host`,
		`provisioners: [{type: remote-exec, inline: [x], script: y, connection: {host: h}}]`:          `exactly one of inline, script, scripts`,
		`provisioners: [{type: remote-exec, inline: [], connection: {host: h}}]`:                      `inline is empty`,
		`provisioners: [{type: file, destination: d, connection: {host: h}}]`:                         `exactly one of source, content`,
		`provisioners: [{type: remote-exec, inline: [x], connection: {host: h, port: ssh}}]`:          `from 1 to 65535`,
		`provisioners: [{type: remote-exec, inline: [x], connection: {host: h, use_ntlm: true}}]`:     `type ssh does not take "use-ntlm"`,
		`provisioners: [{type: remote-exec, script: "<< .self.outputs.x >>", connection: {host: h}}]`: `.self is in reach only`,
		`provisioners: [{type: local-exec, command: "<< .self.output.x >>"}]`:                         `did you mean "outputs"`,
		`inputs: {a: "<< .self.outputs.x >>"}`:                                                        `.self is in reach only`,
		"modules: all\n      provisioners: [{type: local-exec, command: x}]":                          `a grain of kind provision`,
		`connection: {host: h, password: hunter2, port: 0}`:                                           `from 1 to 65535`,
	} {
		_, diagnostics := parse(withSpec(spec))
		if got := fmt.Sprintf("%#v", diagnostics); !strings.Contains(got, strings.ReplaceAll(want, `"`, `\"`)) || strings.Contains(got, "hunter2") {
			t.Errorf("%s: got %s, want %s", spec, got, want)
		}
	}
}

func TestStepsReadTheGrainsOutputsAndFreshParametersOnlyToConnect(t *testing.T) {
	made := provisioningOf(t, `connection: {host: "<< .self.outputs.host >>", port: "<< .self.outputs.port >>", privateKey: "<< .params.p >>", user: a}
      provisioners:
        - {type: local-exec, if: false, command: never}
        - {type: local-exec, if: "<< gt .self.outputs.port 9000 >>", command: "<< .self.outputs.absent >>"}
        - type: remote-exec
          connection: {user: b}
          inline: ["if true; then", "echo << .params.p >> << .inputs.secret >>", fi, "echo << .inputs.region >>"]
        - {type: local-exec, on_failure: continue, command: "echo << .self.outputs.absent >>"}
        - {type: local-exec, when: destroy, command: later}`, `"w"`, `"old"`)
	now := blueprint.Scope{Self: values{"host": plain(`"h"`), "port": plain("2222")}, Params: values{"p": plain(`"new"`)}}
	steps, err := blueprint.RenderProvisioners(made.DeferredTemplates, now, false)
	if err != nil || len(steps) != 3 {
		t.Fatalf("got %d steps, and the error %v", len(steps), err)
	}
	if !steps[0].Skipped || steps[0].Err != nil || !steps[2].ContinueOnError || !strings.Contains(fmt.Sprint(steps[2].Err), `unknown output "absent"`) {
		t.Errorf("got %+v and %+v", steps[0], steps[2])
	}
	connection, _ := json.Marshal(steps[1].Connection)
	const want = `{"host":{"value":"h"},"port":{"value":2222},"private-key":{"value":"new","sensitive":true},"type":{"value":"ssh"},"user":{"value":"b"}}`
	if string(connection) != want {
		t.Errorf("the connection is %s", connection)
	}
	commands := steps[1].Commands
	if len(commands) != 2 || commands[1].Name != "inline command 4" || string(commands[0].Values[0].JSON) != `"old"` || strings.Contains(commands[0].Script, "hunter2") {
		t.Errorf("the commands are %+v", commands)
	}
	if summary := made.Provisioners[1].Summary; strings.Contains(summary, "hunter2") || !strings.Contains(summary, "inline: echo w") {
		t.Errorf("the summary is %s", summary)
	}
}

func TestAProvisionersDigestFollowsItsWork(t *testing.T) {
	const spec = `provisioners: [{type: remote-exec, inline: ["x << .inputs.region >> << .self.outputs.a >>"],
        connection: {host: h, password: "<< .params.p >>"}}]`
	first := provisioningOf(t, spec, `"a"`, `"1"`)
	for name, c := range map[string]struct {
		made        blueprint.Provisioning
		work, whole bool
	}{
		"moved":   {provisioningOf(t, "\n\n      "+spec, `"a"`, `"1"`), false, false},
		"rotated": {provisioningOf(t, spec, `"a"`, `"2"`), false, true},
		"input":   {provisioningOf(t, spec, `"b"`, `"1"`), true, true},
		"host":    {provisioningOf(t, strings.Replace(spec, "host: h", "host: i", 1), `"a"`, `"1"`), true, true},
	} {
		if work, whole := c.made.Provisioners[0].Digest != first.Provisioners[0].Digest, c.made.Digest != first.Digest; work != c.work || whole != c.whole {
			t.Errorf("%s: the work changed: %t; the whole changed: %t", name, work, whole)
		}
	}
}

func TestAnUnknownInterpreterGetsNoValue(t *testing.T) {
	source := withSpec(`provisioners: [{type: local-exec, interpreter: [python3, -c], command: "print('<< .inputs.region >>')"}]`)
	_, err := mustParse(t, source).Grains[2].RenderPartial(testScope())
	wantError(t, err, "put the value in `environment`")
}
