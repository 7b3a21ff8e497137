package template

import (
	"fmt"
	"regexp"
	"strings"
)

const keepAsText = "if the braces are meant for another tool, such as Docker or Helm, put them between {% raw %} and {% endraw %}"

var (
	endRaw      = regexp.MustCompile(`\{%(-?)\s*endraw\s*(-?)%\}`)
	commentMark = regexp.MustCompile(`\{%-?\s*(end)?comment\s*(-?)%\}`)
	// innerReference matches a {{ inside quotes that was meant as a template, and is not just text.
	innerReference = regexp.MustCompile(`(?i)\{\{-?\s*\.?(?:` + rootNames + `|sandboxid)\b`)
)

// liquidScanner cuts source into text and actions. It applies trim marks, raw and comments.
type liquidScanner struct {
	source   string
	at       int
	trimNext bool
	pieces   []piece
}

// scanLiquid stops at its first problem, since it cannot tell actions from text after that.
func scanLiquid(source string) ([]piece, []Problem) {
	s := liquidScanner{source: source}
	for open := s.nextOpening(); open >= 0; open = s.nextOpening() {
		if message := s.action(open); message != "" {
			return s.pieces, []Problem{{Offset: open, Message: message}}
		}
	}
	s.text(len(source), false)
	return s.pieces, nil
}

func (s *liquidScanner) nextOpening() int {
	for i := s.at; ; i++ {
		found := strings.IndexByte(s.source[i:], '{')
		if found < 0 {
			return -1
		}
		i += found
		// Of three braces, the first is JSON's or a shell's.
		if rest := s.source[i+1:]; opensAction(s.source[i:]) && !opensAction(rest) {
			return i
		}
	}
}

func opensAction(text string) bool {
	return strings.HasPrefix(text, "{{") || strings.HasPrefix(text, "{%")
}

func (s *liquidScanner) text(end int, trimEnd bool) {
	s.pieces = appendText(s.pieces, s.source, s.at, end, s.trimNext, trimEnd)
}

func (s *liquidScanner) action(open int) (problem string) {
	rest, tag := s.source[open+2:], s.source[open+1] == '%'
	length, problem := liquidLength(rest, tag)
	if problem != "" {
		return problem
	}
	body, trimBefore := strings.CutPrefix(rest[:length], "-")
	body, trimAfter := strings.CutSuffix(body, "-")
	body = strings.Trim(body, whitespace)
	s.text(open, trimBefore)
	s.at, s.trimNext = open+length+4, trimAfter

	switch word := leadingWord(body); {
	case !tag:
		s.pieces = append(s.pieces, piece{text: body, offset: open, action: true})
	case body == "raw":
		return s.raw()
	case word == "comment":
		return s.comment()
	case word == "liquid":
		for line := range strings.Lines(body[len(word):]) {
			if line = strings.Trim(line, whitespace); line != "" {
				s.tag(line, open)
			}
		}
	default:
		s.tag(body, open)
	}
	return ""
}

func (s *liquidScanner) tag(body string, offset int) {
	if !strings.HasPrefix(body, "#") {
		s.pieces = append(s.pieces, piece{text: body, offset: offset, action: true, tag: true})
	}
}

// liquidLength finds the closing mark that is outside any string.
func liquidLength(rest string, tag bool) (length int, problem string) {
	const nested = "one {{ }} or {% %} cannot stand inside another; name the value without braces, or close the first"
	opener, closer := "{{", "}}"
	if tag {
		opener, closer = "{%", "%}"
	}
	// An apostrophe in a comment opens no string.
	start := strings.TrimLeft(rest, whitespace+"-")
	prose := tag && (strings.HasPrefix(start, "#") || leadingWord(start) == "liquid")
	for i := 0; i < len(rest); i++ {
		switch c := rest[i]; {
		case strings.HasPrefix(rest[i:], closer):
			return i, ""
		case prose:
		case opensAction(rest[i:]):
			return 0, nested
		case c == '"' || c == '\'':
			inside, _, closed := strings.Cut(rest[i+1:], string(c))
			if !closed && strings.Contains(rest, closer) {
				return 0, "bad template: a quote is not closed"
			}
			if strings.Contains(inside, "{{") && innerReference.MatchString(inside) {
				return 0, nested
			}
			i += len(inside) + 1
		}
	}
	return 0, fmt.Sprintf("this %s has no %s; %s", opener, closer, keepAsText)
}

func (s *liquidScanner) raw() (problem string) {
	m := endRaw.FindStringSubmatchIndex(s.source[s.at:])
	if m == nil {
		return `bad template: this "raw" has no {% endraw %}`
	}
	s.text(s.at+m[0], m[3] > m[2])
	s.at, s.trimNext = s.at+m[1], m[5] > m[4]
	return ""
}

func (s *liquidScanner) comment() (problem string) {
	for depth := 1; depth > 0; {
		m := commentMark.FindStringSubmatchIndex(s.source[s.at:])
		if m == nil {
			return `bad template: this "comment" has no {% endcomment %}`
		}
		if m[2] < 0 {
			depth++
		} else {
			depth--
		}
		s.at, s.trimNext = s.at+m[1], m[5] > m[4]
	}
	return ""
}
