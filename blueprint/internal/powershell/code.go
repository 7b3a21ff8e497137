package powershell

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// mode is how PowerShell reads a bare word, which the first token of a statement decides.
type mode int

const (
	atStart mode = iota
	inExpression
	inArguments
)

var (
	keywords = strings.Fields("begin catch class do else elseif end enum finally for foreach if param process switch trap try until while")
	// pipelineKeywords have a whole pipeline after them.
	pipelineKeywords = strings.Fields("exit in return throw")
	closers          = map[rune]rune{'(': ')', '{': '}', '[': ']'}

	conditionBefore = regexp.MustCompile(`(?i)(\b(if|elseif|while|until)\s*\(|-not|-and|-or|!|\[(bool|switch)\])\s*$`)
	conditionAfter  = regexp.MustCompile(`(?i)^\s*($|[;)\n]|-and\b|-or\b)`)
	// wordPrefix matches a redirection or a parameter's name, which is not part of the word that follows it.
	wordPrefix = regexp.MustCompile(`^([\d*]?>>?(&\d)?|-\w+:)`)
	// wordAccess begins a word that reads a member or an element.
	wordAccess = regexp.MustCompile(`^\$[\w:]+[.\[]`)
)

func (s *scanner) bracket() {
	first := atStart
	if s.peek(0) == '[' || s.peek(0) == '{' && s.peek(-1) == '@' {
		first = inExpression
	}
	closer := closers[s.peek(0)]
	if s.depth++; s.depth > maxDepth {
		s.refuse("its brackets nest too deep")
		s.at = len(s.text)
	}
	s.keep(1)
	s.code(closer, first)
	s.unclosed = s.unclosed || !s.more()
	s.keep(1)
	s.depth--
}

// code scans statements up to a closing bracket. Each begins in the mode first.
func (s *scanner) code(closer rune, first mode) {
	now, from, filled := first, s.at, s.filled
	for s.more() && s.peek(0) != closer {
		switch r := s.peek(0); {
		case s.comment():
		case r == ';' || isNewline(r) && !s.continued:
			s.checkEvaluated(from, s.slots[filled:s.filled])
			s.keep(1)
			now, from, filled = first, s.at, s.filled
		case unicode.IsSpace(r):
			s.keep(1)
		case r == '`' && (s.lineBreak(1) > 0 || s.peek(1) == 0):
			s.continued = s.at+1+s.lineBreak(1) == len(s.text)
			s.keep(1 + s.lineBreak(1))
		default:
			now = s.token(now)
			s.continued = r == '|' || r == ',' || r == '=' && now == atStart || r == '&' && s.peek(-2) == '&'
		}
	}
	s.checkEvaluated(from, s.slots[filled:s.filled])
}

// token scans one token, and returns the mode after it.
func (s *scanner) token(now mode) mode {
	switch r := s.peek(0); {
	case s.hasPrefix("&&"):
		s.keep(2)
		return atStart
	case r == '|':
		s.keep(1)
		return atStart
	case r == '&' || r == '.' && now == atStart && unicode.IsSpace(s.peek(1)):
		s.keep(1)
		return inArguments
	case s.quoted():
	case r == '(' || r == '{' || r == '[' && now != inArguments:
		s.bracket()
	case endsWord(r) || (r == '@' || r == '$') && s.peek(1) == '(' || s.hasPrefix("@{"):
		s.keep(1)
	case now == inArguments:
		s.argument("")
	case now == atStart && (unicode.IsLetter(r) || strings.ContainsRune(`_.\/~%?`, r)):
		return s.command()
	default:
		return s.operand()
	}
	return max(now, inExpression)
}

func (s *scanner) command() mode {
	word := s.word()
	switch whole := endsWord(s.peek(len([]rune(word)))); {
	case whole && slices.Contains(pipelineKeywords, word):
		s.keep(len(word))
		return atStart
	case whole && slices.Contains(keywords, word):
		s.keep(len(word))
		return inExpression
	}
	s.argument("& ")
	return inArguments
}

// operand scans a token of an expression.
func (s *scanner) operand() mode {
	switch r := s.peek(0); {
	case r == mark:
		s.valueInExpression()
	case r == '$':
		s.variable()
	case r == '=':
		s.keep(1)
		return atStart
	case r == '>':
		s.keep(1)
		return inArguments
	case isName(r):
		leadIn := unicode.IsSpace(s.peek(-1)) && s.word() == "in"
		s.keepWhile(isName)
		if leadIn {
			return atStart
		}
	default:
		s.keep(1)
	}
	return inExpression
}

func (s *scanner) valueInExpression() {
	const reach = 32
	before, after := s.peek(-1), s.peek(1)
	switch {
	case isName(before) || strings.ContainsRune("$@`\\:", before) || before == '.' && s.peek(-2) != '.',
		isName(after) || after == mark || after == '\\' || after == '.' && s.peek(2) != '.':
		s.refuse(`in an expression, a value cannot be part of a word or a name; put the word in double quotes, after & if it is a program`)
	case conditionBefore.MatchString(string(s.text[max(0, s.at-reach):s.at])) &&
		conditionAfter.MatchString(string(s.text[s.at+1:min(len(s.text), s.at+reach)])):
		s.refuse(`a value is text, and to PowerShell even "false" is true; compare it, as with -eq 'true'`)
	}
	s.write(s.take().bare())
}

// argument scans a bare word. One with values is put in double quotes, after call, since PowerShell
// would read ${v}.txt as a member, and would not expand -D${v}.
func (s *scanner) argument(call string) {
	if s.hasPrefix("--%") && endsWord(s.peek(3)) {
		s.keepWhile(func(r rune) bool { return !isNewline(r) && r != '|' })
		return
	}
	head := string(s.text[s.at:min(len(s.text), s.at+64)])
	if prefix := wordPrefix.FindString(head); prefix != "" {
		s.keep(len(prefix))
		return
	}
	if s.peek(0) == mark && endsWord(s.peek(1)) {
		s.write(s.take().bare())
		return
	}
	// PowerShell itself expands the variables in a word that has quotes or brackets, unless one comes first.
	written, filled, leading, plain := len(s.out), s.filled, s.peek(0) == mark, !wordAccess.MatchString(head)
	for !endsWord(s.peek(0)) && (s.peek(0) != '`' || s.lineBreak(1) == 0) {
		switch {
		case s.peek(0) != '@' && s.quoted():
			plain = false
		case !s.expansion():
			s.keep(1)
		}
	}
	switch {
	case s.filled == filled:
	case plain:
		s.out = append(slices.Insert(s.out, written, []rune(call+`"`)...), '"')
	case leading || call != "":
		s.refuse(mixedQuotes)
	}
}
