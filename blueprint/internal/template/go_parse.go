package template

import (
	"encoding/hex"
	"fmt"
	"regexp"
	"sort"
	"strconv"
	"strings"
	"text/template/parse"
	"unicode"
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
			message := fmt.Sprintf("%q is not available in a blueprint; use a YAML anchor to share text", word)
			return []Problem{{Offset: p.offset, Message: message}}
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

// A name that Go's lexer would refuse travels through the parser as this letter and its bytes in hex.
const nameMark = "ǂ"

var (
	encodedName = regexp.MustCompile(nameMark + `[0-9a-f]*`)
	// Strings and numbers are matched so that the dots inside them are left alone.
	token = regexp.MustCompile(stringText + `|'(?:[^'\\]|\\.)'` +
		`|(?:^|[\s(|=])[-+]?\d*\.?\d[\w.]*` +
		`|\.?\[\s*(?:` + stringText + `|'[^']*')\s*\]` +
		`|\.[\pL\p{Nd}_][\pL\p{Nd}_-]*`)
)

func isWordCharacter(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }

func encodeNames(action string) string {
	return token.ReplaceAllStringFunc(action, func(text string) string {
		name, dotted := strings.CutPrefix(text, ".")
		switch {
		case strings.HasPrefix(name, "["):
			quoted := strings.TrimSpace(name[1 : len(name)-1])
			var err error
			if quoted[0] == '\'' {
				name = quoted[1 : len(quoted)-1]
			} else if name, err = strconv.Unquote(quoted); err != nil {
				return text
			}
		case !dotted:
			return text
		case !strings.ContainsAny(name, "-"+nameMark) && (name[0] < '0' || name[0] > '9'):
			return text
		}
		return "." + nameMark + hex.EncodeToString([]byte(name))
	})
}

func decodeName(name string) string {
	if digits, ok := strings.CutPrefix(name, nameMark); ok {
		if decoded, err := hex.DecodeString(digits); err == nil {
			return string(decoded)
		}
	}
	return name
}

func decodeNames(message string) string { return encodedName.ReplaceAllStringFunc(message, decodeName) }
