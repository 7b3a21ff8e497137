package helm

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/kind"
)

// defaults is a chart's values.yaml, by dotted names.
type defaults struct {
	leaves []leaf
	// listed has every name in it, and open those of its empty maps and nulls, below which anything may go.
	listed, open map[string]bool
}

type leaf struct {
	name, comment string
	value         *yaml.Node
}

// maxValues bounds what aliases can make of a small file.
const maxValues = 100_000

func readDefaults(text []byte) (*defaults, error) {
	d, visits := &defaults{listed: map[string]bool{}, open: map[string]bool{}}, 0
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return d, nil
		} else if err != nil {
			return nil, &kind.Mistake{Err: fmt.Errorf("%s: %w", valuesFile, err)}
		} else if top := document.Content[0]; top.Kind != yaml.MappingNode && top.Tag != "!!null" {
			return nil, &kind.Mistake{Err: errors.New(valuesFile + " must be a map")}
		}
		if d.walk("", document.Content[0], &visits); visits > maxValues {
			return nil, fmt.Errorf("%s has over %d values", valuesFile, maxValues)
		}
	}
}

func (d *defaults) walk(prefix string, values *yaml.Node, visits *int) {
	for i := 0; i+1 < len(values.Content) && *visits <= maxValues && len(prefix) < 1000; i += 2 {
		*visits++
		key, value := values.Content[i], values.Content[i+1]
		if value.Alias != nil {
			value = value.Alias
		}
		name := prefix + strings.ReplaceAll(key.Value, ".", `\.`)
		if key.Tag == "!!merge" {
			d.open[strings.TrimSuffix(prefix, ".")] = true
			continue
		} else if d.listed[name] {
			// Which of the two counts is for Helm to say.
			d.leaves = slices.DeleteFunc(d.leaves, func(l leaf) bool { return strings.HasPrefix(l.name+".", name+".") })
			d.open[name] = true
			continue
		}
		d.listed[name] = true
		if value.Kind == yaml.MappingNode && len(value.Content) > 0 {
			d.walk(name+".", value, visits)
		} else {
			d.leaves = append(d.leaves, leaf{name, key.HeadComment, value})
			d.open[name] = value.Kind == yaml.MappingNode || value.Tag == "!!null"
		}
	}
}

// maxOffered keeps a generated blueprint's form to one screen.
const maxOffered = 12

var (
	// usual values are offered first, and then the other scalars at the top, unless they are for plumbing.
	usual    = regexp.MustCompile(`^(replicaCount|replicas|image\.(repository|tag)|service\.(type|port)|ingress\.enabled)$`)
	plumbing = regexp.MustCompile(`\W|^_$|(?i:override)$`)
	secret   = regexp.MustCompile(`(?i)(password|token|apikey|secretkey|accesskey)$`)
)

func (d *defaults) inputs() (inputs []kind.Input) {
	var first, second []int
	for i, l := range d.leaves {
		in := kind.Input{Name: l.name, About: l.about(), Default: exactScalar(l.value), Minor: true}
		isText := l.value.Tag == "!!str" && !strings.Contains(l.value.Value, "\n")
		in.Sensitive = isText && secret.MatchString(l.name)
		switch inputs = append(inputs, in); {
		case !isText && (in.Default == nil || l.value.Tag == "!!str"):
		case usual.MatchString(l.name):
			first = append(first, i)
		case !plumbing.MatchString(l.name) && (l.value.Value != "" || in.Sensitive):
			second = append(second, i)
		}
	}
	offered := slices.Concat(first, second)
	for _, i := range offered[:min(len(offered), maxOffered)] {
		inputs[i].Minor = false
	}
	return inputs
}

var (
	exactNumber = regexp.MustCompile(`^(0|-?[1-9]\d{0,14}|-?(0|[1-9]\d{0,6})\.\d{0,6}[1-9])$`)
	// Helm reads YAML 1.1, in which these are booleans.
	oldBool = regexp.MustCompile(`^(?i:y|n|yes|no|on|off)$`)
)

// exactScalar returns a value as JSON, or nil unless a grain's input would give Helm the very same.
func exactScalar(n *yaml.Node) json.RawMessage {
	switch {
	case n.Kind != yaml.ScalarNode || n.Style&yaml.TaggedStyle != 0:
	case n.Tag == "!!bool":
		return json.RawMessage(strings.ToLower(n.Value))
	case (n.Tag == "!!int" || n.Tag == "!!float") && exactNumber.MatchString(n.Value):
		return json.RawMessage(n.Value)
	case n.Tag == "!!str" && (n.Style != 0 || !oldBool.MatchString(n.Value)):
		// It stays text although it may spell a number, since the driver types an input by the chart's default.
		return grain.TextOutput(n.Value).Value
	}
	return nil
}

var marked = regexp.MustCompile(`(?m)^#+ *(?:--|@param (\S+)) (.+)`)

// about finds a value's description: one in the style of helm-docs or of Bitnami, or a single line of prose.
func (l leaf) about() string {
	paragraph := l.comment[strings.LastIndex(l.comment, "\n\n")+1:]
	for _, match := range marked.FindAllStringSubmatch(paragraph, -1) {
		if match[1] == "" || match[1] == l.name {
			return strings.TrimSpace(match[2])
		}
	}
	if line := strings.Trim(paragraph, "# \r\n"); !strings.ContainsAny(line, ":\n@") {
		return line
	}
	return ""
}
