package ansible

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/kind"
	"github.com/torq-env/torq/grain/textfile"
)

// errEncrypted is no mistake, since a run may have the password.
var errEncrypted = errors.New("it is encrypted with Ansible Vault")

// Recognizes goes by a play's hosts, which a list of tasks lacks.
func (ansible) Recognizes(repository fs.FS, file string) bool {
	if extension := path.Ext(file); extension != ".yml" && extension != ".yaml" {
		return false
	}
	_, err := readPlays(repository, file)
	return err == nil
}

func (ansible) Describe(repository fs.FS, file string) (kind.Description, error) {
	plays, err := readPlays(repository, file)
	if err != nil {
		return kind.Description{}, err
	}
	// A task, a role or a template may read any variable.
	r := reading{
		Description: kind.Description{Noun: "Ansible playbook", InputNoun: "variable", Takes: func(string) bool { return true }},
		assigned:    map[string]string{}, reassigned: map[string]bool{}, seen: map[*yaml.Node]bool{},
	}
	for _, play := range plays {
		r.readPrompts(member(play, "vars_prompt"))
		r.readVariables(member(play, "vars"))
		r.readTasks(play)
		if hosts := member(play, "hosts"); hosts == nil || !slices.Contains([]string{"localhost", "127.0.0.1"}, hosts.Value) {
			r.note("The grain has no inventory-file. Add one with the hosts that the playbook's plays name.")
		}
	}
	// An input beats every assignment, and so would change what the playbook does.
	r.Inputs = slices.DeleteFunc(r.Inputs, func(input kind.Input) bool { return input.Default != nil && r.reassigned[input.Name] })
	return r.Description, nil
}

func readPlays(repository fs.FS, file string) ([]*yaml.Node, error) {
	content, err := fs.ReadFile(repository, file)
	if err != nil {
		return nil, err
	} else if content = textfile.Decode(content); bytes.HasPrefix(content, []byte("$ANSIBLE_VAULT;")) {
		return nil, errEncrypted
	}
	var document yaml.Node
	if err := yaml.Unmarshal(content, &document); err != nil {
		return nil, &kind.Mistake{Err: err}
	} else if len(document.Content) == 0 || document.Content[0].Kind != yaml.SequenceNode || len(document.Content[0].Content) == 0 {
		return nil, &kind.Mistake{Err: errors.New("it is not a playbook, which is a list of plays")}
	}
	plays := document.Content[0].Content
	for _, play := range plays {
		if !slices.ContainsFunc([]string{"hosts", "import_playbook", "ansible.builtin.import_playbook", "ansible.legacy.import_playbook", "<<"},
			func(key string) bool { return member(play, key) != nil }) {
			return nil, &kind.Mistake{Err: fmt.Errorf("the play at line %d has no hosts", play.Line)}
		}
	}
	return plays, nil
}

type reading struct {
	kind.Description
	// assigned has the latest constant of each variable, and reassigned those that are given different values.
	assigned   map[string]string
	reassigned map[string]bool
	// seen keeps an alias from leading in a circle.
	seen map[*yaml.Node]bool
}

func (r *reading) add(input kind.Input) {
	if !slices.ContainsFunc(r.Inputs, func(known kind.Input) bool { return known.Name == input.Name }) {
		r.Inputs = append(r.Inputs, input)
	}
}

func (r *reading) note(text string) {
	if !slices.Contains(r.Notes, text) {
		r.Notes = append(r.Notes, text)
	}
}

func (r *reading) readPrompts(prompts *yaml.Node) {
	if prompts == nil {
		return
	}
	for _, prompt := range prompts.Content {
		name, fallback := textOf(member(prompt, "name")), member(prompt, "default")
		if name == "" || fallback != nil && constant(fallback) == nil {
			continue
		}
		if member(prompt, "encrypt") != nil {
			r.note("Ansible encrypts " + name + " only when it asks for it, so give that input the hash.")
		}
		public := slices.Contains([]string{"false", "no", "off"}, strings.ToLower(textOf(member(prompt, "private"))))
		r.add(kind.Input{
			Name: name, About: textOf(member(prompt, "prompt")), Default: constant(fallback), Required: fallback == nil, Sensitive: !public,
		})
	}
}

// readVariables leaves out those that are computed, since an input is never a template.
func (r *reading) readVariables(variables *yaml.Node) {
	if variables == nil || variables.Kind != yaml.MappingNode {
		return
	}
	for pair := range slices.Chunk(variables.Content, 2) {
		name, value := pair[0].Value, constant(pair[1])
		if value != nil && name != "<<" && !strings.HasPrefix(name, "ansible_") {
			secret := len(grain.SecretVariables(map[string]string{"_" + name: string(value)})) > 0
			r.add(kind.Input{Name: name, Default: value, Sensitive: secret})
		}
	}
}

// readTasks looks for outputs and assignments, in tasks and blocks at any depth.
func (r *reading) readTasks(n *yaml.Node) {
	if n = resolve(n); r.seen[n] {
		return
	}
	r.seen[n] = true
	for i, child := range n.Content {
		if n.Kind != yaml.MappingNode || i%2 == 1 {
			r.readTasks(child)
			continue
		}
		switch action := child.Value[strings.LastIndex(child.Value, ".")+1:]; {
		case action == "export_torque_outputs":
			r.addOutputs(member(n.Content[i+1], "outputs"))
		case action == "vars" || action == "set_fact":
			r.noteAssignments(resolve(n.Content[i+1]))
		case slices.Contains([]string{"roles", "action", "local_action"}, action),
			strings.HasPrefix(action, "import_"), strings.HasPrefix(action, "include") && action != "include_vars":
			r.MoreOutputs = true
		}
	}
}

func (r *reading) noteAssignments(variables *yaml.Node) {
	if variables.Kind != yaml.MappingNode {
		return
	}
	for pair := range slices.Chunk(variables.Content, 2) {
		name, value := pair[0].Value, string(constant(pair[1]))
		if earlier, assigned := r.assigned[name]; assigned && earlier != value {
			r.reassigned[name] = true
		}
		r.assigned[name] = value
	}
}

func (r *reading) addOutputs(outputs *yaml.Node) {
	if outputs == nil || outputs.Kind != yaml.MappingNode {
		r.MoreOutputs = true
		return
	}
	for pair := range slices.Chunk(outputs.Content, 2) {
		if output := (kind.Output{Name: pair[0].Value}); output.Name == "<<" || HasTemplate(output.Name) {
			r.MoreOutputs = true
		} else if !slices.Contains(r.Outputs, output) {
			r.Outputs = append(r.Outputs, output)
		}
	}
}
