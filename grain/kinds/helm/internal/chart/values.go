package chart

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	yamlv3 "gopkg.in/yaml.v3"
	"sigs.k8s.io/yaml"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/kind"
)

var (
	namePart = regexp.MustCompile(`(?:\\.|[^.\\])+`)
	escaped  = regexp.MustCompile(`\\(.)`)
	indexed  = regexp.MustCompile(`\[\d+\]$`)
)

// splitName cuts an input's name at its dots. As in Helm's --set, a backslash keeps a dot in a key.
func splitName(name string) ([]string, error) {
	parts := namePart.FindAllString(name, -1)
	if strings.Join(parts, ".") != name {
		return nil, fmt.Errorf("the input %q has an empty part between its dots", name)
	}
	for i, part := range parts {
		if indexed.MatchString(part) {
			return nil, fmt.Errorf("the input %q names an item of a list, but Helm replaces a list as a whole; give the whole list", name)
		}
		parts[i] = escaped.ReplaceAllString(part, "$1")
	}
	return parts, nil
}

// CheckName says why Override would refuse an input's name.
func CheckName(name string) error {
	_, err := splitName(name)
	return err
}

// Override returns a file of values with the grain's inputs. An input with a longer name beats one that it lies in.
func (c *Chart) Override(inputs map[string]grain.Value) ([]byte, error) {
	values, types := json.RawMessage("{}"), map[*Chart]declarations{}
	for _, name := range slices.Sorted(maps.Keys(inputs)) {
		path, err := splitName(name)
		if err != nil {
			return nil, err
		} else if values, err = setAt(values, path, convert(inputs[name], c.typeOf(path, types))); err != nil {
			return nil, fmt.Errorf("the input %q lies inside another input, which is not a map", name)
		}
	}
	// In YAML, since a command may add to the file.
	return yamlv3.Marshal(nodeOf(gjson.ParseBytes(values)))
}

// nodeOf keeps a number's digits, and quotes every string.
func nodeOf(value gjson.Result) *yamlv3.Node {
	node := &yamlv3.Node{Kind: yamlv3.ScalarNode, Value: value.Raw}
	switch {
	case value.Type == gjson.String:
		node.Value, node.Style = value.Str, yamlv3.DoubleQuotedStyle
	case value.IsArray():
		node = &yamlv3.Node{Kind: yamlv3.SequenceNode}
		for _, item := range value.ForEach {
			node.Content = append(node.Content, nodeOf(item))
		}
	case value.IsObject():
		node = &yamlv3.Node{Kind: yamlv3.MappingNode}
		for key, member := range value.ForEach {
			node.Content = append(node.Content, nodeOf(key), nodeOf(member))
		}
	}
	return node
}

func setAt(object json.RawMessage, path []string, value json.RawMessage) (_ json.RawMessage, err error) {
	if len(path) == 0 {
		return value, nil
	}
	members := map[string]json.RawMessage{}
	if len(object) > 0 && string(object) != "null" {
		err = json.Unmarshal(object, &members)
	}
	if err == nil {
		members[path[0]], err = setAt(members[path[0]], path[1:], value)
	}
	if err != nil {
		return nil, err
	}
	return json.Marshal(members)
}

// A float prints a whole number of shortDigits as it was, and holds one of exactDigits exactly.
const shortDigits, exactDigits = 6, 15

var wholeNumber = regexp.MustCompile(`^-?\d+$`)

// convert gives an input's text the type that the chart has for it, if it spells one of that type.
func convert(input grain.Value, declared string) json.RawMessage {
	text := input.Text()
	given, spelled := gjson.ParseBytes(input.JSON).Type, ""
	if json.Valid([]byte(text)) {
		spelled = valueTypes[gjson.Parse(text).Type]
	}
	switch digits := len(strings.TrimPrefix(text, "-")); {
	case wholeNumber.MatchString(text) && (digits > exactDigits || digits > shortDigits && declared == "short number"):
		// Helm reads a number as a float, which a template prints as 1e+06 unless its chart expects one so long.
		return grain.TextOutput(text).Value
	case declared == "short number" && spelled == "number", declared == "unset" && spelled == "boolean" && !input.Sensitive, declared == spelled && spelled != "string" && spelled != "":
		// Charts test such a value with `if`, to which the text "false" is true.
		return json.RawMessage(text)
	case (declared == "string" || declared == "unset") && given != gjson.JSON && given != gjson.Null:
		return grain.TextOutput(text).Value
	}
	return kind.Typed(input)
}

// declarations are a chart's values.yaml and its schema, in JSON.
type declarations struct{ defaults, schema gjson.Result }

// typeOf returns string, number, boolean or collection, by the schema or else the default. It is "unset" for a default
// that is empty text, "short number" for one under a million, and empty if neither says.
func (c *Chart) typeOf(path []string, read map[*Chart]declarations) string {
	own, known := read[c]
	if !known {
		defaults, _ := yaml.YAMLToJSON(c.Values) // Helm reports a file that it cannot read
		own = declarations{gjson.ParseBytes(defaults), gjson.ParseBytes(c.Schema)}
		read[c] = own
	}
	value, schema := own.defaults, own.schema
	for _, key := range path {
		value, schema = value.Get(gjson.Escape(key)), schema.Get("properties."+gjson.Escape(key))
	}
	declared := cmp.Or(schemaTypes[schema.Get("type").Str], valueTypes[value.Type])
	switch {
	case schema.Get("type").Exists():
	case value.Raw == `""`:
		declared = "unset"
	case value.Type == gjson.Number && math.Abs(value.Num) < 1e6:
		declared = "short number"
	}
	name := path[0]
	if at := slices.IndexFunc(c.Dependencies, func(d Dependency) bool { return d.Alias == name }); at >= 0 {
		name = c.Dependencies[at].Name
	}
	if subchart := c.subchart(name); declared == "" && subchart != nil && len(path) > 1 {
		return subchart.typeOf(path[1:], read)
	}
	return declared
}

var (
	schemaTypes = map[string]string{
		"string": "string", "integer": "number", "number": "number", "boolean": "boolean", "array": "collection", "object": "collection",
	}
	valueTypes = map[gjson.Type]string{
		gjson.String: "string", gjson.Number: "number", gjson.True: "boolean", gjson.False: "boolean", gjson.JSON: "collection",
	}
)

// CheckValues says what is wrong with a file of values. Helm would name only torq's copy of it.
func CheckValues(text []byte) error {
	values, err := yaml.YAMLToJSON(text)
	if err == nil && values[0] != '{' && string(values) != "null" {
		return errors.New("it must be a map of values")
	}
	return err
}
