package filerules

import (
	"bytes"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/torq-env/torq/grain/textfile"
)

// An attribute is on, off, or has a value. These two hold a space, which no value can.
const (
	attributeOn  = " on"
	attributeOff = " off"
)

// Attributes is what .gitattributes files say about one file. "" is unspecified.
type Attributes map[string]string

type attributeLine struct {
	pattern  pattern
	settings []string
}

// AttributeRules are the lines in force in a folder, weakest first. go-git's matcher is not used, since it lets the
// weakest line win.
type AttributeRules struct {
	lines  []attributeLine
	macros map[string][]string
}

// With adds the .gitattributes of a folder that is depth levels below the repository's top.
func (r AttributeRules) With(text string, depth int) AttributeRules {
	if depth == 0 {
		r.macros = map[string][]string{"binary": {"-diff", "-merge", "-text"}}
	}
	r.lines = slices.Clip(r.lines)
	for line := range strings.Lines(string(textfile.Decode([]byte(text)))) {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' || line[0] == '!' {
			continue
		}
		words := strings.Fields(line)
		glob, settings := words[0], words[1:]
		if quoted, err := strconv.QuotedPrefix(line); err == nil && line[0] == '"' {
			glob, _ = strconv.Unquote(quoted)
			settings = strings.Fields(line[len(quoted):])
		}
		if macro, ok := strings.CutPrefix(glob, "[attr]"); !ok {
			r.lines = append(r.lines, attributeLine{parsePattern(glob, depth), settings})
		} else if depth == 0 {
			r.macros[macro] = settings
		}
	}
	return r
}

// Of returns the attributes of the file at path.
func (r AttributeRules) Of(path []string) Attributes {
	set := Attributes{}
	for _, line := range slices.Backward(r.lines) {
		if line.pattern.matches(path, false) {
			r.fill(set, line.settings)
		}
	}
	return set
}

// fill adds the settings that no stronger line has set.
func (r AttributeRules) fill(set Attributes, settings []string) {
	for _, setting := range slices.Backward(settings) {
		name, value, hasValue := strings.Cut(setting, "=")
		switch {
		case strings.HasPrefix(name, "-"):
			name, value = name[1:], attributeOff
		case strings.HasPrefix(name, "!"):
			name, value = name[1:], ""
		case !hasValue:
			value = attributeOn
		}
		if _, decided := set[name]; decided {
			continue
		}
		if set[name] = value; value == attributeOn {
			r.fill(set, r.macros[name])
		}
	}
}

var (
	lfsPointer = regexp.MustCompile(`\Aversion https://(git-lfs|hawser)\.github\.com/spec/v1\r?\n(.*\n)*oid sha256:[0-9a-f]{64}\r?\n`)
	identMark  = regexp.MustCompile(`\$Id(:[^$\n]?[^$\n ]* ?)?\$`)
)

// WithheldReason says why torq cannot check out the content as git would, or returns "".
func (a Attributes) WithheldReason(content []byte) string {
	const maxPointer = 1024
	switch encoding := strings.ToUpper(a["working-tree-encoding"]); {
	case len(content) < maxPointer && lfsPointer.Match(content):
		return "is in Git LFS"
	case len(content) > 0 && !slices.Contains([]string{"", "UTF-8", "UTF8", strings.ToUpper(attributeOff)}, encoding):
		return "has a working-tree-encoding"
	}
	return ""
}

// Convert applies ident and eol to stored content, as git's checkout does on Linux.
func (a Attributes) Convert(content []byte, hash plumbing.Hash) []byte {
	if a["ident"] == attributeOn {
		content = identMark.ReplaceAllLiteral(content, []byte("$Id: "+hash.String()+" $"))
	}
	text := a["text"]
	if !slices.Contains([]string{attributeOn, attributeOff, "auto", "input"}, text) {
		text = a["crlf"] // its older name
	}
	if a["eol"] != "crlf" || text == attributeOff || text == "auto" && !isPlainText(content) {
		return content
	}
	return bytes.ReplaceAll(bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n")), []byte("\n"), []byte("\r\n"))
}

// isPlainText is git's guess for text=auto. Content that already has a CR does not count.
func isPlainText(content []byte) bool {
	printable, other := 0, 0
	for _, b := range bytes.TrimSuffix(content, []byte{0x1a}) {
		switch {
		case b == 0 || b == '\r':
			return false
		case b == '\n':
		case b == 0x7f || b < ' ' && strings.IndexByte("\b\t\x1b\f", b) < 0:
			other++
		default:
			printable++
		}
	}
	return printable>>7 >= other
}

// ExportIgnored reports whether the repository says that an archive does not need the file.
func (a Attributes) ExportIgnored() bool { return a["export-ignore"] == attributeOn }
