package ansible

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/torq-env/torq/grain/kind"
)

const site = `- hosts: web
  vars_prompt:
    - {name: release, prompt: Which release, private: no}
    - {name: passphrase}
    - {name: tier, default: small, private: false}
  vars:
    port: 8080
    packages: [nginx, git]
    db_password: changeme
    computed: "{{ port + 1 }}"
    old_boolean: yes
    quoted_number: "80"
    ratio: 1.5
    ready: false
    sealed: !vault abc
    ansible_user: admin
  tasks:
    - set_fact: {ready: true}
    - block:
        - torque.collections.export_torque_outputs:
            outputs: {url: x, ports: []}
`

func repositoryOf(text string) fstest.MapFS { return fstest.MapFS{"site.yml": {Data: []byte(text)}} }

func TestDescribe(t *testing.T) {
	for _, text := range []string{site, "\ufeff" + strings.ReplaceAll(site, "\n", "\r\n")} {
		d, err := Kind.Describe(repositoryOf(text), "site.yml")
		if err != nil {
			t.Fatal(err)
		}
		var inputs []string
		for _, in := range d.Inputs {
			inputs = append(inputs, fmt.Sprintf("%s=%s required:%t sensitive:%t", in.Name, in.Default, in.Required, in.Sensitive))
		}
		if want := []string{
			"release= required:true sensitive:false", "passphrase= required:true sensitive:true",
			`tier="small" required:false sensitive:false`, "port=8080 required:false sensitive:false",
			`packages=["nginx","git"] required:false sensitive:false`, `db_password="changeme" required:false sensitive:true`,
		}; !slices.Equal(inputs, want) {
			t.Errorf("inputs: %q", inputs)
		}
		if !slices.Equal(d.Outputs, []kind.Output{{Name: "url"}, {Name: "ports"}}) || d.MoreOutputs || len(d.Notes) != 1 {
			t.Errorf("got %+v", d)
		}
	}
}

func TestOutputsThatCannotBeSeenAreAllowedFor(t *testing.T) {
	for _, text := range []string{
		"- {hosts: all, roles: [web]}",
		"- import_playbook: other.yml",
		"- {hosts: all, tasks: [ansible.builtin.include_tasks: more.yml]}",
		"- {hosts: all, tasks: [export_torque_outputs: {outputs: '{{ all }}'}]}",
		"- &loop {hosts: all, roles: [], tasks: [*loop]}",
	} {
		if d, err := Kind.Describe(repositoryOf(text), "site.yml"); err != nil || !d.MoreOutputs {
			t.Errorf("%s: got %+v, %v", text, d, err)
		}
	}
}

func TestWhatIsNoPlaybook(t *testing.T) {
	for text, want := range map[string]string{
		"":                         "not a playbook",
		"kind: Pod":                "not a playbook",
		"- name: a task\n  ping:":  "the play at line 1 has no hosts",
		"- hosts: all\n tasks: [a": "yaml:",
	} {
		_, err := Kind.Describe(repositoryOf(text), "site.yml")
		if !errors.As(err, new(*kind.Mistake)) || !strings.Contains(err.Error(), want) || Kind.Recognizes(repositoryOf(text), "site.yml") {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}
