package document

import (
	"sort"
	"strings"
	"unicode/utf8"
)

const lineBreaks = "\n\u0085\u2028\u2029"

// Contains reports whether the file's text holds s.
func (d *Document) Contains(s string) bool { return strings.Contains(d.text, s) }

// Line returns a line's text, or nothing if there is no such line.
func (d *Document) Line(line int) string {
	if line < 1 || line > len(d.starts) {
		return ""
	}
	end := len(d.text)
	if line < len(d.starts) {
		end = d.starts[line]
	}
	return strings.TrimRight(d.text[d.starts[line-1]:end], lineBreaks)
}

// BlockEnd returns the last line of the block that is indented under line.
func (d *Document) BlockEnd(line int) int {
	outer := indent(d.Line(line))
	for line < len(d.starts) {
		next := d.Line(line + 1)
		content := strings.TrimSpace(next)
		if content != "" && content[0] != '#' && indent(next) <= outer {
			break
		}
		line++
	}
	return line
}

func indent(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }

// Locate finds in the file the needle that stands at offset in a scalar's text. Quoting and folding
// shift offsets, so it counts occurrences instead, and settles for the scalar's start when an
// escape hides the needle.
func (d *Document) Locate(n *Node, offset int, needle string) Place {
	if needle == "" || !strings.HasPrefix(n.Text[offset:], needle) {
		return n.Place
	}
	at := d.offset(n.Place)
	end := d.offset(Place{d.BlockEnd(n.Line) + 1, 1})
	for skip := strings.Count(n.Text[:offset], needle); ; skip-- {
		i := strings.Index(d.text[at:end], needle)
		if i < 0 {
			return n.Place
		}
		if skip == 0 {
			return d.place(at + i)
		}
		at += i + len(needle)
	}
}

// After returns what follows an unquoted scalar on its line.
func (d *Document) After(n *Node) string {
	if !n.Plain {
		return ""
	}
	rest, _, _ := strings.Cut(d.text[d.offset(n.Place):], "\n")
	_, rest, _ = strings.Cut(rest, n.Text)
	return rest
}

func (d *Document) offset(p Place) int {
	if p.Line < 1 || p.Line > len(d.starts) {
		return len(d.text)
	}
	column := 1
	line := d.Line(p.Line)
	for i := range line {
		if column == p.Column {
			return d.starts[p.Line-1] + i
		}
		column++
	}
	return d.starts[p.Line-1] + len(line)
}

func (d *Document) place(offset int) Place {
	line := sort.SearchInts(d.starts, offset+1)
	return Place{line, utf8.RuneCountInString(d.text[d.starts[line-1]:offset]) + 1}
}
