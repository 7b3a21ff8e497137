package ansible

import (
	"bytes"
	"encoding/json"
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
	r := reading{Description: kind.Description{Noun: "Ansible playbook", InputNoun: "variable", Takes: func(string) bool { return true }}}
	for _, play := range plays {
		r.readPrompts(member(play, "vars_prompt"))
		r.readVariables(member(play, "vars"))
		r.findOutputs(play, map[*yaml.Node]bool{})
		if hosts := member(play, "hosts"); hosts == nil || !slices.Contains([]string{"localhost", "127.0.0.1"}, hosts.Value) {
			r.Notes = []string{"The grain has no inventory-file. Add one with the hosts that the playbook's plays name."}
		}
	}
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

type reading struct{ kind.Description }

func (r *reading) add(input kind.Input) {
	if !slices.ContainsFunc(r.Inputs, func(known kind.Input) bool { return known.Name == input.Name }) {
		r.Inputs = append(r.Inputs, input)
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

// findOutputs looks through tasks and blocks at any depth.
func (r *reading) findOutputs(n *yaml.Node, seen map[*yaml.Node]bool) {
	if n = resolve(n); seen[n] {
		return
	}
	seen[n] = true
	for i, child := range n.Content {
		if n.Kind != yaml.MappingNode || i%2 == 1 {
			r.findOutputs(child, seen)
			continue
		}
		switch action := child.Value[strings.LastIndex(child.Value, ".")+1:]; {
		case action == "export_torque_outputs":
			r.addOutputs(member(n.Content[i+1], "outputs"))
		case slices.Contains([]string{"roles", "action", "local_action"}, action),
			strings.HasPrefix(action, "import_"), strings.HasPrefix(action, "include") && action != "include_vars":
			r.MoreOutputs = true
		}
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

// HasTemplate reports whether Jinja would take a text for more than text.
func HasTemplate(text string) bool {
	return slices.ContainsFunc([]string{"{{", "{%", "{#", "#jinja2"}, func(mark string) bool { return strings.Contains(text, mark) })
}

// constant returns a value as JSON, or nil if an input could not give the playbook just the same value.
func constant(n *yaml.Node) json.RawMessage {
	var value any
	if n == nil || !isPlainData(n) || n.Decode(&value) != nil {
		return nil
	}
	text, _ := json.Marshal(value) // nil for a map whose keys are not strings
	// A blueprint gives a scalar as text, which must be typed as it was.
	if given := (grain.Value{JSON: grain.TextOutput(grain.Value{JSON: text}.Text()).Value}); text == nil ||
		(kind.Typed(given)[0] == '"') != (text[0] == '"') {
		return nil
	}
	return text
}

// isPlainData is false for a template, an encrypted value, an alias, and what Ansible's YAML 1.1 reads in its own way.
func isPlainData(n *yaml.Node) bool {
	if n.Kind != yaml.ScalarNode {
		return n.Kind != yaml.AliasNode && !slices.ContainsFunc(n.Content, func(child *yaml.Node) bool { return !isPlainData(child) })
	}
	switch n.ShortTag() {
	case "!!str":
		return !HasTemplate(n.Value) && (n.Style != 0 || !slices.Contains([]string{"yes", "no", "on", "off"}, strings.ToLower(n.Value)))
	case "!!bool", "!!int":
		return true
	}
	return false
}

// member returns the value of a map's key, or nil.
func member(n *yaml.Node, key string) *yaml.Node {
	if n = resolve(n); n.Kind == yaml.MappingNode {
		for pair := range slices.Chunk(n.Content, 2) {
			if pair[0].Value == key {
				return resolve(pair[1])
			}
		}
	}
	return nil
}

func resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func textOf(n *yaml.Node) string {
	if n == nil {
		return ""
	}
	return n.Value
}
