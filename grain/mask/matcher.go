package mask

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"

	"github.com/torq-env/torq/grain/ansitext"
)

// matcher finds pieces of secrets in text. It never changes once built.
type matcher struct {
	tables  []*table
	longest int
	// starts is the union of the tables' filters.
	starts starts
}

func newMatcher(tables []*table) *matcher {
	m := &matcher{tables: tables}
	for _, t := range tables {
		m.longest = max(m.longest, t.longest)
		for i, bits := range &t.starts {
			m.starts[i] |= bits
		}
	}
	return m
}

// flatten turns newlines into spaces, since Terraform wraps errors at spaces and a shell joins lines with them. The
// result is called flat, and has the same offsets. Pieces are flat.
func flatten(text string) string { return strings.ReplaceAll(text, "\n", " ") }

// match returns the length of the longest piece that a flat text starts with, or 0.
func (m *matcher) match(text string) (length int) {
	if len(text) < minLength || !m.starts.has(text) {
		return 0
	}
	for _, t := range m.tables {
		length = max(length, t.match(text))
	}
	return length
}

func (m *matcher) contains(text string) bool {
	return m.containsExactly(text) || m.containsExactly(visibleOf(text).text)
}

func (m *matcher) containsExactly(text string) bool {
	text = flatten(text)
	for i := range len(text) {
		if m.match(text[i:]) > 0 {
			return true
		}
	}
	return false
}

// undecided returns the first offset from which more text could complete a piece, or len(text).
func (m *matcher) undecided(text string) int {
	first, shown := m.undecidedExactly(text), visibleOf(text)
	// An endless run of control characters must not be held for ever.
	if i := m.undecidedExactly(shown.text); i < len(shown.text) && len(text)-shown.at[i] <= maxLine {
		return min(first, shown.at[i])
	}
	return first
}

func (m *matcher) undecidedExactly(text string) int {
	flat := flatten(text)
	for i := max(0, len(text)-m.longest); i < len(text); i++ {
		if slices.ContainsFunc(m.tables, func(t *table) bool { return t.continues(flat[i:]) }) {
			return i
		}
	}
	return len(text)
}

func (m *matcher) hide(text string) string {
	if !m.contains(text) {
		return text
	}
	out, _ := m.appendHidden(nil, text, len(text), noRun)
	return string(out)
}

// noRun says that no run of secrets reaches the start of a text.
const noRun = -1

// appendHidden appends text[:cut] to out with secrets hidden. run is where an already hidden run
// ends in text; the second result is the same for text[cut:].
func (m *matcher) appendHidden(out []byte, text string, cut, run int) ([]byte, int) {
	shown := visibleOf(text)
	flat, flatVisible, next := flatten(text), flatten(shown.text), 0
	for i := range cut {
		n := m.match(flat[i:])
		if next < len(shown.at) && shown.at[next] == i {
			if length := m.match(flatVisible[next:]); length > 0 {
				n = max(n, shown.at[next+length-1]+1-i)
			}
			next++
		}
		if n > 0 {
			if i > run {
				out = append(out, Hidden...)
			}
			run = max(run, i+n)
		} else if i >= run {
			out = append(out, text[i])
		} else if text[i] == ansi.ESC {
			// Styles inside a secret are kept, or a colour that ends there would run on.
			if sequence, _, _, _ := ansi.DecodeSequence(text[i:], ansi.NormalState, nil); ansitext.IsStyle(sequence) {
				out = append(out, sequence...)
			}
		}
	}
	return out, max(run-cut, noRun)
}

// visible is a text without its escape sequences and control characters, which may interrupt a secret.
type visible struct {
	text string
	// at has the offset in the original of each byte of text.
	at []int
}

// visibleOf returns the zero value if nothing in text is invisible.
func visibleOf(text string) visible {
	if !strings.ContainsFunc(text, ansitext.IsInvisible) {
		return visible{}
	}
	kept, at, offset := make([]byte, 0, len(text)), make([]int, 0, len(text)), 0
	for plain, sequence := range ansitext.Split(text) {
		for len(plain) > 0 {
			r, size := utf8.DecodeRuneInString(plain)
			if !ansitext.IsInvisible(r) {
				for i := range size {
					kept, at = append(kept, plain[i]), append(at, offset+i)
				}
			}
			plain, offset = plain[size:], offset+size
		}
		offset += len(sequence)
	}
	return visible{string(kept), at}
}
