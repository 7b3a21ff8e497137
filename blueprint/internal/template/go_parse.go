package template

import (
	"fmt"
	"regexp"
	"sort"
	"strconv"
	"strings"
	"text/template/parse"
)

var parseError = regexp.MustCompile(`(?s)^template: t:(\d+): (.*?)(?: started at t:\d+)?$`)

// compileGo gives the parser one line for each piece, so that a line number names a piece and
// literal text never meets the lexer.
func (t *Template) compileGo() []Problem {
	var source strings.Builder
	var open []piece
	for i, p := range t.pieces {
		t.starts = append(t.starts, source.Len())
		if !p.action {
			fmt.Fprintf(&source, "%d\n", i)
			continue
		}
		switch word := leadingWord(p.text); {
		case word == "define" || word == "template" || word == "block":
			return []Problem{{Offset: p.offset, Message: fmt.Sprintf("%q is not available in a blueprint; use a YAML anchor to share text", word)}}
		case Go.nesting(p) > 0:
			open = append(open, p)
		case Go.nesting(p) < 0 && len(open) > 0:
			open = open[:len(open)-1]
		}
		// The lexer would read on, through the following pieces, to the next backquote.
		if strings.Contains(p.text, "`") && strings.Contains(token.ReplaceAllString(p.text, ""), "`") {
			return []Problem{{Offset: p.offset, Message: "bad template: a backquote is not closed on its line"}}
		}
		if len(open) > maxNesting || strings.Count(p.text, "(") > maxNesting {
			return []Problem{{Offset: p.offset, Message: tooDeep}}
		}
		fmt.Fprintf(&source, "<< %s >>\n", encodeNames(p.text))
	}
	if len(open) > 0 {
		last := open[len(open)-1]
		return []Problem{{Offset: last.offset, Message: fmt.Sprintf("bad template: this %q has no << end >>", leadingWord(last.text))}}
	}

	tree := parse.New("t")
	tree.Mode = parse.SkipFuncCheck
	if _, err := tree.Parse(source.String(), "<<", ">>", map[string]*parse.Tree{}); err != nil {
		problem := Problem{Message: err.Error()}
		if parts := parseError.FindStringSubmatch(err.Error()); parts != nil {
			line, _ := strconv.Atoi(parts[1])
			problem = Problem{Offset: t.pieces[min(max(line, 1), len(t.pieces))-1].offset, Message: parts[2]}
		}
		problem.Message = "bad template: " + strings.NewReplacer("{{", "<< ", "}}", " >>").Replace(decodeNames(problem.Message))
		return []Problem{problem}
	}
	t.root = tree.Root
	return t.analyze()
}

// offset returns where in the source the action that holds n begins.
func (t *Template) offset(n parse.Node) int {
	return t.pieces[sort.SearchInts(t.starts, int(n.Position())+1)-1].offset
}

// text returns the literal text that a text node stands for.
func (t *Template) text(n *parse.TextNode) string {
	var text strings.Builder
	for number := range strings.FieldsSeq(string(n.Text)) {
		if i, err := strconv.Atoi(number); err == nil && i < len(t.pieces) {
			text.WriteString(t.pieces[i].text)
		}
	}
	return text.String()
}
