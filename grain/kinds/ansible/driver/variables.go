package driver

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"
)

// inertText can be neither a template nor a call. It covers all that YAML takes for a number, a date or the like, and
// which Ansible would turn into that if it had the tag !unsafe, even in quotes.
var inertText = regexp.MustCompile(`^(?:[\w\s.:+-]*|(?:[~=!&*]|<<)\n?)$`)

// margin hides the lines of a file from Ansible's warnings, which quote their first 120 columns. That may cut a secret
// short, and masking would then miss it.
var margin = strings.Repeat(" ", 120)

// literalYAML converts JSON to YAML that Ansible takes as it is. It keeps the order of keys, and the digits of numbers.
func literalYAML(text json.RawMessage) (*yaml.Node, error) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	return nextNode(decoder)
}

func nextNode(decoder *json.Decoder) (*yaml.Node, error) {
	token, err := decoder.Token()
	if err != nil {
		return nil, err
	}
	switch token := token.(type) {
	case string:
		return textNode(token), nil
	case bool:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: strconv.FormatBool(token)}, nil
	case json.Number:
		n := &yaml.Node{Kind: yaml.ScalarNode, Value: token.String()}
		if strings.ContainsAny(n.Value, "eE") {
			n.Tag, n.Style = "!!float", yaml.TaggedStyle // Ansible's YAML would take 1e3 for text
		}
		return n, nil
	case json.Delim:
		n := &yaml.Node{Kind: yaml.SequenceNode}
		if token == '{' {
			n.Kind = yaml.MappingNode
		}
		for decoder.More() {
			child, err := nextNode(decoder)
			if err != nil {
				return nil, err
			}
			n.Content = append(n.Content, child)
		}
		_, err := decoder.Token()
		return n, err
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Value: "null"}, nil
}

func textNode(text string) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode, Value: text, Style: yaml.DoubleQuotedStyle}
	if !inertText.MatchString(text) {
		n.Tag = "!unsafe"
	}
	return n
}

// writeVariables writes an inventory or a map of variables to a private file, and returns its path.
func (d *driver) writeVariables(text json.RawMessage, pattern string) (string, error) {
	tree, err := literalYAML(text)
	if err != nil {
		return "", err
	} else if err := d.prepareLogins(tree); err != nil {
		return "", err
	}
	tree.Style = yaml.FlowStyle
	content, err := yaml.Marshal(tree)
	if err != nil {
		return "", err
	}
	// Ansible reads JSON as such, where some keys have a meaning. The first line makes it YAML.
	return d.writePrivate(pattern, strings.ReplaceAll("---\n"+string(content), "\n", "\n"+margin))
}

// prepareLogins masks Ansible's passwords and checks its addresses. It puts each private key in a file, since Ansible
// takes a key's text only in its newer versions, and with an SSH agent.
func (d *driver) prepareLogins(n *yaml.Node) error {
	for i, child := range n.Content {
		if err := d.prepareLogins(child); err != nil {
			return err
		} else if n.Kind != yaml.MappingNode || i%2 == 0 || !strings.HasPrefix(n.Content[i-1].Value, "ansible_") {
			continue
		}
		name, text := n.Content[i-1], child.Value
		d.MaskSecretVariables(map[string]string{name.Value: text})
		switch name.Value {
		case "ansible_host", "ansible_ssh_host":
			if strings.HasPrefix(text, "-") {
				return fmt.Errorf("%s is %q, which is not an address", name.Value, text)
			}
		case "ansible_private_key", "ansible_ssh_private_key":
			if text == "" || slices.ContainsFunc(n.Content, isPassphrase) {
				continue
			}
			// ssh refuses a key that has lost its last line's end, or has Windows's.
			file, err := d.writePrivate("key-*", strings.TrimSpace(strings.ReplaceAll(text, "\r\n", "\n"))+"\n")
			if err != nil {
				return err
			}
			name.Value, n.Content[i] = "ansible_ssh_private_key_file", textNode(file)
		}
	}
	return nil
}

func isPassphrase(n *yaml.Node) bool { return strings.HasSuffix(n.Value, "_private_key_passphrase") }

// writePrivate writes a new file outside the run's sources.
func (d *driver) writePrivate(pattern, content string) (string, error) {
	file, err := os.CreateTemp(d.own(), pattern)
	if err != nil {
		return "", err
	} else if err := file.Close(); err != nil {
		return "", err
	}
	return file.Name(), os.WriteFile(file.Name(), []byte(content), 0o600)
}
