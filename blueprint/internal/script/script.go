// Package script turns a rendered shell command into a script that holds no value.
//
// Each value is replaced by a placeholder, called a mark, and the text is parsed as bash. The syntax around a mark
// decides how to quote the variable that replaces it, so that the value is not split into words. The shell never reads
// a value as script, so wrong quoting could split a value but not run it. The exception is where bash evaluates a
// variable's content, as in arithmetic or eval: there the value must meet a constraint.
package script

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Part is a piece of a rendered command.
type Part struct {
	Text string
	// Data is true for a value, and false for what is to be read as script.
	Data, Sensitive bool
}

const (
	// A mark begins with a Unicode noncharacter, which does not combine with a $ or \ before it. It ends in an
	// expansion, so that it parses only where a variable would.
	markStart = "\ufdd0"
	mark      = markStart + "$1"
	// maxParsed bounds the parser's memory.
	maxParsed = 512 << 10
	notData   = "a value is data, so it cannot be a variable's or a function's name, a heredoc's delimiter or a keyword"
)

// Bind returns a script that reads values[0] from the shell variable torq_value_1, and so on. Sensitive
// text that is part of the script is among the values too. No error quotes anything sensitive.
func Bind(parts []Part) (script string, values []Part, err error) {
	b := &binding{}
	var text strings.Builder
	values, numbers := NumberValues(parts)
	for _, part := range parts {
		if strings.ContainsRune(part.Text, 0) {
			return "", nil, errors.New("a command cannot hold a NUL character")
		}
		if part.Data {
			b.slots = append(b.slots, slot{Part: part, number: numbers[part]})
			text.WriteString(mark)
		} else {
			b.secretText = b.secretText || part.Sensitive
			text.WriteString(part.Text)
		}
	}
	if b.text = text.String(); len(b.slots) == 0 {
		return b.text, values, nil
	}
	if script, err = b.bind(); err != nil {
		return "", nil, err
	}
	return script, values, nil
}

// NumberValues lists the distinct parts that are values or sensitive, and numbers them from 1.
func NumberValues(parts []Part) (values []Part, numbers map[Part]int) {
	numbers = map[Part]int{}
	for _, part := range parts {
		if numbers[part] == 0 && (part.Data || part.Sensitive) {
			values = append(values, part)
			numbers[part] = len(values)
		}
	}
	return values, numbers
}

// binding is a command with marks in place of its values.
type binding struct {
	text string
	// secretText says that the text itself must not be quoted.
	secretText bool
	slots      []slot
	declared   declarations
	edits      []edit
	err        error
}

// slot is one mark, and the value that it stands for.
type slot struct {
	Part
	number, offset int
	filled         bool
}

// edit replaces text[from:to].
type edit struct {
	from, to int
	text     string
}

func (b *binding) bind() (string, error) {
	switch {
	case len(b.text) > maxParsed:
		return "", errors.New("a command that has values may be 512 KiB at most, not counting them; make it one of the grain's `files`")
	case strings.Count(b.text, markStart) != len(b.slots):
		return "", errors.New("a command that has values cannot hold the noncharacter U+FDD0")
	}
	// Each pass but the last rewrites one level of backquotes.
	for again := true; again; {
		file, mistake := parse(b.text)
		if mistake != nil {
			// The parser miscounts backslashes in nested backquotes, but can still find the outermost.
			var err error
			if file, err = parse(blankBackquotes(b.text)); err != nil {
				return "", b.explain(mistake)
			}
		}
		b.findMarks()
		b.declared = findDeclarations(file)
		w := walker{binding: b}
		again = w.walk(file)
		if i := slices.IndexFunc(b.slots, func(s slot) bool { return !s.filled }); i >= 0 {
			b.refuse(b.slots[i], notData)
		}
		switch {
		case again:
			b.edits, b.err = w.backquotes, nil
		case mistake != nil:
			return "", b.explain(mistake)
		case b.err != nil:
			return "", b.err
		}
		if err := b.applyEdits(); err != nil {
			return "", err
		}
	}
	return b.text, nil
}

func parse(text string) (*syntax.File, error) {
	return syntax.NewParser(syntax.Variant(syntax.LangBash), syntax.KeepComments(true)).Parse(strings.NewReader(text), "")
}

// explain words a syntax error, which is either in the script itself or caused by a misplaced value.
func (b *binding) explain(err error) error {
	_, own := parse(strings.ReplaceAll(b.text, mark, "x"))
	line, problem := uint(1), "its syntax is wrong"
	var mistake syntax.ParseError
	if own != nil {
		err = own
	}
	if errors.As(err, &mistake) {
		line = mistake.Pos.Line()
		if !b.secretText {
			problem = mistake.Text
		}
	} else if foreign := (syntax.LangError{}); errors.As(err, &foreign) {
		line, problem = foreign.Pos.Line(), "it is not bash"
	}
	if own == nil {
		return fmt.Errorf("line %d of this command: %s", line, notData)
	}
	return fmt.Errorf("line %d of this command: %s; torq must parse a command to keep its values data, "+
		"so mend it, or pass them in `env-vars`", line, problem)
}

func (b *binding) findMarks() {
	offset := 0
	for i := range b.slots {
		offset += strings.Index(b.text[offset:], mark)
		b.slots[i].offset, b.slots[i].filled = offset, false
		offset += len(mark)
	}
}

// within returns the slots whose marks begin in a span of the text.
func (b *binding) within(from, to int) []slot {
	find := func(offset int) int {
		i, _ := slices.BinarySearchFunc(b.slots, offset, func(s slot, offset int) int { return s.offset - offset })
		return i
	}
	return b.slots[find(from):find(max(from, to))]
}

func (b *binding) in(node syntax.Node) []slot { return b.within(span(node)) }

func span(node syntax.Node) (from, to int) { return int(node.Pos().Offset()), int(node.End().Offset()) }

func (b *binding) refuse(s slot, why string) {
	if b.err == nil {
		b.err = fmt.Errorf("line %d of this command: %s", strings.Count(b.text[:s.offset], "\n")+1, why)
	}
}

func (b *binding) applyEdits() error {
	slices.SortStableFunc(b.edits, func(x, y edit) int { return x.from - y.from })
	var text strings.Builder
	copied := 0
	for _, e := range b.edits {
		if e.from < copied { // as when a backquote cuts a heredoc short
			b.refuse(slot{offset: e.from}, unparsed)
			return b.err
		}
		text.WriteString(b.text[copied:e.from] + e.text)
		copied = e.to
	}
	b.text, b.edits = text.String()+b.text[copied:], nil
	return nil
}

// Complete is false of a text that leaves something open, such as an if, a heredoc or its last line.
func Complete(parts []Part) bool {
	var text strings.Builder
	for _, part := range parts {
		if part.Data {
			part.Text = "x"
		}
		text.WriteString(part.Text)
	}
	if text.Len() > maxParsed {
		return false
	}
	_, err := parse(text.String() + "\n")
	return err == nil && !strings.HasSuffix(text.String(), `\`)
}
