package mask

import (
	"slices"
	"strings"
)

// matcher finds pieces of secrets in text. It never changes once built.
type matcher struct {
	pieces  []string // sorted, each at least minLength long
	longest int
	// starts has a bit for the hash of each piece's first bytes, so that most offsets need no search.
	starts [1 << 10]uint64
}

func newMatcher(sorted []string) *matcher {
	m := &matcher{pieces: sorted}
	for _, piece := range sorted {
		m.longest = max(m.longest, len(piece))
		h := hashStart(piece)
		m.starts[h/64] |= 1 << (h % 64)
	}
	return m
}

// flatten makes line ends and spaces alike, since Terraform breaks an error's lines at spaces and a
// shell joins lines with them. Pieces are flat, and offsets stay what they are.
func flatten(text string) string { return strings.ReplaceAll(text, "\n", " ") }

func hashStart(s string) uint32 {
	word := uint32(s[0]) | uint32(s[1])<<8 | uint32(s[2])<<16 | uint32(s[3])<<24
	return word * 2654435761 >> 16
}

func (m *matcher) mayStart(text string) bool {
	h := hashStart(text)
	return m.starts[h/64]&(1<<(h%64)) != 0
}

// match returns the length of the longest piece that a flat text starts with, or 0.
func (m *matcher) match(text string) int {
	for len(text) >= minLength && m.mayStart(text) {
		i, found := slices.BinarySearch(m.pieces, text)
		if found {
			return len(text)
		}
		if i == 0 {
			break
		}
		// Any piece that starts text also starts the piece sorted just before text.
		before, shared := m.pieces[i-1], 0
		if strings.HasPrefix(text, before) {
			return len(before)
		}
		for before[shared] == text[shared] {
			shared++
		}
		text = text[:shared]
	}
	return 0
}

func (m *matcher) contains(text string) bool {
	return m.containsExactly(text) || m.containsExactly(shownOf(text).text)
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
	first, seen := m.undecidedExactly(text), shownOf(text)
	// An endless run of control characters must not be held for ever.
	if i := m.undecidedExactly(seen.text); i < len(seen.text) && len(text)-seen.at[i] <= maxLine {
		return min(first, seen.at[i])
	}
	return first
}

func (m *matcher) undecidedExactly(text string) int {
	flat := flatten(text)
	for i := max(0, len(text)-m.longest); i < len(text); i++ {
		tail := flat[i:]
		if len(tail) >= minLength && !m.mayStart(tail) {
			continue
		}
		next, found := slices.BinarySearch(m.pieces, tail)
		if found {
			next++
		}
		if next < len(m.pieces) && strings.HasPrefix(m.pieces[next], tail) {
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
	seen := shownOf(text)
	flat, flatSeen, next := flatten(text), flatten(seen.text), 0
	for i := range cut {
		n := m.match(flat[i:])
		if next < len(seen.at) && seen.at[next] == i {
			if length := m.match(flatSeen[next:]); length > 0 {
				n = max(n, seen.at[next+length-1]+1-i)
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
		} else if text[i] == '\x1b' {
			// A colour that ends within a secret would otherwise run on.
			out = append(out, colour.FindString(text[i:])...)
		}
	}
	return out, max(run-cut, noRun)
}
