package powershell

import "slices"

const mixedQuotes = "torq cannot tell how this value would be read beside the quotes in its word; put the whole word in double quotes"

// quoted scans a string if one begins here.
func (s *scanner) quoted() bool {
	switch r := s.peek(0); {
	case isSingleQuote(r):
		s.verbatim(1, func() (content, end int) { return s.quote(isSingleQuote) })
	case isDoubleQuote(r):
		s.expandable(1, func() (content, end int) { return s.quote(isDoubleQuote) })
	case r == '@' && isSingleQuote(s.peek(1)):
		s.verbatim(s.hereString(isSingleQuote))
	case r == '@' && isDoubleQuote(s.peek(1)):
		s.expandable(s.hereString(isDoubleQuote))
	default:
		return false
	}
	return true
}

// step says how many of the next characters are one character of a string, or else how many close it.
type step func() (content, end int)

func (s *scanner) quote(isQuote func(rune) bool) (content, end int) {
	switch {
	case !isQuote(s.peek(0)):
		return 1, 0
	case isQuote(s.peek(1)):
		return 2, 0
	}
	return 0, 1
}

func (s *scanner) hereString(isQuote func(rune) bool) (opening int, next step) {
	for opening = 2; s.peek(opening) == ' ' || s.peek(opening) == '\t'; {
		opening++
	}
	opening += s.lineBreak(opening)
	first := s.at + opening
	return opening, func() (content, end int) {
		if n := s.lineBreak(0); (n > 0 || s.at == first) && isQuote(s.peek(n)) && s.peek(n+1) == '@' {
			return 0, n + 2
		}
		return 1, 0
	}
}

func (s *scanner) lineBreak(ahead int) int {
	switch {
	case s.peek(ahead) == '\r' && s.peek(ahead+1) == '\n':
		return 2
	case isNewline(s.peek(ahead)):
		return 1
	}
	return 0
}

// verbatim scans a string that expands nothing. One with values is written in double quotes, with its text escaped.
func (s *scanner) verbatim(opening int, next step) {
	from, filled, written := s.at, s.filled, len(s.out)
	s.write(`"`)
	for s.at += opening; s.more(); {
		content, end := next()
		if end > 0 {
			s.at += end
			s.write(`"`)
			if s.filled == filled {
				s.out = append(s.out[:written], s.text[from:s.at]...)
			} else if isDoubleQuote(s.peek(0)) || isDoubleQuote(s.peek(from-s.at-1)) {
				s.refuse(mixedQuotes) // two double quotes in a row would be an escape
			}
			return
		}
		s.at += content - 1
		switch r := s.peek(0); {
		case r == mark:
			s.write(s.take().variable())
		case r == '`' || r == '$' || isDoubleQuote(r):
			s.write("`")
			s.keep(1)
		default:
			s.keep(1)
		}
	}
	s.unclosed = true
}

func (s *scanner) expandable(opening int, next step) {
	for s.keep(opening); s.more(); {
		switch content, end := next(); {
		case end > 0:
			s.keep(end)
			return
		case !s.expansion():
			s.keep(content)
		}
	}
	s.unclosed = true
}

// expansion scans a value, an escape, a variable or a $(…), in double quotes or in a bare word.
func (s *scanner) expansion() bool {
	switch r, next := s.peek(0), s.peek(1); {
	case r == mark:
		s.write(s.take().variable())
	case r == '`' && next == mark:
		s.at++
	case r == '`':
		s.keep(2)
	case r != '$':
		return false
	case next == mark:
		s.write("`")
		s.keep(1)
	case next == '(':
		s.keep(1)
		s.bracket()
	default:
		s.variable()
	}
	return true
}

func (s *scanner) variable() {
	s.keep(1)
	switch r := s.peek(0); {
	case r == '{':
		for s.more() && s.peek(0) != '}' {
			if s.peek(0) == '`' {
				s.keep(1)
			}
			s.keep(1)
		}
		s.unclosed = s.unclosed || !s.more()
		s.keep(1)
	case slices.Contains([]rune("$?^"), r):
		s.keep(1)
	case isName(r):
		s.keepWhile(func(r rune) bool { return isName(r) || r == ':' || r == mark && s.peek(-1) == ':' })
	}
}

// comment scans a comment if one begins here. Its values are dropped.
func (s *scanner) comment() bool {
	block := s.hasPrefix("<#")
	if !block && s.peek(0) != '#' {
		return false
	}
	if block {
		s.keep(2)
	}
	for s.more() && (block && !s.hasPrefix("#>") || !block && !isNewline(s.peek(0))) {
		if s.peek(0) == mark {
			s.take()
			s.write("_")
		} else {
			s.keep(1)
		}
	}
	if block {
		s.unclosed = s.unclosed || !s.more()
		s.keep(2)
	}
	return true
}
