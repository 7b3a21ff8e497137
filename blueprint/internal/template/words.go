package template

import "strings"

// CompileWords splits source into words as a shell would, and compiles each. An action belongs to
// the word it stands in, and so does everything from the start of a block to its end.
func (d Dialect) CompileWords(source string) ([]*Template, []Problem) {
	pieces, problems := d.scan(source)
	var s splitter
	depth := 0
	for _, p := range pieces {
		if p.action || depth > 0 {
			s.add(p)
		} else {
			s.split(p)
		}
		if p.action {
			depth += d.nesting(p)
		}
	}
	if s.quote != 0 {
		problems = append(problems, Problem{Offset: s.quoteOffset, Message: "this quote is never closed"})
	}
	s.endWord()

	words := make([]*Template, len(s.words))
	for i, word := range s.words {
		var more []Problem
		words[i], more = d.compile(word)
		problems = append(problems, more...)
	}
	return words, problems
}

type splitter struct {
	words       [][]piece
	word        []piece // nil between words
	quote       byte
	quoteOffset int
}

func (s *splitter) add(p piece) { s.word = append(s.word, p) }

func (s *splitter) endWord() {
	if s.word != nil {
		s.words, s.word = append(s.words, s.word), nil
	}
}

func (s *splitter) split(p piece) {
	var text []byte
	flush := func() {
		if text != nil {
			s.add(piece{text: string(text), offset: p.offset})
			text = nil
		}
	}
	for i := 0; i < len(p.text); i++ {
		c := p.text[i]
		escapes := c == '\\' && i+1 < len(p.text) &&
			(s.quote == 0 || s.quote == '"' && strings.IndexByte("\"\\$`\n", p.text[i+1]) >= 0)
		switch {
		case escapes:
			if i++; p.text[i] != '\n' {
				text = append(text, p.text[i])
			}
		case s.quote != 0 && c == s.quote:
			s.quote = 0
		case s.quote == 0 && (c == '"' || c == '\''):
			s.quote, s.quoteOffset = c, p.offset+i
			if text == nil {
				text = []byte{} // "" is a word
			}
		case s.quote == 0 && strings.IndexByte(whitespace, c) >= 0:
			flush()
			s.endWord()
		default:
			text = append(text, c)
		}
	}
	flush()
}
