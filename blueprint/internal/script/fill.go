package script

import (
	"fmt"
	"regexp"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

var expansions = map[quoting]string{
	bare:         `"${torq_value_%d}"`,
	double:       `${torq_value_%d}`,
	single:       `'"${torq_value_%d}"'`,
	dollarSingle: `'"${torq_value_%d}"$'`,
}

// fill replaces the marks in a node that is all text.
func (b *binding) fill(node syntax.Node, at position) {
	from, to := span(node)
	slots := b.within(from, to)
	for i := range slots {
		s := &slots[i]
		b.check(*s, at.constraint)
		if at.quoting == bare && b.inBraceRange(s.offset) {
			b.refuse(*s, "bash expands {1..N} before it reads any value; write $(seq 1 N)")
		}
		b.escapeBackslash(from, s.offset, at.quoting)
		b.edits = append(b.edits, edit{s.offset, s.offset + len(mark), fmt.Sprintf(expansions[at.quoting], s.number)})
		s.filled, from = true, s.offset+len(mark)
	}
}

// escapeBackslash keeps a \ at the end of text[from:to] from escaping the variable that follows it.
func (b *binding) escapeBackslash(from, to int, in quoting) {
	before := b.text[from:to]
	switch escapes := (len(before)-len(strings.TrimRight(before, `\`)))%2 == 1; {
	case escapes && in == bare:
		b.edits = append(b.edits, edit{to - 1, to, ""})
	case escapes && in != single:
		b.edits = append(b.edits, edit{to - 1, to, `\\`})
	}
}

// escapeDollars keeps a lone $ before a mark from joining what takes the mark's place.
func (b *binding) escapeDollars(parts []syntax.WordPart) {
	for i := 1; i < len(parts); i++ {
		dollar, _ := parts[i-1].(*syntax.Lit)
		next, _ := parts[i].(*syntax.Lit)
		if dollar != nil && next != nil && dollar.Value == "$" && strings.HasPrefix(next.Value, markStart) {
			at, _ := span(dollar)
			b.edits = append(b.edits, edit{at, at, `\`})
		}
	}
}

var rangeStart = regexp.MustCompile(`\{(-?\w+\.\.){1,2}-?$`)

func (b *binding) inBraceRange(offset int) bool {
	const reach = 48
	before, after := b.text[max(0, offset-reach):offset], b.text[offset+len(mark):]
	return rangeStart.MatchString(before) || strings.HasSuffix(before, "{") && strings.HasPrefix(after, "..")
}

func (b *binding) fillSingleQuoted(node *syntax.SglQuoted, at position) {
	switch {
	case node.Dollar:
		at.quoting = dollarSingle
	case at.quoting == bare:
		at.quoting = single
	case len(b.in(node)) > 0 && strings.ContainsAny(strings.ReplaceAll(node.Value, mark, ""), "$`\""):
		// In "${x:-'…'}" the single quotes are plain characters to the shell, but not to the parser.
		b.refuse(b.in(node)[0], unparsed)
	}
	b.fill(node, at)
}

const unparsed = "torq cannot tell how this value would be read among the quotes or expansions around it; set a variable to it first"

// fillExtGlob handles @(a|b) and its like, which the parser does not look into.
func (b *binding) fillExtGlob(node *syntax.ExtGlob, at position) {
	if slots := b.in(node); len(slots) > 0 && strings.ContainsAny(strings.ReplaceAll(node.Pattern.Value, mark, ""), "$`\"'") {
		b.refuse(slots[0], unparsed)
	}
	b.fill(node, at)
}

// unbackquote rewrites `…` as $(…), which has no backslash rules of its own.
func (b *binding) unbackquote(node *syntax.CmdSubst, inDoubleQuotes bool) edit {
	escapes := []string{`\\`, `\`, `\$`, "$", "\\`", "`"}
	if inDoubleQuotes {
		escapes = append(escapes, `\"`, `"`)
	}
	from, to := span(node)
	inner := strings.NewReplacer(escapes...).Replace(b.text[from+1 : to-1])
	// A comment or a heredoc's last line would swallow the parenthesis.
	if strings.Contains(inner, "#") || strings.Contains(inner, "<<") && strings.Contains(inner, "\n") {
		inner += "\n"
	}
	return edit{from, to, "$( " + inner + ")"}
}

// blankBackquotes makes one plain word, of the same length, of what each pair of backquotes holds.
func blankBackquotes(text string) string {
	blanked, opened := []byte(text), -1
	for i := 0; i < len(text); i++ {
		switch {
		case text[i] == '\\':
			i++
		case text[i] == '`' && opened < 0:
			opened = i
		case text[i] == '`':
			copy(blanked[opened+1:], strings.Repeat("x", i-opened-1))
			opened = -1
		}
	}
	return string(blanked)
}

// visitHeredoc reports whether it has dealt with the whole redirection. A heredoc with a quoted
// delimiter expands nothing, so one that holds values becomes an unquoted one with its text escaped.
func (b *binding) visitHeredoc(node *syntax.Redirect, required *constraint) (done bool) {
	if node.Op != syntax.Hdoc && node.Op != syntax.DashHdoc {
		return false
	}
	if slots := b.in(node.Word); len(slots) > 0 {
		b.refuse(slots[0], notData)
		return true
	}
	if node.Hdoc == nil || !strings.ContainsAny(b.source(node.Word), `'"\`) {
		return false
	}
	from, to, end := int(node.Hdoc.Pos().Offset()), len(b.text), len(b.text)
	if node.ClosePos.IsValid() {
		to = int(node.ClosePos.Offset())
		if length := strings.IndexByte(b.text[to:], '\n'); length >= 0 {
			end = to + length
		}
	}
	slots := b.within(from, to)
	if len(slots) == 0 {
		return true
	}
	escape := strings.NewReplacer(`\`, `\\`, "$", `\$`, "`", "\\`").Replace
	var body strings.Builder
	copied := from
	for i := range slots {
		b.check(slots[i], required)
		body.WriteString(escape(b.text[copied:slots[i].offset]) + fmt.Sprintf(expansions[double], slots[i].number))
		slots[i].filled, copied = true, slots[i].offset+len(mark)
	}
	body.WriteString(escape(b.text[copied:to]))
	delimiter := "TORQ_EOF"
	for strings.Contains(body.String(), delimiter) {
		delimiter += fmt.Sprint(len(delimiter))
	}
	if node.ClosePos.IsValid() {
		body.WriteString(delimiter)
	}
	wordFrom, wordTo := span(node.Word)
	b.edits = append(b.edits, edit{wordFrom, wordTo, delimiter}, edit{from, end, body.String()})
	return true
}
