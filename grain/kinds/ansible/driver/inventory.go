package driver

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/kinds/ansible"
)

type members = map[string]json.RawMessage

// readInventory checks an inventory, since Ansible passes over what it does not understand with a mere warning. It may
// be a map, or JSON text such as another grain's output. An empty one gives nil.
func readInventory(value grain.Value) (json.RawMessage, error) {
	text := json.RawMessage(value.Text())
	var groups members
	if len(text) > 0 && json.Unmarshal(text, &groups) != nil {
		return nil, errors.New("it must be a map of groups; to use a file of the repository, put -i PATH in " + ansible.ArgumentsKey)
	} else if len(groups) == 0 {
		return nil, nil
	}
	return text, checkGroups(groups)
}

func checkGroups(groups members) error {
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		if err := checkName(name); err != nil {
			return err
		} else if err := checkGroup(groups[name]); err != nil {
			return fmt.Errorf("the group %s: %w", name, err)
		}
	}
	return nil
}

func checkGroup(text json.RawMessage) error {
	var group members
	if json.Unmarshal(text, &group) != nil {
		return errors.New("it must be a map with hosts, vars or children")
	}
	for _, key := range slices.Sorted(maps.Keys(group)) {
		var inside members
		var only string
		var err error
		if json.Unmarshal(group[key], &only) == nil && only != "" {
			inside = members{only: json.RawMessage("null")}
		} else if json.Unmarshal(group[key], &inside) != nil {
			err = fmt.Errorf("its %s must be a map, by name", key)
		}
		switch key {
		case "vars":
		case "hosts":
			err = errors.Join(err, checkHosts(inside))
		case "children":
			err = errors.Join(err, checkGroups(inside))
		default:
			err = fmt.Errorf("it takes hosts, vars and children, and not %q", key)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func checkHosts(hosts members) error {
	for _, name := range slices.Sorted(maps.Keys(hosts)) {
		if err := checkName(name); err != nil {
			return err
		} else if json.Unmarshal(hosts[name], new(members)) != nil {
			return fmt.Errorf("the host %s must have a map of variables, or nothing", name)
		}
	}
	return nil
}

// checkName refuses what ssh would take for an option, and a template, which older versions of Ansible may run.
func checkName(name string) error {
	if strings.TrimSpace(name) == "" || strings.HasPrefix(name, "-") || ansible.HasTemplate(name) {
		return fmt.Errorf("%q cannot be the name of a host or a group", name)
	}
	return nil
}
