package powershell

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/torq-env/torq/blueprint/internal/script"
)

// scanner copies text to out, and replaces each mark with its variable.
type scanner struct {
	text, out []rune
	slots     []slot
	// at is the next character, and filled the next slot.
	at, filled, depth int
	// unclosed and continued say that the text ended within something, or after a | or the like.
	unclosed, continued bool
	err                 error
}

func (s *scanner) add(part script.Part, number int) {
	if part.Data {
		s.text, s.slots = append(s.text, mark), append(s.slots, slot{part, number})
	} else {
		s.text = append(s.text, []rune(strings.ReplaceAll(part.Text, string(mark), "_"))...)
	}
}

// peek gives 0 outside the text.
func (s *scanner) peek(ahead int) rune {
	if i := s.at + ahead; i >= 0 && i < len(s.text) {
		return s.text[i]
	}
	return 0
}

func (s *scanner) hasPrefix(text string) bool {
	for i, r := range text {
		if s.peek(i) != r {
			return false
		}
	}
	return true
}

func (s *scanner) more() bool { return s.at < len(s.text) }

func (s *scanner) write(text string) { s.out = append(s.out, []rune(text)...) }

// keep copies n characters, and refuses a mark among them.
func (s *scanner) keep(n int) {
	for ; n > 0 && s.more(); n-- {
		if s.peek(0) == mark {
			s.refuse("a value is data, so it cannot be the name of a variable or a member, or follow --%")
			s.take()
		} else {
			s.out = append(s.out, s.text[s.at])
			s.at++
		}
	}
}

func (s *scanner) keepWhile(holds func(rune) bool) {
	for s.more() && holds(s.peek(0)) {
		s.keep(1)
	}
}

// take skips a mark, and returns its value.
func (s *scanner) take() slot {
	s.at++
	s.filled++
	return s.slots[s.filled-1]
}

func (s *scanner) refuse(why string) {
	if s.err == nil {
		s.err = fmt.Errorf("line %d of this command: %s", strings.Count(string(s.text[:s.at]), "\n")+1, why)
	}
}

// word is the name that begins at the next character, in lower case.
func (s *scanner) word() string {
	n := 0
	for isName(s.peek(n)) || s.peek(n) == '-' {
		n++
	}
	return strings.ToLower(string(s.text[s.at : s.at+n]))
}

// PowerShell takes typographic quotes for plain ones.
func isSingleQuote(r rune) bool { return r == '\'' || r >= '‘' && r <= '‛' }
func isDoubleQuote(r rune) bool { return r == '"' || r >= '“' && r <= '„' }
func isNewline(r rune) bool     { return r == '\n' || r == '\r' }
func isName(r rune) bool        { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }
func endsWord(r rune) bool {
	return r == 0 || unicode.IsSpace(r) || slices.Contains([]rune(";|&(){},"), r)
}
