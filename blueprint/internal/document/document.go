// Package document reads a YAML file, as people save it, into a tree with positions.
//
// The bytes are first brought to UTF-8 with LF line ends. yaml.v3 parses them, and its nodes are
// copied with aliases and merge keys expanded, counting as it goes so that an alias bomb stops at
// the limit. Scalars stay the text that was typed: what they mean is the caller's to decide.
// No message holds a value from the file, since values may be secret.
package document

import (
	"cmp"
	"errors"
	"io"
	"strings"
	"unicode/utf8"

	"gopkg.in/yaml.v3"
)

// Place is a line and a column in characters, both from 1.
type Place struct{ Line, Column int }

// Problem is a mistake in the file.
type Problem struct {
	Place
	Message string
}

// Document is a file's text and its tree.
type Document struct {
	Root   *Node      // nil when the file could not be read
	raw    *yaml.Node // the tree as it was written, with its aliases
	text   string
	starts []int // the offset of each line
}

// MaxSize is the largest file that Read takes, in bytes. It is what bounds memory: yaml.v3 builds the whole tree
// before any node can be counted, and a node of about 200 bytes may take one byte of the file.
const MaxSize = 1 << 20

// Read parses source. It returns a Document even when there are problems.
func Read(source []byte) (*Document, []Problem) {
	if len(source) > MaxSize {
		return index(""), []Problem{{Place{1, 1}, "the file is larger than the limit of 1 MiB"}}
	}
	text, problem := Decode(source)
	d := index(text)
	if problem = cmp.Or(problem, d.controlCharacter()); problem != nil {
		return d, []Problem{*problem}
	}

	meter := &meter{text: strings.NewReader(text)}
	decoder := yaml.NewDecoder(meter)
	meter.decoder = decoder
	var root *yaml.Node
	for {
		var next yaml.Node
		if err := decoder.Decode(&next); errors.Is(err, io.EOF) {
			break
		} else if meter.exceeded != "" {
			at, _ := mark(decoder, "mark")
			return d, []Problem{{Place{max(at.Line, 1), 1}, meter.exceeded}}
		} else if err != nil {
			return d, []Problem{d.syntaxProblem(decoder, err)}
		}
		content := next.Content[0]
		if content.Kind == yaml.ScalarNode && content.Value == "" {
			continue // a stray ---
		}
		if root != nil {
			return d, []Problem{{Place{next.Line, next.Column}, "a second YAML document starts here; the file must hold only one"}}
		}
		root = content
	}
	if root == nil {
		d.Root = &Node{Place: Place{1, 1}, Plain: true}
		return d, nil
	}
	var e expander
	if tree := e.expand(root, 1); !e.stopped {
		d.Root, d.raw = tree, root
	}
	return d, e.problems
}

// index finds the lines as yaml.v3 counts them.
func index(text string) *Document {
	d := &Document{text: text, starts: []int{0}}
	for i, r := range text {
		if strings.ContainsRune(lineBreaks, r) {
			d.starts = append(d.starts, i+utf8.RuneLen(r))
		}
	}
	return d
}
