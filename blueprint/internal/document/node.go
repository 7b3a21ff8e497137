package document

import (
	"fmt"
	"slices"

	"gopkg.in/yaml.v3"
)

const (
	maxDepth        = 64
	maxNodes        = 100_000
	maxExpandedText = 16 << 20
	maxProblems     = 1000

	tooDeep      = "the YAML is nested deeper than the limit of 64 levels"
	tooManyNodes = "the YAML is past the limit of 100,000 nodes, with aliases expanded"
)

// Kind is the shape of a Node.
type Kind int

// The shapes of a Node.
const (
	Scalar Kind = iota
	List
	Map
)

func (k Kind) String() string { return [...]string{"text", "a list", "a map"}[k] }

// Node is a YAML value. What an alias stands for has the place of its anchor.
type Node struct {
	Place
	Kind    Kind
	Text    string
	Plain   bool // a scalar with no quotes, block style or !!str
	Comment bool // a comment follows the scalar on its line
	// Anchored says that the node, or one inside it, has an anchor.
	Anchored bool
	Items    []*Node
	Pairs    []Pair // in file order, with no key twice
}

// Pair is one entry of a map. Its key is a scalar.
type Pair struct{ Key, Value *Node }

// IsNull reports whether YAML reads the node as null.
func (n *Node) IsNull() bool {
	return n.Kind == Scalar && n.Plain && slices.Contains([]string{"", "~", "null", "Null", "NULL"}, n.Text)
}

// Get returns the value of a map's key, or nil.
func (n *Node) Get(key string) *Node {
	if n == nil {
		return nil
	}
	for _, pair := range n.Pairs {
		if pair.Key.Text == key {
			return pair.Value
		}
	}
	return nil
}

// AsList returns a list's items, any other node as a list of one, and nothing for nil.
func (n *Node) AsList() []*Node {
	if n == nil {
		return nil
	} else if n.Kind == List {
		return n.Items
	}
	return []*Node{n}
}

type expander struct {
	nodes, text, anchors int
	stopped              bool
	problems             []Problem
}

func (e *expander) report(n *yaml.Node, format string, args ...any) {
	if len(e.problems) < maxProblems {
		e.problems = append(e.problems, Problem{Place{n.Line, n.Column}, fmt.Sprintf(format, args...)})
	}
}

// withinLimits counts a node against the limits. The depth limit also ends an alias that holds itself.
func (e *expander) withinLimits(n *yaml.Node, depth int) bool {
	e.nodes++
	e.text += len(n.Value) + len(n.LineComment)
	var message string
	switch {
	case e.stopped:
		return false
	case depth > maxDepth:
		message = tooDeep
	case e.nodes > maxNodes:
		message = tooManyNodes
	case e.text > maxExpandedText:
		message = "the YAML is past the limit of 16 MiB of text, with aliases expanded"
	default:
		return true
	}
	e.stopped = true
	e.problems = []Problem{{Place{n.Line, n.Column}, message}}
	return false
}

var standardTags = []string{"!!str", "!!int", "!!float", "!!bool", "!!null", "!!map", "!!seq", "!!merge", "!!timestamp"}

func (e *expander) expand(from *yaml.Node, depth int) *Node {
	if from.Kind == yaml.AliasNode {
		from = from.Alias
	}
	n := &Node{Place: Place{from.Line, from.Column}}
	if from.Kind == yaml.ScalarNode {
		depth-- // only lists and maps are levels
	}
	if !e.withinLimits(from, depth) {
		return n
	}
	anchors := e.anchors
	if from.Anchor != "" {
		e.anchors++
	}
	tagged := from.Style&yaml.TaggedStyle != 0
	if tagged && !slices.Contains(standardTags, from.Tag) {
		e.report(from, "this YAML tag is not supported; put a value that starts with ! in quotes")
	}
	switch from.Kind {
	case yaml.SequenceNode:
		n.Kind = List
		for _, item := range from.Content {
			n.Items = append(n.Items, e.expand(item, depth+1))
		}
	case yaml.MappingNode:
		n.Kind, n.Pairs = Map, e.pairs(from, depth)
	default:
		n.Text, n.Comment = from.Value, from.LineComment != ""
		n.Plain = from.Style&^yaml.TaggedStyle == 0 && (!tagged || from.Tag != "!!str")
	}
	n.Anchored = e.anchors > anchors
	return n
}

// pairs reads a map. Its own keys beat merged ones, and an earlier merge beats a later one.
func (e *expander) pairs(from *yaml.Node, depth int) []Pair {
	var all []Pair
	own := map[string]*Node{}
	for i := 0; i+1 < len(from.Content) && !e.stopped; i += 2 {
		rawKey := from.Content[i]
		key, value := e.expand(rawKey, depth+1), e.expand(from.Content[i+1], depth+1)
		switch first := own[key.Text]; {
		case e.stopped:
		case key.Kind != Scalar:
			e.report(rawKey, "a key must be text; put a value that starts with {{ in quotes")
		case rawKey.Tag == "!!merge":
			all = append(all, e.merged(rawKey, value)...)
		case first != nil:
			e.report(rawKey, "duplicate key %q on line %d; it is first set on line %d", key.Text, rawKey.Line, first.Line)
		default:
			if value.IsNull() && value.Text == "" {
				value.Place = key.Place // nothing is there to point at
			}
			own[key.Text] = key
			all = append(all, Pair{key, value})
		}
	}
	return slices.DeleteFunc(all, func(p Pair) bool {
		if own[p.Key.Text] == nil {
			own[p.Key.Text] = p.Key
		}
		return own[p.Key.Text] != p.Key
	})
}

func (e *expander) merged(key *yaml.Node, value *Node) []Pair {
	var pairs []Pair
	for _, source := range value.AsList() {
		if source.Kind != Map {
			e.report(key, "the merge key << takes a map, or a list of maps")
		}
		pairs = append(pairs, source.Pairs...)
	}
	return pairs
}
