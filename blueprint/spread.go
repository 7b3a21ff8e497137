package blueprint

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/torq-env/torq/blueprint/internal/document"
)

// spreadName stands, in inputs and env-vars, for all the members of an object.
const spreadName = "_"

// spread is an object whose members become inputs or variables.
type spread struct {
	value     *value
	checkName func(string) (string, error)
}

func (p *parser) spread(n *document.Node, checkName func(string) (string, error)) spread {
	first := len(p.texts)
	s := spread{p.value(n), checkName}
	if allFixed(p.texts[first:]) {
		if _, err := s.members(Value{JSON: nestedJSON(n)}); err != nil {
			p.errorf(n.Place, "%s: %v", spreadName, err)
		}
	}
	return s
}

// members takes an object, or text that spells one in JSON. Null and empty text have none.
func (s spread) members(object Value) (map[string]Value, error) {
	var members map[string]json.RawMessage
	if text := strings.TrimSpace(object.Text()); text != "" && json.Unmarshal([]byte(text), &members) != nil {
		return nil, errors.New(`only an object can be spread, or JSON text such as {"name": "value"}`)
	}
	values := make(map[string]Value, len(members))
	for _, name := range slices.Sorted(maps.Keys(members)) {
		if _, err := s.checkName(name); err != nil && object.Sensitive {
			return nil, errors.New("a member of this sensitive object has a name that is not allowed here")
		} else if err != nil {
			return nil, err
		}
		values[name] = Value{JSON: members[name], Sensitive: object.Sensitive}
	}
	return values, nil
}

// spreads gives the members of all the objects, where a later one beats an earlier. If any is not
// known yet it gives none, since that one may replace them.
func (r *rendering) spreads(spreads []spread) (map[string]Value, bool) {
	all, complete := map[string]Value{}, true
	for _, s := range spreads {
		object, known := r.value(s.value)
		if !known {
			complete = false
			continue
		}
		members, err := s.members(object)
		if err != nil {
			r.failf(s.value.at, "%s: %v", spreadName, err)
		}
		passes := r.passesOutput(s.value)
		for name, member := range members {
			all[name] = member.verbatimIf(passes)
		}
	}
	if !complete {
		clear(all)
	}
	return all, complete
}
