// Package document reads a YAML file, as people save it, into a tree with positions.
//
// The bytes are first brought to UTF-8 with LF line ends. yaml.v3 parses them, and its nodes are
// copied with aliases and merge keys expanded, and counted so that an alias bomb stops at
// the limit. Scalars stay the text that was typed: what they mean is the caller's to decide.
// No message holds a value from the file, since values may be secret.
package document

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"gopkg.in/yaml.v3"

	"github.com/torq-env/torq/grain/textfile"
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

const maxDirectives = 1000

var directive = regexp.MustCompile("[" + lineBreaks + "]%TAG")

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

	// yaml.v3 compares each directive with all the earlier ones.
	if len(directive.FindAllStringIndex(text, maxDirectives+1)) > maxDirectives {
		return d, []Problem{{Place{1, 1}, "the YAML is past the limit of 1,000 %TAG directives"}}
	}
	documents, err := parse(text)
	if err != nil {
		return d, []Problem{d.syntaxProblem(err)}
	}
	if len(documents) == 0 {
		d.Root = &Node{Place: Place{1, 1}, Plain: true}
		return d, nil
	}
	if len(documents) > 1 {
		at := Place{documents[1].Line, documents[1].Column}
		return d, []Problem{{at, "a second YAML document starts here; the file must hold only one"}}
	}
	var e expander
	root := documents[0].Content[0]
	if tree := e.expand(root, 1); !e.stopped {
		d.Root, d.raw = tree, root
	}
	return d, e.problems
}

// parse returns the first two documents that are not empty. A stray --- makes an empty one.
func parse(text string) ([]*yaml.Node, error) {
	var documents []*yaml.Node
	for decoder := yaml.NewDecoder(strings.NewReader(text)); len(documents) < 2; {
		next := &yaml.Node{}
		if err := decoder.Decode(next); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		if content := next.Content[0]; content.Kind != yaml.ScalarNode || content.Value != "" {
			documents = append(documents, next)
		}
	}
	return documents, nil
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

const maxLines = 1_000_000

// Decode returns source as UTF-8, with no byte order mark and with LF line ends, and a problem if it is not text.
func Decode(source []byte) (string, *Problem) {
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(textfile.Decode(source)))
	lines := 0
	for _, lineBreak := range lineBreaks {
		lines += strings.Count(text, string(lineBreak))
	}
	if lines > maxLines {
		return "", &Problem{Place{1, 1}, "the file is longer than the limit of 1,000,000 lines"}
	}
	if strings.HasSuffix(text, "\uFFFD") && !bytes.HasSuffix(source, []byte("\uFFFD")) {
		return "", &Problem{Place{1, 1}, "the file looks like UTF-16 but ends in half a character; save it as UTF-8"}
	}
	for i, r := range text {
		if r == 0 {
			const message = "the file has a NUL byte here, so it is not text, or is UTF-16 with no byte order mark; save it as UTF-8"
			return "", &Problem{index(text).place(i), message}
		}
		if r == utf8.RuneError && !strings.HasPrefix(text[i:], "\uFFFD") {
			return text, &Problem{index(text).place(i), "the file is not valid UTF-8 here; save it as UTF-8"}
		}
	}
	return text, nil
}

// controlCharacter finds what yaml.v3 would refuse without saying where.
func (d *Document) controlCharacter() *Problem {
	for i, r := range d.text {
		if unicode.IsControl(r) && r != '\n' && r != '\t' && r != '\u0085' {
			return &Problem{d.place(i), fmt.Sprintf("the control character %U is not allowed in YAML", r)}
		}
	}
	return nil
}
