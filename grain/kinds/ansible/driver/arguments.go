package driver

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/kinds/ansible"
)

// option is one of ansible-playbook's. Only these are accepted, since it also takes any abbreviation of one.
type option struct {
	// names has the long name first.
	names      string
	takesValue bool
	// refusal says why a grain cannot have it.
	refusal string
}

const (
	runsNothing = "the grain would be deployed without its playbook having run; for a forecast, set auto-approve: false"
	asks        = "nobody can answer a question during a run; use a variable, or a file that the hook writes"
)

var options = []option{
	{names: "--verbose -v"}, {names: "--become -b"}, {names: "--diff -D"}, {names: "--force-handlers"}, {names: "--flush-cache"},
	{names: "--extra-vars -e", takesValue: true},
	{names: "--inventory --inventory-file -i", takesValue: true},
	{names: "--limit -l", takesValue: true},
	{names: "--tags -t", takesValue: true},
	{names: "--skip-tags", takesValue: true},
	{names: "--start-at-task", takesValue: true},
	{names: "--forks -f", takesValue: true},
	{names: "--module-path -M", takesValue: true},
	{names: "--user -u", takesValue: true},
	{names: "--connection -c", takesValue: true},
	{names: "--timeout -T", takesValue: true},
	{names: "--private-key --key-file", takesValue: true},
	{names: "--ssh-common-args", takesValue: true},
	{names: "--ssh-extra-args", takesValue: true},
	{names: "--sftp-extra-args", takesValue: true},
	{names: "--scp-extra-args", takesValue: true},
	{names: "--become-method", takesValue: true},
	{names: "--become-user", takesValue: true},
	{names: "--become-password-file --become-pass-file", takesValue: true},
	{names: "--connection-password-file --conn-pass-file", takesValue: true},
	{names: "--vault-password-file --vault-pass-file", takesValue: true},
	{names: "--vault-id", takesValue: true},
	{names: "--check -C --syntax-check --list-hosts --list-tasks --list-tags --version --help -h", refusal: runsNothing},
	{names: "--step --ask-pass -k --ask-become-pass -K --ask-vault-password --ask-vault-pass -J", refusal: asks},
}

// argument is an option by its long name, with its value. The variables of an --extra-vars are JSON, and have no value.
type argument struct {
	name, value string
	variables   json.RawMessage
}

type arguments []argument

func (all arguments) has(name string) bool {
	return slices.ContainsFunc(all, func(a argument) bool { return a.name == name })
}

// String is one word, so that no value can be taken for an option.
func (a argument) String() string {
	if value := cmp.Or(string(a.variables), a.value); value != "" {
		return a.name + "=" + value
	}
	return a.name
}

func parseArguments(words [][]grain.Value) (all arguments, err error) {
	for len(words) > 0 {
		w := join(words[0])
		words = words[1:]
		for rest := w.text; rest != ""; {
			var o option
			if o, rest, err = cutOption(rest); err != nil {
				return nil, err
			}
			a := argument{name: strings.Fields(o.names)[0]}
			if !o.takesValue {
				all = append(all, a)
				continue
			}
			value := w.slice(len(w.text)-len(strings.TrimPrefix(rest, "=")), len(w.text))
			if rest == "" && len(words) == 0 {
				return nil, fmt.Errorf("%s needs a value", a.name)
			} else if rest == "" {
				value, words = join(words[0]), words[1:]
			}
			if err := a.set(value); err != nil {
				return nil, err
			} else if a.value != "" || a.variables != nil {
				all = append(all, a)
			}
			break
		}
	}
	return all, nil
}

// cutOption takes the first option off a word. The rest is its value, or else the further options of a word like -bv.
func cutOption(word string) (o option, rest string, err error) {
	name := word[:min(2, len(word))]
	if name == "--" {
		name, _, _ = strings.Cut(word, "=")
	}
	at := slices.IndexFunc(options, func(o option) bool { return slices.Contains(strings.Fields(o.names), name) })
	switch rest = word[len(name):]; {
	case at < 0:
		return o, "", fmt.Errorf("%q is not an option of ansible-playbook; write each in full, and note that a rendered value is one word", word)
	case options[at].refusal != "":
		return o, "", fmt.Errorf("%s is not allowed: %s", name, options[at].refusal)
	case options[at].takesValue || rest == "":
		return options[at], rest, nil
	case rest[0] == '=' || rest[0] == '-':
		return o, "", fmt.Errorf("%s takes no value", name)
	}
	return options[at], "-" + rest, nil
}

// set checks a value and takes it. Variables are kept apart, since they go in a file.
func (a *argument) set(value word) (err error) {
	switch {
	case value.text == "" && a.name == "--limit":
		return errors.New("--limit is empty, which would mean every host; give it a pattern, such as all")
	case a.name == "--limit" && strings.Count(value.text, "@") > strings.Count(value.shape, "@"):
		return errors.New("a rendered value of --limit cannot hold an @, with which Ansible would read a file; name hosts or groups")
	case value.text == "":
	case a.name == "--extra-vars" && value.shape[0] != '@':
		a.variables, err = parseVariables(value)
	case value.sensitive:
		return fmt.Errorf("the value of %s is sensitive, and other users of the agent's machine can read a command line; "+
			"give it as a variable, such as ansible_user", a.name)
	case ansible.HasTemplate(value.text):
		return fmt.Errorf("the value of %s looks like a Jinja template, which Ansible would run; give it as a variable", a.name)
	default:
		a.value = value.text
	}
	return err
}
